"""The MIME tree of a mail, and which of its parts are body and which attachments."""

import email
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message as StandardMessage
from email.policy import Compat32
from functools import lru_cache

import fast_mail_parser

from mailfathom.errors import UnreadableMail
from mailfathom.mail import headers
from mailfathom.mail.charsets import decode
from mailfathom.mail.invisible import one_line

MAX_DEPTH = 100
_TEXT = ("text/plain", "text/html")
_CRYPTOGRAPHY = re.compile(r"application/(x-)?(pgp-signature|pkcs7-signature|pgp-encrypted)")
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,100}", re.ASCII)


@dataclass(slots=True)
class Part:
    media_type: str
    parameters: str = ""  # the whole Content-Type value
    name: str = ""
    disposition: str = ""
    content_id: str = ""
    content: bytes = b""  # transfer-decoded; an attached mail is a leaf
    children: list["Part"] = field(default_factory=list)

    def parameter(self, name: str) -> str:
        return _parameter(self.parameters, name)

    def leaves(self) -> list["Part"]:
        return (
            [leaf for child in self.children for leaf in child.leaves()]
            if self.children
            else [self]
        )


@lru_cache(maxsize=256)
def _parameter(content_type: str, name: str) -> str:
    found = re.search(rf"""\b{name}\s*=\s*["']?([^"';\s]*)""", content_type, re.I)
    return found[1].lower() if found else ""


class _Misread(Exception):
    """The fast parser would lose or garble something."""


def parse_tree(raw: bytes, content_type: str) -> Part:
    try:
        return _from_fast(fast_mail_parser.parse_email_tree(raw), raw, content_type, 0)
    except (fast_mail_parser.ParseError, _Misread):
        try:
            return _from_standard(email.message_from_bytes(raw, policy=_RawHeaders()), 0)
        except RecursionError:
            raise _too_deep() from None


def _too_deep() -> UnreadableMail:
    return UnreadableMail(f"its MIME parts are nested more than {MAX_DEPTH} deep")


def _from_fast(
    node: fast_mail_parser.PyMimePart, raw: bytes, content_type: str, depth: int
) -> Part:
    if depth > MAX_DEPTH:
        raise _too_deep()
    name = node.filename
    # It finds no text in a multipart without boundaries, and takes 8-bit names for Latin-1.
    if (node.content is None and not node.children) or not (
        name.isascii() or ("\ufffd" not in name and name.encode("latin-1", "replace") not in raw)
    ):
        raise _Misread
    return Part(
        _media_type(node.content_type),
        content_type,
        _file_name(headers.decode_words(name)),
        (node.disposition or "").lower(),
        node.content_id or "",
        node.content or b"",
        []
        if node.is_message
        else [_from_fast(child, raw, _content_type(child), depth + 1) for child in node.children],
    )


def _content_type(node: fast_mail_parser.PyMimePart) -> str:
    return next((v[0] for name, v in node.headers.items() if name.lower() == "content-type"), "")


class _RawHeaders(Compat32):
    """Hands out 8-bit header values as they are."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.encode("ascii", "surrogateescape").decode("latin-1")


def _from_standard(node: StandardMessage, depth: int) -> Part:
    if depth > MAX_DEPTH:
        raise _too_deep()
    name = node.get_param("filename", header="content-disposition") or node.get_param("name") or ""
    if isinstance(name, tuple):  # RFC 2231: charset, language, value
        name = decode(name[2].encode("latin-1", "replace"), name[0] or "")
    else:
        name = headers.text(name)
    part = Part(
        _media_type(node.get_content_type()),
        node.get("content-type", ""),
        _file_name(name),
        node.get_content_disposition() or "",
        node.get("content-id", "").strip("<> "),
    )
    inner = (
        [part for part in node.get_payload() if isinstance(part, StandardMessage)]
        if node.is_multipart()
        else []
    )
    if not inner:
        content = node.get_payload(decode=True)
        part.content = content if isinstance(content, bytes) else b""
        if part.media_type.startswith("multipart/"):  # its boundary is missing
            part.media_type = "text/plain"
    elif part.media_type.startswith("multipart/"):
        part.children = [_from_standard(child, depth + 1) for child in inner]
    else:
        part.content = b"".join(
            child.as_bytes(policy=Compat32(max_line_length=0)) for child in inner
        )
    return part


@lru_cache(maxsize=256)
def _media_type(declared: str) -> str:
    found = _MEDIA_TYPE.match(declared.strip().lower())
    return found[0] if found else "text/plain"


def _file_name(name: str) -> str:
    return one_line(re.split(r"[/\\]", name)[-1], 255) if name else ""


def body_parts(root: Part) -> list[Part]:
    """The text parts that a mail program would show, in every alternative."""
    texts = [p for p in root.leaves() if p.media_type in _TEXT and p.disposition != "attachment"]
    return [part for part in texts if not part.name] or texts[:1]


def attachment_parts(root: Part) -> list[Part]:
    """The files that were attached: no body, no picture inside the body, no signature."""
    shown = {id(part) for part in body_parts(root)}
    if id(root) in shown:
        return []
    files = [
        part
        for part in _without_inline_images(root, related=False)
        if id(part) not in shown and not _CRYPTOGRAPHY.match(part.media_type)
    ]
    # An invitation often comes twice: as an alternative body, and as a file.
    named = {part.content.strip() for part in files if part.name.lower().endswith(".ics")}
    return [part for part in files if part.name or part.content.strip() not in named]


def _without_inline_images(part: Part, related: bool) -> Iterator[Part]:
    for child in part.children:
        yield from _without_inline_images(child, part.media_type == "multipart/related")
    embedded = related or (part.content_id and part.disposition != "attachment")
    if not part.children and not (embedded and part.media_type.startswith("image/")):
        yield part


def attachment_name(part: Part) -> str:
    return part.name or f"unnamed{mimetypes.guess_extension(part.media_type) or ''}"
