"""The hashes that name messages, copies and threads.

Users keep these ids, so nothing here may change. They are computed from bytes: never from
cleaned text, a guessed charset or the headers that sync tools add.
"""

import re
from base64 import b32decode, b32encode
from hashlib import sha256

from mailfathom.mail import headers
from mailfathom.mail.headers import Headers
from mailfathom.mail.mime import Part

STORED_ID = re.compile(r"[a-z2-7]{16}")
THREAD_ID = re.compile(r"[a-z2-7]{13}")
_WHITE_SPACE = b" \t\r\n\f\v"
_MBOX_ESCAPE = re.compile(rb"(?<!>)>++From")


def identify(fields: Headers, root: Part) -> tuple[str, int]:
    """A message's id, and the key that it shares with its copies."""
    date = fields.first("date")
    texts = [part.content for part in root.leaves() if part.media_type.startswith("text/")]
    content = _digest(
        _addresses(fields.first("from")),
        str(headers.timestamp(date) or date).encode("latin-1"),
        headers.decode_words(fields.first("subject"), _as_bytes).encode("latin-1"),
        _unescaped(texts[0] if texts else b""),
    ).hex().encode()
    names = "/".join(part.name for part in root.leaves() if part.name).encode()
    if internet_id := "".join(headers.message_ids(fields.first("message-id"))[:1]):
        own = _digest(content, internet_id.encode("latin-1"))
    else:
        own = _digest(content, _addresses(",".join(fields.all("to") + fields.all("cc"))), names)
    return _base32(own[:10]), _integer(_digest(content, names))


def key_of(text: str) -> int:
    """A 64-bit key for a Message-ID, a subject or a passage."""
    return _integer(sha256(text.encode()).digest())


def thread_id(key: int) -> str:
    return _base32(key.to_bytes(8, signed=True))


def thread_key(thread_id: str) -> int:
    return _integer(b32decode(f"{thread_id}===", casefold=True))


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


def _base32(data: bytes) -> str:
    return b32encode(data).decode().rstrip("=").lower()


def _integer(digest: bytes) -> int:
    return int.from_bytes(digest[:8], signed=True)
