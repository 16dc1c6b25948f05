"""The hashes that name a message and its copies.

Users keep a message's id, so nothing that goes into it may change. It is computed from bytes: never
from cleaned text, a guessed charset or the headers that sync tools add.
"""

import re
from contextlib import suppress
from hashlib import sha256

from mailfathom.mail import headers, mailing_lists, mime
from mailfathom.mail.charsets import codec_for
from mailfathom.mail.headers import Headers
from mailfathom.mail.mime import Part
from mailfathom.model.ids import base32, integer
from mailfathom.model.message import Identity
from mailfathom.text.invisible import one_line

_WHITE_SPACE = b" \t\r\n\f\v"
_MBOX_ESCAPE = re.compile(rb"(?<!>)>++From")
# Mail programs leave one of these in the place of an attachment that the user has removed.
_PLACEHOLDERS = ("text/x-moz-deleted", "message/external-body")


def identify(fields: Headers, root: Part) -> Identity:
    leaves = root.leaves()
    first_text = next((part for part in leaves if part.media_type.startswith("text/")), None)
    content = _content_digest(fields, first_text)
    footer = mailing_lists.footer_part(fields, root)
    parts = _part_digests([p for p in leaves if p is not first_text and p is not footer])
    names = "/".join(_name(part) for part in leaves if part.name).encode()
    if internet_ids := headers.message_ids(fields.first("message-id")):
        id_digest = _digest(content, internet_ids[0].encode("latin-1"))
    else:
        recipients = _addresses(",".join(fields.all("to") + fields.all("cc")))
        id_digest = _digest(content, recipients, names)
    listed_parts = parts.hex().encode()
    variant_id = ""
    if parts:
        variant_id = base32(_digest(id_digest.hex().encode(), listed_parts)[:10])
    return Identity(
        stored_id=base32(id_digest[:10]),
        variant_id=variant_id,
        parts=parts,
        copy_key=integer(_digest(content, names, listed_parts)),
    )


def _content_digest(fields: Headers, first_text: Part | None) -> bytes:
    date = fields.first("date")
    digest = _digest(
        _addresses(fields.first("from")),
        str(headers.timestamp(date) or date).encode("latin-1"),
        headers.decode_words(fields.first("subject"), _as_bytes).encode("latin-1"),
        _unescaped(first_text.content if first_text else b""),
    )
    return digest.hex().encode()


def _part_digests(parts: list[Part]) -> bytes:
    """Return the sorted digests of the parts, one after another.

    Parts without content are left out, so that a partial download agrees with the whole mail.
    """
    digests = set()
    for part in parts:
        if part.media_type in _PLACEHOLDERS or mime.CRYPTOGRAPHY.match(part.media_type):
            continue
        if content := _unescaped(part.content):
            digests.add(sha256(_name(part).encode() + content).digest()[: Identity.PART_BYTES])
    return b"".join(sorted(digests))


def _digest(*fields: bytes) -> bytes:
    """Hash the fields without white space, which folding, line ends and mbox padding change."""
    return sha256(b"\n".join(field.translate(None, _WHITE_SPACE) for field in fields)).digest()


def _name(part: Part) -> str:
    if not part.written_name[0]:
        return ""
    name = mime.whole_name(part.written_name, _decode_without_guessing)
    return one_line(mime.base_name(name), mime.LONGEST_NAME)


def _addresses(value: str) -> bytes:
    text = value if value.isascii() else _decode_without_guessing(value.encode("latin-1"), "cp1252")
    return ",".join(person.address for person in headers.people_in_text(text)).encode()


def _unescaped(text: bytes) -> bytes:
    text = text.translate(None, _WHITE_SPACE)
    return _MBOX_ESCAPE.sub(b"From", text) if b">From" in text else text


def _decode_without_guessing(data: bytes, charset: str) -> str:
    """Decode a name the same way whichever charset detector is installed."""
    declared = codec_for(charset)
    codecs = [declared] if data.isascii() else ["utf-8", declared]
    for codec in codecs:
        with suppress(ValueError, LookupError):
            return data.decode(codec)
    return data.decode("latin-1")


def _as_bytes(data: bytes, _charset: str) -> str:
    return data.decode("latin-1")
