"""The MIME tree of a mail."""

import codecs
import email
import mimetypes
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message as StandardMessage
from email.policy import Compat32
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from mailfathom.mail import headers
from mailfathom.mail.charsets import decode
from mailfathom.mail.headers import Headers
from mailfathom.model.errors import UnreadableMail
from mailfathom.text.invisible import one_line

# It has no wheels for Intel Macs. There the standard library reads all mail.
_HAS_FAST_PARSER = find_spec("fast_mail_parser") is not None
if TYPE_CHECKING or _HAS_FAST_PARSER:
    import fast_mail_parser

# This is a file name before it is decoded, and the charset that it declares.
WrittenName = tuple[bytes, str]

MAX_DEPTH = 100
MAX_HEADER_BYTES = 2 * 1024 * 1024
LONGEST_NAME = 255
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # A .msg file starts so.
CRYPTOGRAPHY = re.compile(r"application/(x-)?(pgp-signature|pkcs7-signature|pgp-encrypted)")
_MAIL_FIELDS = ("from", "to", "subject", "date", "message-id", "received", "content-type")
_NAME_PARAMETER = re.compile(rb"name[*\d]{0,4}\s?=.{0,1000}", re.I)
_EXTENSION = re.compile(r"(?:\.tar)?\.[A-Za-z0-9]{1,10}$")
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,100}", re.ASCII)


@dataclass(slots=True)
class Part:
    media_type: str
    parameters: str = ""  # This is the whole Content-Type value.
    name: str = ""
    disposition: str = ""
    content_id: str = ""
    content: bytes = b""  # The transfer encoding is undone. An attached mail stays a leaf.
    children: list["Part"] = field(default_factory=list)
    written_name: WrittenName = (b"", "")

    def parameter(self, name: str) -> str:
        return _parameter(self.parameters, name)

    def leaves(self) -> list["Part"]:
        if not self.children:
            return [self]
        return [leaf for child in self.children for leaf in child.leaves()]


@lru_cache(maxsize=256)
def _parameter(content_type: str, name: str) -> str:
    found = re.search(rf"""\b{name}\s*=\s*["']?([^"';\s]*)""", content_type, re.I)
    return found[1].lower() if found else ""


class _Misread(Exception):
    """The fast parser would lose or garble something."""


def open_mail(raw: bytes) -> tuple[Headers, Part]:
    """Return the header block and the MIME tree of a mail as people save it."""
    if raw.startswith(COMPOUND_FILE):
        from mailfathom.mail.containers.msg import msg_as_mail  # Few mails are Outlook's.

        raw = msg_as_mail(raw)
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = raw.decode("utf-16", "replace").encode()
    raw = raw.removeprefix(codecs.BOM_UTF8).lstrip()
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\n")
    if _has_oversized_headers(raw):
        raise UnreadableMail(f"its headers are over the limit of {MAX_HEADER_BYTES >> 20} MB")
    fields = Headers(raw)
    if fields.names.isdisjoint(_MAIL_FIELDS):
        raise UnreadableMail("it has no mail headers" if raw else "it is empty")
    return fields, parse_tree(raw, fields.first("content-type"))


def _has_oversized_headers(raw: bytes) -> bool:
    if len(raw) <= MAX_HEADER_BYTES:
        return False
    return len(headers.header_block(raw[: MAX_HEADER_BYTES + 1])) > MAX_HEADER_BYTES


def parse_tree(raw: bytes, content_type: str) -> Part:
    """Return the MIME tree. The standard library reads the mail if the fast parser cannot."""
    if _HAS_FAST_PARSER:
        with suppress(fast_mail_parser.ParseError, _Misread):
            return _from_fast(fast_mail_parser.parse_email_tree(raw), raw, content_type, 0)
    try:
        return _from_standard(email.message_from_bytes(raw, policy=_RawHeaders()), 0)
    except RecursionError:
        raise _too_deep() from None


@lru_cache(maxsize=1)  # Each part of a mail may ask.
def _eight_bit_names(raw: bytes) -> bytes:
    return b"\n".join(name for name in _NAME_PARAMETER.findall(raw) if not name.isascii())


def _too_deep() -> UnreadableMail:
    return UnreadableMail(f"its MIME parts are nested more than {MAX_DEPTH} deep")


def _from_fast(
    node: "fast_mail_parser.PyMimePart", raw: bytes, content_type: str, depth: int
) -> Part:
    if depth > MAX_DEPTH:
        raise _too_deep()
    name = node.filename
    # The fast parser finds no text in a multipart that lacks its boundaries.
    if node.content is None and not node.children:
        raise _Misread
    # It also takes 8-bit file names for Latin-1.
    if not name.isascii() and _is_garbled(name, raw):
        raise _Misread
    children = []
    if not node.is_message:
        for child in node.children:
            children.append(_from_fast(child, raw, _content_type(child), depth + 1))
    written_name = name.encode(), "utf-8"
    return Part(
        _media_type(node.content_type),
        content_type,
        decoded_name(written_name),
        (node.disposition or "").lower(),
        node.content_id or "",
        node.content or b"",
        children,
        written_name,
    )


def _is_garbled(name: str, raw: bytes) -> bool:
    return "\ufffd" in name or name.encode("latin-1", "replace") in _eight_bit_names(raw)


def _content_type(node: "fast_mail_parser.PyMimePart") -> str:
    for name, values in node.headers.items():
        if name.lower() == "content-type":
            return values[0]
    return ""


class _RawHeaders(Compat32):
    """Hands out 8-bit header values as they are."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.encode("ascii", "surrogateescape").decode("latin-1")


def _from_standard(node: StandardMessage, depth: int) -> Part:
    if depth > MAX_DEPTH:
        raise _too_deep()
    name = node.get_param("filename", header="content-disposition") or node.get_param("name") or ""
    charset = ""
    if isinstance(name, tuple):  # RFC 2231 gives a charset, a language and the value.
        charset, name = name[0] or "", name[2]
    written_name = name.encode("latin-1", "replace"), charset
    part = Part(
        _media_type(node.get_content_type()),
        node.get("content-type", ""),
        decoded_name(written_name),
        node.get_content_disposition() or "",
        node.get("content-id", "").strip("<> "),
        written_name=written_name,
    )
    inner = []
    if node.is_multipart():
        inner = [child for child in node.get_payload() if isinstance(child, StandardMessage)]
    if not inner:
        content = node.get_payload(decode=True)
        part.content = content if isinstance(content, bytes) else b""
        if part.media_type.startswith("multipart/"):  # Its boundary is missing.
            part.media_type = "text/plain"
    elif part.media_type.startswith("multipart/"):
        part.children = [_from_standard(child, depth + 1) for child in inner]
    else:
        no_refolding = Compat32(max_line_length=0)
        part.content = b"".join(child.as_bytes(policy=no_refolding) for child in inner)
    return part


@lru_cache(maxsize=256)
def _media_type(declared: str) -> str:
    found = _MEDIA_TYPE.match(declared.strip().lower())
    return found[0] if found else "text/plain"


def decoded_name(written: WrittenName) -> str:
    return file_name(whole_name(written, decode)) if written[0] else ""


def whole_name(written: WrittenName, to_text: Callable[[bytes, str], str]) -> str:
    return headers.decode_words(to_text(*written), to_text)


def base_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def file_name(name: str) -> str:
    """Return a file name without folders and safe to show. A long one keeps its extension."""
    shown = one_line(base_name(name), LONGEST_NAME + 1)
    if len(shown) <= LONGEST_NAME:
        return shown
    extension = "".join(_EXTENSION.findall(name[-20:].rstrip()))
    return shown[: LONGEST_NAME - len(extension)] + extension


def attachment_name(part: Part) -> str:
    return part.name or f"unnamed{mimetypes.guess_extension(part.media_type) or ''}"
