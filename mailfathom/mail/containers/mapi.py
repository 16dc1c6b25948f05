"""Writes an Outlook item as a mail. Outlook keeps no raw mail, only MAPI properties (MS-OXPROPS).

The same item always gives the same bytes, since a mail's id is computed from them.
"""

import re
from base64 import encodebytes
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.utils import encode_rfc2231, format_datetime, formataddr
from enum import IntEnum
from mimetypes import guess_type
from typing import NamedTuple

from mailfathom.mail.charsets import decode
from mailfathom.mail.rtf import read_rtf
from mailfathom.model.location import Flag
from mailfathom.text.invisible import one_line


class Tag(IntEnum):
    CLASS = 0x001A
    SUBJECT = 0x0037
    SUBMIT_TIME = 0x0039
    TRANSPORT_HEADERS = 0x007D
    RECIPIENT_TYPE = 0x0C15
    DELIVERY_TIME = 0x0E06
    FLAGS = 0x0E07
    SIZE = 0x0E08
    BODY = 0x1000
    RTF = 0x1009
    HTML = 0x1013
    MESSAGE_ID = 0x1035
    REFERENCES = 0x1039
    IN_REPLY_TO = 0x1042
    LAST_VERB = 0x1081
    FLAG_STATUS = 0x1090
    DISPLAY_NAME = 0x3001
    CREATION_TIME = 0x3007
    FILE_DATA = 0x3701
    SHORT_FILE_NAME = 0x3704
    ATTACH_METHOD = 0x3705
    FILE_NAME = 0x3707
    MEDIA_TYPE = 0x370E
    CONTENT_ID = 0x3712
    INTERNET_CODE_PAGE = 0x3FDE
    MESSAGE_CODE_PAGE = 0x3FFD


# Each is the tag of a name, and then the tags that may hold an address, the likeliest first.
_AUTHOR, _SENDER = (0x0042, 0x5D02, 0x0065), (0x0C1A, 0x5D01, 0x0C1F)
_RECIPIENT = (Tag.DISPLAY_NAME, 0x39FE, 0x3003)
_RECIPIENT_HEADERS = {1: "To", 2: "Cc", 3: "Bcc"}
_UNICODE = 0x1F
_READ, _UNSENT, _FOLLOW_UP, _REPLY_VERBS = 0x1, 0x8, 2, (102, 103)
_OTHER_THAN_MAIL = re.compile(
    r"ipm\.(contact|distlist|appointment|task|stickynote|activity|configuration|microsoft|ole)\b",
    re.I,
)
# Every other code page N is the codec cpN.
_CHARSETS = {
    20127: "us-ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
    **dict.fromkeys((50220, 50221, 50222), "iso-2022-jp"),
    **{28590 + number: f"iso-8859-{number}" for number in range(1, 16)},
}
_FIELD = re.compile(r"^([!-9;-~]+):.*(?:\n[ \t].*)*", re.M)
_ADDRESS = re.compile(r"[^\s<>,;/]+@[\w.-]+")
_FIRST_DAY = datetime(1601, 1, 1, tzinfo=UTC)


class Properties(dict[int, tuple[int, bytes]]):
    """The type and the bytes of each property, by its tag."""

    def data(self, tag: int) -> bytes:
        return self[tag][1] if tag in self else b""

    def number(self, tag: int) -> int:
        return int.from_bytes(self.data(tag)[:4], "little")

    def text(self, tag: int, charset: str = "") -> str:
        if tag in self and self[tag][0] == _UNICODE:
            return self.data(tag).decode("utf-16-le", "replace").rstrip("\0")
        return decode(self.data(tag).rstrip(b"\0"), charset)

    def time(self, tag: int) -> datetime | None:
        seconds = int.from_bytes(self.data(tag)[:8], "little") // 10_000_000
        # Outlook writes the year 4501 for "never".
        return _FIRST_DAY + timedelta(seconds=seconds) if 0 < seconds < 2e10 else None

    def charset(self, *tags: int) -> str:
        code_page = next(filter(None, map(self.number, tags)), 0)
        return _CHARSETS.get(code_page, f"cp{code_page}" if code_page else "")

    @property
    def is_mail(self) -> bool:
        """Tell whether the item is no contact, task, note or appointment."""
        return not _OTHER_THAN_MAIL.match(self.text(Tag.CLASS))

    @property
    def flags(self) -> int:
        holds = {
            Flag.SEEN: self.number(Tag.FLAGS) & _READ,
            Flag.DRAFT: self.number(Tag.FLAGS) & _UNSENT,
            Flag.FLAGGED: self.number(Tag.FLAG_STATUS) == _FOLLOW_UP,
            Flag.ANSWERED: self.number(Tag.LAST_VERB) in _REPLY_VERBS,
        }
        return sum(flag.value for flag, is_set in holds.items() if is_set)


class Attached(NamedTuple):
    properties: Properties
    item: Callable[[], "Item"] | None = None  # It is set for an attached mail that can be read.


class Item(NamedTuple):
    properties: Properties
    recipients: list[Properties]
    attachments: list[Attached]


def as_mail(item: Item, depth: int = 0) -> bytes:
    charset = item.properties.charset(Tag.MESSAGE_CODE_PAGE, Tag.INTERNET_CODE_PAGE)
    head = "".join(f"{line}\n" for line in _headers(item, charset)).encode("utf-8", "replace")
    # A signed mail is kept whole, as its only attachment.
    for properties, _ in item.attachments[:1]:
        if properties.text(Tag.MEDIA_TYPE).lower() == "multipart/signed":
            return head + properties.data(Tag.FILE_DATA)
    text, kind = _body(item.properties, charset)
    parts = [_part([f"Content-Type: text/{kind}; charset=utf-8"], text.encode("utf-8", "replace"))]
    parts += [_attachment(attached, text, charset, depth) for attached in item.attachments]
    # No base64 line starts with two hyphens, so the boundary cannot occur in a part.
    head += b'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="part"\n'
    return head + b"".join(b"\n--part\n" + part for part in parts) + b"\n--part--\n"


def _headers(item: Item, charset: str) -> Iterator[str]:
    """Yield the headers that the mail came with, and then any that only its properties give."""
    properties, names = item.properties, set()
    original = properties.text(Tag.TRANSPORT_HEADERS, charset).replace("\r", "").strip()
    for field in _FIELD.finditer(original.partition("\n\n")[0]):
        if not (name := field[1].lower()).startswith(("content-", "mime-version")):
            names.add(name)
            yield field[0]
    times = map(properties.time, (Tag.SUBMIT_TIME, Tag.DELIVERY_TIME, Tag.CREATION_TIME))
    sent_at = next(filter(None, times), None)
    # A data file starts the subject with two characters that give the length of its "RE: ".
    subject = re.sub(r"^\x01.", "", properties.text(Tag.SUBJECT, charset), flags=re.S)
    fields = {
        "From": _person(properties, _AUTHOR, charset) or _person(properties, _SENDER, charset),
        "Subject": Header(one_line(subject), "utf-8").encode() if subject else "",
        "Date": format_datetime(sent_at) if sent_at else "",
        "Message-ID": one_line(properties.text(Tag.MESSAGE_ID)),
        "In-Reply-To": one_line(properties.text(Tag.IN_REPLY_TO)),
        "References": one_line(properties.text(Tag.REFERENCES), 20_000),
    }
    for kind, name in _RECIPIENT_HEADERS.items():
        people = [one for one in item.recipients if one.number(Tag.RECIPIENT_TYPE) & 3 == kind]
        fields[name] = ",\n ".join(filter(None, (_person(p, _RECIPIENT, charset) for p in people)))
    for name, value in fields.items():
        if value and name.lower() not in names:
            yield f"{name}: {value}"


def _person(properties: Properties, tags: tuple[int, ...], charset: str) -> str:
    """Exchange may know someone only by an X.500 name, of which the last part is their alias."""
    name, *addresses = (one_line(properties.text(tag, charset)).strip("'") for tag in tags)
    address = next(filter(_ADDRESS.fullmatch, (*addresses, name)), "")
    if not address and (name or any(addresses)):
        alias = re.sub(r"[^a-z0-9.-]", "", addresses[-1].lower().rpartition("=")[2])
        address = f"{alias or 'unknown'}@x500.invalid"
    if name in ("", address):
        return address
    return f"{formataddr((name, '')).removesuffix('<>')}<{address}>"


def _body(properties: Properties, charset: str) -> tuple[str, str]:
    """Return the text that Outlook would show, and whether it is "html" or "plain"."""
    if html := properties.text(Tag.HTML, properties.charset(Tag.INTERNET_CODE_PAGE)):
        return html, "html"
    plain = properties.text(Tag.BODY, charset)
    if Tag.RTF in properties:
        from compressed_rtf import decompress

        try:
            rtf = decompress(properties.data(Tag.RTF))
        except Exception:  # The library raises no narrower one for a damaged body.
            return plain, "plain"
        if not plain.strip() or b"\\fromhtml" in rtf[:1000]:
            text, is_html = read_rtf(rtf)
            return text, "html" if is_html else "plain"
    return plain, "plain"


def _attachment(attached: Attached, text: str, charset: str, depth: int) -> bytes:
    """What cannot be read becomes an empty file, so that it is still counted and named."""
    properties, read_item = attached
    tags = (Tag.FILE_NAME, Tag.SHORT_FILE_NAME, Tag.DISPLAY_NAME)
    name = one_line(next(filter(None, (properties.text(tag, charset) for tag in tags)), ""), 255)
    media_type = properties.text(Tag.MEDIA_TYPE).lower()
    if not re.fullmatch(r"(?!multipart/)[a-z]+/[a-z0-9.+-]+", media_type):
        media_type = "application/octet-stream"
    content = properties.data(Tag.FILE_DATA) if properties.number(Tag.ATTACH_METHOD) < 2 else b""
    if read_item and depth < 10:
        content, name = as_mail(read_item(), depth + 1), f"{name.removesuffix('.msg')}.eml"
        media_type = "application/octet-stream"
    content_id = re.sub(r"[^!-~]|[<>]", "", properties.text(Tag.CONTENT_ID))
    is_inline = bool(content_id) and f"cid:{content_id}" in text
    if is_inline and media_type == "application/octet-stream":
        media_type = guess_type(name)[0] or media_type
    disposition = "inline" if is_inline else "attachment"
    encoded_name = encode_rfc2231(name or "unnamed", "utf-8")
    lines = [
        f"Content-Type: {media_type}",
        f"Content-Disposition: {disposition}; filename*={encoded_name}",
    ]
    return _part([*lines, f"Content-ID: <{content_id}>"] if is_inline else lines, content)


def _part(headers: list[str], content: bytes) -> bytes:
    lines = [*headers, "Content-Transfer-Encoding: base64", "", ""]
    return "\n".join(lines).encode() + encodebytes(content)
