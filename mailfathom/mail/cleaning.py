"""Turns the text parts of a mail into clean plain text."""

import re

from mailfathom.mail.charsets import decode
from mailfathom.mail.links import Links
from mailfathom.mail.mime import Part
from mailfathom.mail.pictures import Pictures
from mailfathom.mail.rtf import read_rtf
from mailfathom.model.errors import UnreadableMail
from mailfathom.text.invisible import strip_invisible, without_escape_sequences

MAX_TEXT_BYTES = 4 * 1024 * 1024  # The limit covers all the text and HTML of one mail together.
_EMBEDDED_FILE = re.compile(rb"(data:[\w/+.-]{3,60};base64,[\w+/=]{80})[\w+/=\r\n]++")
_LAST_SAFE_CUT = re.compile(rb".*(?=[\n <])|.*(?=[\xc0-\xff])", re.S)
_META_CHARSET = re.compile(rb"""<meta[^<>]{0,200}charset=["']?([\w-]+)""", re.I)
_PAGE_START = re.compile(r"<(?:!doctype html|html|head|body|style|table|div|center|p)[\s>]", re.I)
_CLOSING_TAG = re.compile(r"</[a-zA-Z][a-zA-Z1-6]*>")
_MARKUP = re.compile(r"<style[^<]*+|</?[a-zA-Z!][^<>]*+>", re.I)
_BLANK_LINES = re.compile(r"\n\n\n+")
_DATA_URI = re.compile(r"data:[\w/+.-]{3,60};base64,[\w+/=]{80,}")


class Cleaner:
    """Cleans the parts of one mail, and remembers what it took out."""

    def __init__(
        self, charset_hint: str = "", is_reply: bool = False, most_bytes: int = MAX_TEXT_BYTES
    ) -> None:
        self.links = Links()
        self.pictures = Pictures([])
        self.hid_text = False
        self.problem = ""
        self.has_cut = False
        self._bytes_left = most_bytes
        self._charset_hint = charset_hint
        self._is_reply = is_reply

    def tree(self, part: Part) -> str:
        if not part.children:
            return self.leaf(part)
        if part.media_type != "multipart/alternative":
            return "\n\n".join(filter(None, map(self.tree, part.children)))
        # People read the HTML. The plain part may be a stub, or say something else altogether.
        choices = sorted(part.children, key=lambda child: child.media_type == "text/plain")
        return next(filter(None, map(self.tree, choices)), "")

    def leaf(self, part: Part) -> str:
        if part.media_type.startswith("image/"):
            return self.pictures.marker_for_part(part)
        if not (content := self._within_limit(part)):
            return ""
        if part.media_type == "text/rtf":
            text, is_html = read_rtf(content)
            return self.plain(self._html(text) if is_html else text)
        text = decoded_text(part, content, self._charset_hint)
        if part.media_type == "text/html":
            return self.plain(self._html(text))
        if part.parameter("format") == "flowed":
            text = _unwrap_flowed(text, part.parameter("delsp") == "yes")
        if (start := _mislabelled_html_start(text)) is not None:
            text = f"{text[:start]}\n{self._html(text[start:])}"
        return self.plain(text)

    def _within_limit(self, part: Part) -> bytes:
        """Return as much of a part as may still be read. Pictures inside HTML do not count."""
        content = part.content
        if len(content) > self._bytes_left and part.media_type == "text/html":
            content = _EMBEDDED_FILE.sub(rb"\1", content)
        if len(content) > self._bytes_left:
            # The cut must not fall inside a character, or the charset would seem to be wrong.
            earliest = max(0, self._bytes_left - 4096)
            safe_cut = _LAST_SAFE_CUT.match(content, earliest, self._bytes_left)
            end = safe_cut.end() if safe_cut else self._bytes_left
            content = content[:end]
            self.has_cut = True
            self._bytes_left = len(content)
        self._bytes_left -= len(content)
        return content

    def plain(self, text: str) -> str:
        text, smuggled = strip_invisible(text)
        self.hid_text |= smuggled
        if ";base64," in text:
            text = _DATA_URI.sub("[embedded file]", text)
        lines = map(str.rstrip, self.links.shorten_all(text).split("\n"))
        return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip("\n")

    def _html(self, html: str) -> str:
        # This imports lxml and Pillow, which are slow to load.
        from mailfathom.mail.html import html_to_text

        try:
            text, hidden = html_to_text(
                without_escape_sequences(html), self.links, self.pictures, self._is_reply
            )
        except UnreadableMail as error:  # The mail's headers and other parts are still useful.
            self.problem = f"[The HTML of this mail cannot be shown: {error}.]"
            return ""
        self.hid_text |= hidden
        return text


def decoded_text(part: Part, content: bytes, charset_hint: str) -> str:
    """Decode all or the start of a part's content, by the charset that the part names."""
    charset = part.parameter("charset")
    if part.media_type == "text/html":
        meta = _META_CHARSET.search(part.content, 0, 2048)
        charset = charset or (meta[1].decode() if meta else "")
    text = decode(content, charset or charset_hint)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _mislabelled_html_start(text: str) -> int | None:
    """Return where an HTML page starts in text that claims to be plain, or None.

    Markup that the writer only discusses does not count as a page.
    """
    if "</" not in text:
        return None
    opening_tag = _PAGE_START.search(text)
    if not opening_tag:
        return None
    start = opening_tag.start()
    page = text[start:]
    closing_tags = len(_CLOSING_TAG.findall(page))
    if not text[:start].strip() or text.lstrip().startswith(("<?xml", "<meta", "<!--")):
        return 0 if closing_tags > 1 or page.rstrip().endswith(">") else None
    is_mostly_markup = len(_MARKUP.sub("", page)) < len(page) / 2
    return start if closing_tags >= 20 and is_mostly_markup and "```" not in text else None


def _unwrap_flowed(text: str, delete_space: bool) -> str:
    """Join the lines of format=flowed text into paragraphs (RFC 3676)."""
    pieces: list[str] = []
    open_depth = None  # This is the quote depth of the paragraph that the next line may continue.
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth = len(line) - len(content)
        content = content.removeprefix(" ")
        if depth != open_depth or content == "-- ":
            pieces.append(f"\n{'>' * depth}{' ' if depth else ''}")
        is_continued = content.endswith(" ") and content != "-- " and not content.isspace()
        pieces.append(content[:-1] if is_continued and delete_space else content)
        open_depth = depth if is_continued else None
    return "".join(pieces)
