"""A stand-in for Gmail's IMAP server, which cannot run here: just what MailFathom asks of it."""

import re
import socketserver
import threading

FOLDERS = {
    "INBOX": "",
    "Work": "",
    "Private": "",
    "[Gmail]": "\\Noselect",
    "[Gmail]/All Mail": "\\All",
    "[Gmail]/Sent Mail": "\\Sent",
    "[Gmail]/Spam": "\\Junk",
}


class Gmail(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Session)
        self.mails = {}  # by UID: folder, Gmail's id, labels, raw
        self.downloaded, self.sends_bodies = [], True
        self.account = {
            "kind": "imap",
            "url": f"imap://127.0.0.1:{self.server_address[1]}",
            "user": "kim@example.org",
            "secret_env": "TEST_SECRET",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"* OK ready\r\n")
        for line in self.rfile:
            tag, command, *rest = line.decode().replace("UID ", "", 1).strip().split(" ", 2)
            lines = getattr(self, f"on_{command.lower()}")(*rest)
            self.wfile.write(
                "".join(f"* {text}\r\n" for text in lines).encode() + f"{tag} OK done\r\n".encode()
            )

    def on_capability(self):
        return ["CAPABILITY IMAP4rev1 X-GM-EXT-1"]

    def on_login(self, _):
        return []

    def on_logout(self):
        return ["BYE"]

    def on_list(self, _):
        return [f'LIST ({use}) "/" "{name}"' for name, use in FOLDERS.items()]

    def on_examine(self, name):
        self.held = {
            uid: mail for uid, mail in self.server.mails.items() if mail[0] == name.strip('"')
        }
        return [
            f"{len(self.held)} EXISTS",
            "OK [UIDVALIDITY 7] x",
            f"OK [UIDNEXT {max(self.server.mails) + 1}] x",
        ]

    def on_search(self, _):
        return [f"SEARCH {' '.join(map(str, self.held))}"]

    def on_fetch(self, arguments):
        ranges = [
            [int(n) for n in re.findall(r"\d+", part.replace("*", "999999"))]
            for part in arguments.split()[0].split(",")
        ]
        for uid, (_, gmail_id, labels, raw) in self.held.items():
            if any(limits[0] <= uid <= limits[-1] for limits in ranges):
                items = f"FLAGS (\\Seen) X-GM-LABELS ({labels})"
                if "BODY.PEEK[]" in arguments:
                    self.server.downloaded.append(gmail_id)
                    items = (
                        f"BODY[] {{{len(raw)}}}\r\n{raw.decode()}"
                        if self.server.sends_bodies
                        else "BODY[] NIL"
                    )
                elif "X-GM-MSGID" in arguments:
                    items += (
                        f" X-GM-MSGID {gmail_id} RFC822.SIZE {len(raw)} INTERNALDATE"
                        f' "{uid:02}-Jan-2024 00:00:00 +0000"'
                    )
                yield f"{uid} FETCH (UID {uid} {items})"
