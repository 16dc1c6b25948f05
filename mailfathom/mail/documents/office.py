"""Reads the text of Word, PowerPoint and OpenDocument files, and of spreadsheets."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator

from lxml import etree
from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

from mailfathom.model.errors import UnreadableMail

Pieces = Iterator[tuple[str, bool]]  # Each piece is some text, and whether that text is hidden.

MAX_UNPACKED_BYTES = 200 * 1024 * 1024
_WORD_PARTS = re.compile(r"word/(document|footnotes|endnotes|header\d*|footer\d*)\.xml")
_BREAKS = {"tab": "\t", "br": "\n", "line-break": "\n", "s": " "}
# These elements hold deleted text, field codes, settings, or the second copy of a text box.
_NOT_TEXT = {
    "del",
    "instrText",
    "tracked-changes",
    "Fallback",
    "pPr",
    "automatic-styles",
    "posOffset",
    "align",
}


def check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise UnreadableMail(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
    manifest = "META-INF/manifest.xml"
    if manifest in archive.namelist() and b"encryption-data" in archive.read(manifest):
        raise UnreadableMail("it is protected by a password")


def paragraphs(data: bytes) -> Pieces:
    """Yield the paragraphs and table rows of a Word, PowerPoint or OpenDocument file.

    One reader serves all three, because each is zipped XML with similar names for these elements.
    """
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    if "ppt/presentation.xml" in names:
        for number, slide in enumerate(_slides(archive), 1):
            yield f"\n[Slide {number}]", False
            yield from _blocks(_xml(archive, slide))
    else:
        for name in sorted(filter(_WORD_PARTS.fullmatch, names)) or ["content.xml"]:
            yield from _blocks(_xml(archive, name))


def _xml(archive: zipfile.ZipFile, name: str) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(archive.read(name), parser)


def _slides(archive: zipfile.ZipFile) -> Iterator[str]:
    """Yield the path of each slide in the archive, in the order of the presentation."""
    targets = {
        r.get("Id"): r.get("Target", "") for r in _xml(archive, "ppt/_rels/presentation.xml.rels")
    }
    for slide in _xml(archive, "ppt/presentation.xml").iter("{*}sldId"):
        relation = next(value for name, value in slide.items() if str(name).endswith("}id"))
        yield posixpath.normpath(posixpath.join("/ppt", targets[str(relation)])).lstrip("/")


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _blocks(element: etree._Element) -> Pieces:
    for child in element:
        name = _name(child)
        if name in ("p", "h"):
            yield _inline(child), False
            yield from (("", True) for run in child.iter("{*}r") if _is_hidden(run))
        elif name in ("tr", "table-row"):
            cells = [list(_blocks(cell)) for cell in child]
            texts = [" ".join(text for text, _ in cell).strip() for cell in cells if cell]
            yield " | ".join(texts), False
            for cell in cells:
                yield from ((text, True) for text, is_hidden in cell if is_hidden)
        elif name not in _NOT_TEXT:
            yield from _blocks(child)


def _inline(element: etree._Element) -> str:
    name = _name(element)
    if name in _NOT_TEXT or (name == "r" and _is_hidden(element)):
        return ""
    pieces = [_BREAKS.get(name, element.text or "")]
    for child in element:
        pieces.append(_inline(child))
        if _name(child) == "p":
            pieces.append(" ")
        pieces.append(child.tail or "")
    return "".join(pieces)


def _is_hidden(run: etree._Element) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and not {"0", "false", "off"}.intersection(vanish.values())


def sheets(data: bytes) -> Pieces:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise UnreadableMail("it is protected by a password") from None
    for sheet in workbook.sheets_metadata:
        is_hidden = sheet.visible != SheetVisibleEnum.Visible
        yield f"\n[Sheet {sheet.name}]", is_hidden
        if is_hidden:
            continue
        for row in workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python():
            cells = (f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row)
            yield " | ".join(cells).rstrip(" |"), False
