"""An account on Dovecot and one on Cyrus, driven as a mail program would drive them."""

import re
import uuid

from imapclient import IMAPClient

from mailfathom.backends.jmap.client import Client
from mailfathom.model.account import Account
from tests.support.stores import Held, Store


def crlf(raw):
    return re.sub(rb"\r?\n", b"\r\n", raw)


class ImapStore(Store):
    def __init__(self, server):
        self.server, self.user = server, f"u{uuid.uuid4().hex[:8]}"
        self.account = {
            "kind": "imap",
            "url": f"imap://127.0.0.1:{server.port}",
            "user": self.user,
            "secret_env": "TEST_SECRET",
        }
        self.reconnect()

    def reconnect(self):
        self.client = IMAPClient("127.0.0.1", self.server.port, ssl=False)
        self.client.login(self.user, "secret")

    def _folder(self, name):
        if not self.client.folder_exists(name):
            self.client.create_folder(name)
        return name

    def deliver(self, folder, raw, seen=True, arrived=None):
        answer = self.client.append(self._folder(folder), crlf(raw), ["\\Seen"] * seen, arrived)
        return Held(folder, raw, seen, int(re.search(rb"APPENDUID \d+ (\d+)", answer)[1]))

    def mark(self, held, seen):
        held.seen = seen
        self.client.select_folder(held.folder)
        (self.client.add_flags if seen else self.client.remove_flags)([held.key], ["\\Seen"])

    def copy(self, held, folder):
        self.client.select_folder(held.folder)
        uid = self.client.folder_status(self._folder(folder), ["UIDNEXT"])[b"UIDNEXT"]
        self.client.copy([held.key], folder)
        return Held(folder, held.raw, held.seen, uid)

    def delete(self, held):
        self.client.select_folder(held.folder)
        self.client.delete_messages([held.key])
        self.client.expunge()

    def rename(self, old, new):
        self.client.select_folder("INBOX")
        self.client.rename_folder(old, new)

    def mails(self, folder):
        """Each mail of a folder, with its flags."""
        self.client.select_folder(folder, readonly=True)
        found = self.client.fetch(self.client.search(), ["FLAGS", "BODY.PEEK[]"]).values()
        return [
            (data[b"BODY[]"], {flag.decode() for flag in data[b"FLAGS"]} - {"\\Recent"})
            for data in found
        ]


class JmapStore(Store):
    """Cyrus has one user here, so a new store empties it."""

    def __init__(self, server):
        self.server = server
        self.account = {
            "kind": "jmap",
            "url": f"http://127.0.0.1:{server.port}",
            "user": "test",
            "secret_env": "TEST_SECRET",
        }
        self.client = Client("test", Account.model_validate(self.account), "secret")
        self.call = self.client.call
        self.call("Email/set", destroy=self.call("Email/query")["ids"])
        for mailbox in sorted(
            self.call("Mailbox/get")["list"], key=lambda mailbox: not mailbox["parentId"]
        ):
            if not mailbox["role"]:
                self.call("Mailbox/set", destroy=[mailbox["id"]])

    def mailbox(self, path):
        above, _, name = path.rpartition("/")
        parent = self.mailbox(above) if above else None
        for mailbox in self.call("Mailbox/get")["list"]:
            if (mailbox["name"].lower(), mailbox["parentId"]) == (name.lower(), parent):
                return mailbox["id"]
        return self.call("Mailbox/set", create={"m": {"name": name, "parentId": parent}})[
            "created"
        ]["m"]["id"]

    def deliver(self, folder, raw, seen=True, arrived=None):
        email = {
            "blobId": self.client.upload(crlf(raw)),
            "mailboxIds": {self.mailbox(folder): True},
            "keywords": {"$seen": True} if seen else {},
        }
        email |= {"receivedAt": f"{arrived:%Y-%m-%dT%H:%M:%SZ}"} if arrived else {}
        return Held(
            folder, raw, seen, self.call("Email/import", emails={"e": email})["created"]["e"]["id"]
        )

    def rename(self, old, new):
        assert self.call("Mailbox/set", update={self.mailbox(old): {"name": new}})["updated"]

    def _update(self, held, path, value):
        assert self.call("Email/set", update={held.key: {path: value or None}})["updated"]

    def mark(self, held, seen):
        held.seen = seen
        self._update(held, "keywords/$seen", seen)

    def copy(self, held, folder):
        self._update(held, f"mailboxIds/{self.mailbox(folder)}", True)
        return Held(folder, held.raw, held.seen, held.key)

    def delete(self, held):
        if (
            len(
                self.call("Email/get", ids=[held.key], properties=["mailboxIds"])["list"][0][
                    "mailboxIds"
                ]
            )
            > 1
        ):
            self._update(held, f"mailboxIds/{self.mailbox(held.folder)}", False)
        else:
            self.call("Email/set", destroy=[held.key])

    def mails(self, folder):
        ids = self.call("Email/query", filter={"inMailbox": self.mailbox(folder)})["ids"]
        emails = [
            self.call("Email/get", ids=[id_], properties=["blobId", "keywords"])["list"][0]
            for id_ in ids
        ]
        return [(self.client.download(email["blobId"]), set(email["keywords"])) for email in emails]
