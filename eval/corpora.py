"""Real mail in other shapes and sizes."""

import random
import re
from itertools import cycle, islice

from mailfathom.mail.headers import Headers, header_block
from tests.support.stores import emlx

APPLE_ACCOUNT = "11111111-2222-3333-4444-555555555555"
_FIELDS = re.compile(
    rb"(?im)^((?:Message-ID|In-Reply-To|References):.*(?:\n[ \t].*)*)|^(Subject:.*?)(?=\r?$)"
)


def message_id(raw):
    return Headers(raw).first("message-id")


def varied(files, count):
    """The mails over and over, each round with other ids and subjects, and a word of its own."""
    chance = random.Random(0)
    for number, path in enumerate(islice(cycle(files), count)):
        raw, turn = path.read_bytes(), number // len(files)
        head = header_block(raw)
        word = bytes(chance.choices(b"abcdefghijklmnopqrstuvwxyz", k=7))

        def changed(found, turn=turn, word=word):
            return found[1].replace(b"<", b"<%d." % turn) if found[1] else found[2] + b" " + word

        yield _FIELDS.sub(changed, head) + raw[len(head) :] if turn else raw


def write_maildir(root, mails, folders=10):
    for number, raw in enumerate(mails):
        folder = root / (f"Folder{number % folders}" if number % folders else "INBOX")
        if number < folders:
            for part in ("cur", "new", "tmp"):
                (folder / part).mkdir(parents=True)
        (folder / "cur" / f"{number}.bench:2,{'S' * (number % 7 > 0)}").write_bytes(raw)


def write_emlx(home, mails):
    """As Apple Mail lays it out under a user's home. Mail number n is n.emlx, from 1."""
    data = home / "Library/Mail/V10" / APPLE_ACCOUNT / "INBOX.mbox" / APPLE_ACCOUNT / "Data"
    for number, raw in enumerate(mails, 1):
        folder = data.joinpath(*str(number // 1000 or "")[::-1], "Messages")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.emlx").write_bytes(emlx(raw))
