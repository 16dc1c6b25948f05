"""Each kind of mail store, driven as its own mail program would drive it."""

import os
import re
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from urllib.parse import quote

from mailfathom.system.platforms import MAILDIR_INFO
from tests.support.outlook import msg_of_mail

_numbers = count(1)


@dataclass(eq=False)
class Held:
    folder: str
    raw: bytes
    seen: bool
    key: object = None


class Store:
    has_flags = True

    def deliver(self, folder, raw, seen=True):
        self._put(held := Held(folder, raw, seen, next(_numbers)))
        return held

    def mark(self, held, seen):
        self.delete(held)
        held.seen = seen
        self._put(held)

    def copy(self, held, folder):
        return self.deliver(folder, held.raw, held.seen)

    def move(self, held, folder):
        moved = self.copy(held, folder)
        self.delete(held)
        return moved


class FileStore(Store):
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    @property
    def account(self):
        return {"kind": self.kind, "path": str(self.root)}

    def _put(self, held):
        self.path(held).parent.mkdir(parents=True, exist_ok=True)
        self.path(held).write_bytes(self._framed(held))

    def _framed(self, held):
        return held.raw

    def delete(self, held):
        self.path(held).unlink()

    def rename(self, old, new):
        (self.root / old).rename(self.root / new)


class MaildirStore(FileStore):
    kind = "maildir"

    def deliver(self, folder, raw, seen=True, flags=None):
        for part in ("cur", "new", "tmp"):
            (self.root / folder / part).mkdir(parents=True, exist_ok=True)
        held = Held(folder, raw, seen, f"m{next(_numbers)}")
        (unfinished := self.root / folder / "tmp" / held.key).write_bytes(raw)
        unfinished.rename(
            self.root
            / folder
            / "cur"
            / f"{held.key}{MAILDIR_INFO}{'S' * seen if flags is None else flags}"
        )
        return held

    def path(self, held):
        (path,) = (self.root / held.folder / "cur").glob(f"{held.key}{MAILDIR_INFO}*")
        return path

    def mark(self, held, seen):
        held.seen = seen
        self.path(held).rename(self.path(held).with_name(f"{held.key}{MAILDIR_INFO}{'S' * seen}"))


class NotmuchStore(MaildirStore):
    kind = "notmuch"

    def __init__(self, root):
        super().__init__(root)
        self.config = root.with_name("notmuch-config")
        self.config.write_text(
            f"[database]\npath={root}\n[new]\ntags=unread;inbox\n[search]\nexclude_tags=spam;muted\n"
        )
        self.notmuch("new")

    @property
    def account(self):
        return super().account | {"notmuch_config": str(self.config)}

    def notmuch(self, *arguments):
        environment = os.environ | {"NOTMUCH_CONFIG": str(self.config)}
        return subprocess.run(
            ["notmuch", *arguments], env=environment, capture_output=True, text=True, check=True
        ).stdout

    def deliver(self, *arguments, **options):
        held = super().deliver(*arguments, **options)
        self.notmuch("new", "--full-scan")
        return held

    def mark(self, held, seen):
        super().mark(held, seen)
        self.notmuch("new", "--full-scan")

    def delete(self, held):
        super().delete(held)
        self.notmuch("new", "--full-scan")

    def rename(self, old, new):
        super().rename(old, new)
        self.notmuch("new", "--full-scan")


class EmlStore(FileStore):
    kind, has_flags = "eml", False

    def path(self, held):
        return self.root / held.folder / f"{held.key}.eml"


class MsgStore(FileStore):
    kind = "outlook"

    def path(self, held):
        return self.root / held.folder / f"{held.key}.msg"

    def _framed(self, held):
        return msg_of_mail(held.raw, held.seen)


def mbox_entry(raw, header=b""):
    escaped = re.sub(rb"(?m)^(>*From )", rb">\1", raw)
    return b"From someone@example.com Mon Jan  5 09:00:00 2015\n" + header + escaped + b"\n"


class MboxStore(FileStore):
    kind = "mbox"

    def __init__(self, root):
        super().__init__(root)
        self._held = []

    def path(self, held):
        return self.root / f"{held.folder}.mbox"

    def _framed(self, held):
        return mbox_entry(held.raw, b"Status: RO\n" * held.seen)

    def _put(self, held):
        self._held.append(held)
        self.path(held).parent.mkdir(parents=True, exist_ok=True)
        with self.path(held).open("ab") as file:
            file.write(self._framed(held))

    def _rewrite(self, held):
        self.path(held).write_bytes(
            b"".join(self._framed(h) for h in self._held if h.folder == held.folder)
        )

    def mark(self, held, seen):
        held.seen = seen
        self._rewrite(held)

    def delete(self, held):
        self._held.remove(held)
        self._rewrite(held)

    def rename(self, old, new):
        self.path(Held(old, b"", False)).rename(self.path(Held(new, b"", False)))


class ThunderbirdStore(MboxStore):
    kind = "thunderbird"

    def path(self, held):
        return self.root / held.folder.replace("/", ".sbd/")

    def _put(self, held):
        super()._put(held)
        self.path(held).with_suffix(".msf").write_text("// <!-- <mdb:mork:z v='1.4'/> -->")

    def _framed(self, held):
        return mbox_entry(held.raw, b"X-Mozilla-Status: %04d\n" % held.seen)


class ThunderbirdMaildirStore(FileStore):
    kind = "thunderbird"

    def path(self, held):
        return self.root / held.folder.replace("/", ".sbd/") / "cur" / f"{held.key}.eml"

    def _framed(self, held):
        return b"X-Mozilla-Status: %04d\n" % held.seen + held.raw


def emlx(raw, flags=1):
    return (
        b"%-10d\n%s" % (len(raw), raw)
        + (
            b'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST'
            b' 1.0//EN" "x">\n'
        )
        + b"<plist><dict><key>flags</key><integer>%d</integer></dict></plist>\n" % flags
    )


class AppleMailStore(FileStore):
    """The root stands for ~/Library/Mail. The files' own flags lag behind, as they do there."""

    kind = "applemail"

    def __init__(self, root, account="AAAA-1111"):
        super().__init__(root)
        self.uuid = account
        (root / "V10" / "MailData").mkdir(parents=True, exist_ok=True)
        for table in (
            "mailboxes (ROWID INTEGER PRIMARY KEY, url UNIQUE)",
            "messages (ROWID INTEGER PRIMARY KEY, mailbox, read, flagged, deleted, date_received)",
            "labels (message_id, mailbox_id)",
        ):
            self.sql(f"CREATE TABLE IF NOT EXISTS {table}")

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.root / "V10" / "MailData" / "Envelope Index")) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            return db.execute(statement, values).fetchall()

    def mailbox(self, folder):
        url = f"imap://{self.uuid}/{quote(folder)}"
        return self.sql(
            "INSERT INTO mailboxes (url) VALUES (?) ON CONFLICT DO UPDATE SET url = url"
            " RETURNING ROWID",
            url,
        )[0][0]

    def path(self, held):
        mailbox = self.root / "V10" / self.uuid / f"{held.folder.replace('/', '.mbox/')}.mbox"
        digits = str(held.key // 1000)[::-1] if held.key >= 1000 else ""
        return mailbox.joinpath("BBBB-2222", "Data", *digits, "Messages", f"{held.key}.emlx")

    def _framed(self, held):
        return emlx(held.raw, flags=0)

    def _put(self, held):
        super()._put(held)
        self.sql(
            "INSERT INTO messages VALUES (?, ?, ?, 0, 0, 1400000000)",
            held.key,
            self.mailbox(held.folder),
            held.seen,
        )

    def mark(self, held, seen):
        held.seen = seen
        self.sql("UPDATE messages SET read = ? WHERE ROWID = ?", seen, held.key)

    def delete(self, held):
        super().delete(held)
        self.sql("DELETE FROM messages WHERE ROWID = ?", held.key)


class ZipStore(MboxStore):
    """A zip of mbox files, which is downloaded again after each change."""

    kind = "archive"

    @property
    def account(self):
        return super().account | {"path": str(self.root / "mail.zip")}

    def _put(self, held):
        self._held.append(held)
        self._rewrite(held)

    def _rewrite(self, held):
        self._folders = {*getattr(self, "_folders", ()), held.folder}
        with zipfile.ZipFile(self.root / "mail.zip", "w") as archive:
            for folder in self._folders:
                mails = (self._framed(one) for one in self._held if one.folder == folder)
                archive.writestr(f"{folder}.mbox", b"".join(mails))


FILE_STORES = {
    "outlook": MsgStore,
    "archive": ZipStore,
    "maildir": MaildirStore,
    "mbox": MboxStore,
    "eml": EmlStore,
    "applemail": AppleMailStore,
    "thunderbird": ThunderbirdStore,
    "thunderbird-maildir": ThunderbirdMaildirStore,
    "notmuch": NotmuchStore,
}
