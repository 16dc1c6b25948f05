"""Turns HTML into the text that a reader sees.

Quotations and signatures come out as plain-text mail writes them ("> " and "-- "), so one
splitter serves both kinds of mail.
"""

import re
from typing import NamedTuple

from lxml import etree

from mailfathom.mail.css import StyleSheet
from mailfathom.mail.links import Links
from mailfathom.mail.pictures import Pictures
from mailfathom.mail.visibility import Look
from mailfathom.model.errors import UnreadableMail
from mailfathom.text.invisible import strip_invisible

_NOT_SHOWN = frozenset(
    "script style title template iframe noembed noframes datalist desc metadata xml".split()
)
_PARAGRAPHS = frozenset("p h1 h2 h3 h4 h5 h6 blockquote pre hr dl".split())
_LINES = frozenset(
    "div table tr ul ol li dt dd caption center address article aside section header footer nav"
    " main form fieldset figure figcaption details summary option".split()
)
_SHAPING = _PARAGRAPHS | _LINES | {"a", "br", "img", "td", "th"}  # Other tags only style text.
_CLIENT_QUOTE = re.compile(r"gmail_quote|protonmail_quote")
_INDENTED = re.compile(r"border:\s*(?:none|medium)")  # Editors write this for their indent button.
_CLIENT_SIGNATURE = re.compile(
    r"^(gmail_signature|moz-signature|signature|applemailsignature)\b", re.I
)
_CLOSING_TAGS = re.compile(r"</(?:body|html)\s*>", re.I)  # Browsers show what follows these.
_WORD = re.compile(r"[^\W_]")
_LONGEST_CELL = 100  # A longer cell is page layout, not a column of data.
_DEEPEST_INDENT = 8


def html_to_text(html: str, links: Links, pictures: Pictures, is_reply: bool) -> tuple[str, bool]:
    """Return the visible text, and whether other text was hidden."""
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    root = etree.fromstring(_CLOSING_TAGS.sub("", html).encode("utf-8", "replace"), parser)
    if any("depth" in error.message for error in parser.error_log):
        raise UnreadableMail("its HTML is nested more than 2048 deep")
    if root is None:
        return "", False
    return _Renderer(StyleSheet(root), links, pictures, _quoted_mail(root, is_reply)).render(root)


class _Page:
    """Lines of text under construction."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.bullet = ""
        self._quote_depth, self._marks = 0, ""
        self._pieces: list[str] = []
        self._verbatim = False

    def write(self, text: str, preformatted: bool = False) -> None:
        if not preformatted:
            self._pieces.append(text)
            return
        for number, line in enumerate(text.split("\n")):
            if number:
                self.end_line(keep_empty=True)
            self._pieces.append(line)
            self._verbatim = True

    def end_line(self, keep_empty: bool = False) -> None:
        if not (self._pieces or keep_empty):
            return
        line = "".join(self._pieces)
        line = line.rstrip() if self._verbatim else " ".join(line.split())
        self._pieces, self._verbatim = [], False
        if line:
            self.lines.append(self._marks + self.bullet + line)
            self.bullet = ""
        elif keep_empty and self.lines and self.lines[-1].strip("> "):
            self.lines.append(self._marks.rstrip())

    def change_quote_depth(self, step: int) -> None:
        self._quote_depth += step
        self._marks = "> " * min(self._quote_depth, _DEEPEST_INDENT)

    def end_paragraph(self) -> None:
        self.end_line()
        self.end_line(keep_empty=True)

    def join_row(self, cell_starts: list[int]) -> None:
        """Put a table row on one line, if each of its cells is a short line or two."""
        ends = [*cell_starts[1:], len(self.lines)]
        if any(end - start > 4 for start, end in zip(cell_starts, ends, strict=True)):
            return
        marks = self._marks
        cells = [
            " ".join(line[len(marks) :] for line in self.lines[start:end]).split()
            for start, end in zip(cell_starts, ends, strict=True)
        ]
        texts = [" ".join(words) for words in cells if words]
        if len(texts) > 1 and sum(len(text) > _LONGEST_CELL for text in texts) < 2:
            self.lines[cell_starts[0] :] = [marks + " | ".join(texts)]


class _Box(NamedTuple):
    """What the styles make of one element."""

    look: Look
    hides_text: bool
    is_inline: bool


class _Renderer:
    def __init__(
        self, sheet: StyleSheet, links: Links, pictures: Pictures, quotes: set[etree._Element]
    ) -> None:
        self._sheet = sheet
        self._quotes = quotes
        self._links = links
        self._pictures = pictures
        self._page = _Page()
        # For each open element, this holds its box.
        self._boxes = [_Box(Look(), hides_text=False, is_inline=True)]
        self._known_boxes: dict[tuple[object, ...], _Box] = {}
        # For each open table row, this holds the line at which each cell starts.
        self._rows: list[list[int]] = []
        # For each open list, this holds the next item's number, or None if the list has bullets.
        self._counters: list[int | None] = []
        self._label: list[str] = []  # This collects the text of the open link.
        self._hid_text = False

    def render(self, root: etree._Element) -> tuple[str, bool]:
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            tag = element.tag
            if event == "start":
                self._boxes.append(box := self._box_of(element))
                if tag in _NOT_SHOWN:
                    walk.skip_subtree()
                    continue
                if not box.look.removed and (tag in _SHAPING or not box.is_inline):
                    self._open(element, box)
                text = element.text
            else:
                box = self._boxes.pop()
                if not box.look.removed and (tag in _SHAPING or not box.is_inline):
                    self._close(element, box)
                text = element.tail
            if text:
                self._text(text)
        self._page.end_line()
        return "\n".join(self._page.lines), self._hid_text

    def _box_of(self, element: etree._Element) -> _Box:
        """Mail programs repeat the same markup on every line, so each style is worked out once."""
        parent = self._boxes[-1].look
        key = (id(parent), element.tag, *element.items(), *self._sheet.rules_for(element))
        if not (box := self._known_boxes.get(key)):
            style = self._sheet.declarations(element)
            look = parent.inside(element, style)
            is_inline = style.get("display", "") in ("", "inline", "contents")
            box = self._known_boxes[key] = _Box(look, look.hides_text, is_inline)
        return box

    def _text(self, text: str) -> None:
        look, hides_text, _ = self._boxes[-1]
        if text.isspace():
            self._page.write(text, look.preformatted and not look.removed)
        elif hides_text:
            self._hid_text = self._hid_text or bool(_WORD.search(text))
        else:
            text, smuggled = strip_invisible(text)
            self._hid_text = self._hid_text or smuggled
            self._label.append(text)
            self._page.write(text, look.preformatted)

    def _open(self, element: etree._Element, box: _Box) -> None:
        tag, page = element.tag, self._page
        self._break_at(element, box)
        if tag == "br":
            page.end_line(keep_empty=True)
        elif tag == "a":
            self._label = []
        elif tag == "img":
            if marker := self._pictures.marker_for_source(element.get("src", "")):
                page.write(f" {marker} ")
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th") and self._rows:
            self._rows[-1].append(len(page.lines))
        elif tag in ("ul", "ol"):
            start = element.get("start", "1")
            first = int(start) if start.isdecimal() and len(start) < 9 else 1
            self._counters.append(first if tag == "ol" else None)
        elif tag == "li":
            self._start_item()
        elif element in self._quotes:
            page.change_quote_depth(1)
        elif tag in ("div", "pre") and _is_marked_as_signature(element):
            page.write("--")
            page.end_line()

    def _close(self, element: etree._Element, box: _Box) -> None:
        tag, page = element.tag, self._page
        if element in self._quotes:
            page.end_line()
            page.change_quote_depth(-1)
        self._break_at(element, box)
        if tag == "a":
            href = "".join(strip_invisible(element.get("href", ""))[0].split())
            if label := " ".join("".join(self._label).split()):
                page.write(self._links.after_label(label, href))
            elif element.find(".//img") is not None:
                self._links.keep(href)  # The picture may be a button.
        elif tag == "tr":
            cell_starts = self._rows.pop()
            if len(cell_starts) > 1:
                page.join_row(cell_starts)
        elif tag in ("ul", "ol"):
            self._counters.pop()
        elif tag == "li":
            page.bullet = ""

    def _break_at(self, element: etree._Element, box: _Box) -> None:
        tag = element.tag
        # Word writes each line as a paragraph without margins.
        if tag in _PARAGRAPHS and not element.get("class", "").startswith("Mso"):
            self._page.end_paragraph()
        elif tag in _LINES or tag in ("td", "th", "p"):
            self._page.end_line()
        elif not box.is_inline and tag != "img":
            self._page.write(" ")  # The element is a box of its own, so it ends a word.

    def _start_item(self) -> None:
        number = self._counters[-1] if self._counters else None
        indent = "  " * min(max(len(self._counters) - 1, 0), _DEEPEST_INDENT)
        self._page.bullet = indent + ("- " if number is None else f"{number}. ")
        if number is not None:
            self._counters[-1] = number + 1


def _quoted_mail(root: etree._Element, is_reply: bool) -> set[etree._Element]:
    """Return the <blockquote> elements that hold mail, rather than an indented paragraph."""
    blocks = list(root.iter("blockquote"))
    marked = {block for block in blocks if _is_marked_as_quote(block, is_reply)}
    # A mail program that marks its quotations leaves the other blocks to the writer.
    if marked or not is_reply:
        return marked
    return {block for block in blocks if not _INDENTED.search(block.get("style", ""))}


def _is_marked_as_signature(element: etree._Element) -> bool:
    return bool(_CLIENT_SIGNATURE.match(element.get("class") or element.get("id") or ""))


def _is_marked_as_quote(block: etree._Element, is_reply: bool) -> bool:
    if block.get("type") == "cite" or _CLIENT_QUOTE.search(block.get("class", "")):
        return True
    return is_reply and "border-left" in block.get("style", "")
