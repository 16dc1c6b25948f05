"""A proxy in front of Dovecot that answers as hosted providers are known to."""

import re
import socket
import socketserver
import threading

WITHOUT_CONDSTORE = b"IMAP4rev1 ENABLE ID UIDPLUS"


class Provider(socketserver.ThreadingTCPServer):
    """`script` gets each command without its tag, and a function that asks the real server.

    It returns the lines of the answer, the last without its tag, or None to pass the command on.
    """

    daemon_threads = True

    def __init__(self, store):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target, self.script, self.capabilities = store.server.port, None, None
        self.commands = []
        self.account = store.account | {"url": f"imap://127.0.0.1:{self.server_address[1]}"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def count(self, word):
        return sum(command.startswith(word) for command in self.commands)


class _Connection(socketserver.StreamRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            self.upstream = upstream.makefile("rwb", buffering=65536)
            self.send([self.upstream.readline().rstrip()])
            for line in self.rfile:
                tag, _, command = line.rstrip().partition(b" ")
                self.server.commands.append(command)
                scripted = self.server.script and self.server.script(command, self.ask)
                *untagged, last = scripted or self.ask(command)
                self.send([*untagged, last if last.startswith(b"* BYE") else tag + b" " + last])
                if last.startswith(b"* BYE") or command == b"LOGOUT":
                    return

    def send(self, lines):
        if self.server.capabilities:
            offered = b"CAPABILITY " + self.server.capabilities
            lines = [re.sub(rb"CAPABILITY IMAP4rev1[^\]]*", offered, line) for line in lines]
        self.wfile.write(b"".join(line + b"\r\n" for line in lines))

    def ask(self, command):
        self.upstream.write(b"t " + command + b"\r\n")
        self.upstream.flush()
        lines = []
        while True:
            line = self.upstream.readline()
            while literal := re.search(rb"\{(\d+)\}\r\n\Z", line):
                line += self.upstream.read(int(literal[1])) + self.upstream.readline()
            if line.startswith(b"+"):  # AUTHENTICATE goes on with a line of the client's.
                self.wfile.write(line)
                self.upstream.write(self.rfile.readline())
                self.upstream.flush()
            elif line.startswith(b"t "):
                return [*lines, line[2:-2]]
            else:
                lines.append(line[:-2])


def replying(start, reply):
    """Return a script that gives this reply to every command that starts so."""
    return lambda command, _: [reply] if re.match(start, command) else None


def uid_in(line):
    return int(re.search(rb"\bUID (\d+)", line)[1])


class Yahoo:
    """Shows only the newest mail of a folder without UIDONLY, and limits each command."""

    def __init__(self, window, limit):
        self.window, self.limit, self.is_uid_only, self.visible = window, limit, False, []

    def __call__(self, command, ask):
        if command.startswith(b"LOGIN"):
            self.is_uid_only = False
        elif command.startswith(b"ENABLE"):
            self.is_uid_only = b"UIDONLY" in command
            return [b"* ENABLED " + command.partition(b" ")[2], b"OK done"]
        elif command.startswith(b"EXAMINE"):
            lines = ask(command)
            uids = [int(uid) for uid in ask(b"UID SEARCH ALL")[0].split()[2:]]
            self.visible = uids if self.is_uid_only else uids[-self.window :]
            return [re.sub(rb"\d+ EXISTS", b"%d EXISTS" % len(self.visible), x) for x in lines]
        elif command.startswith(b"UID SEARCH"):
            shown, end = self._limited([int(uid) for uid in ask(command)[0].split()[2:]])
            return [b" ".join([b"* SEARCH", *(b"%d" % uid for uid in shown)]), end]
        elif command.startswith(b"UID FETCH"):
            lines = {uid_in(line): line for line in ask(command)[:-1]}
            shown, end = self._limited(sorted(lines))
            return [*(self._fetched(uid, lines[uid]) for uid in shown), end]
        return None

    def _limited(self, uids):
        uids = [uid for uid in uids if uid in self.visible]
        if len(uids) <= self.limit:
            return uids, b"OK done"
        shown = uids[-self.limit :]
        return shown, b"OK [MESSAGELIMIT %d %d] partly done" % (self.limit, shown[0])

    def _fetched(self, uid, line):
        if self.is_uid_only:
            return re.sub(rb"\A\* \d+ FETCH \(UID \d+ ", b"* %d UIDFETCH (" % uid, line)
        return line
