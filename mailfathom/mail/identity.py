"""The hashes that name a message and its copies.

Users keep these ids, so nothing here may change. They are computed from bytes: never from
cleaned text, a guessed charset or the headers that sync tools add.
"""

import re
from hashlib import sha256

from mailfathom.mail import headers
from mailfathom.mail.headers import Headers
from mailfathom.mail.ids import base32, integer
from mailfathom.mail.mime import Part

_WHITE_SPACE = b" \t\r\n\f\v"
_MBOX_ESCAPE = re.compile(rb"(?<!>)>++From")


def identify(fields: Headers, root: Part) -> tuple[str, int]:
    """A message's id, and the key that it shares with its copies."""
    date = fields.first("date")
    texts = [part.content for part in root.leaves() if part.media_type.startswith("text/")]
    content = (
        _digest(
            _addresses(fields.first("from")),
            str(headers.timestamp(date) or date).encode("latin-1"),
            headers.decode_words(fields.first("subject"), _as_bytes).encode("latin-1"),
            _unescaped(texts[0] if texts else b""),
        )
        .hex()
        .encode()
    )
    names = "/".join(part.name for part in root.leaves() if part.name).encode()
    if internet_id := "".join(headers.message_ids(fields.first("message-id"))[:1]):
        own = _digest(content, internet_id.encode("latin-1"))
    else:
        own = _digest(content, _addresses(",".join(fields.all("to") + fields.all("cc"))), names)
    return base32(own[:10]), integer(_digest(content, names))


def _digest(*fields: bytes) -> bytes:
    """Ignores white space, which folding, line ends and mbox padding all change."""
    return sha256(b"\n".join(field.translate(None, _WHITE_SPACE) for field in fields)).digest()


def _addresses(value: str) -> bytes:
    return ",".join(person.address for person in headers.people(value, "latin-1")).encode()


def _unescaped(text: bytes) -> bytes:
    text = text.translate(None, _WHITE_SPACE)
    return _MBOX_ESCAPE.sub(b"From", text) if b">From" in text else text


def _as_bytes(data: bytes, _charset: str) -> str:
    return data.decode("latin-1")
