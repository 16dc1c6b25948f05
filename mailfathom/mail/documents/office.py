"""Word, PowerPoint and OpenDocument text, and spreadsheets. Each piece says if it is hidden."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator

from lxml import etree
from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

from mailfathom.model.errors import UnreadableMail

Pieces = Iterator[tuple[str, bool]]

MAX_UNPACKED_BYTES = 200 * 1024 * 1024
_WORD_PARTS = re.compile(r"word/(document|footnotes|endnotes|header\d*|footer\d*)\.xml")
_BREAKS = {"tab": "\t", "br": "\n", "line-break": "\n", "s": " "}
# Deleted text, field codes, settings, and the second copy of a text box.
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
    if "META-INF/manifest.xml" in archive.namelist() and b"encryption-data" in archive.read(
        "META-INF/manifest.xml"
    ):
        raise UnreadableMail("it is protected by a password")


def paragraphs(data: bytes) -> Pieces:
    """All three formats are zipped XML with the same names for paragraphs, rows and cells."""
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
            yield (
                " | ".join(" ".join(text for text, _ in cell).strip() for cell in cells if cell),
                False,
            )
            yield from (piece for cell in cells for piece in cell if piece[1])
        elif name not in _NOT_TEXT:
            yield from _blocks(child)


def _inline(element: etree._Element) -> str:
    name = _name(element)
    if name in _NOT_TEXT or (name == "r" and _is_hidden(element)):
        return ""
    inner = (_inline(child) + " " * (_name(child) == "p") + (child.tail or "") for child in element)
    return _BREAKS.get(name, element.text or "") + "".join(inner)


def _is_hidden(run: etree._Element) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and not {"0", "false"}.intersection(vanish.values())


def sheets(data: bytes) -> Pieces:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise UnreadableMail("it is protected by a password") from None
    for sheet in workbook.sheets_metadata:
        is_hidden = sheet.visible != SheetVisibleEnum.Visible
        yield f"\n[Sheet {sheet.name}]", is_hidden
        for row in (
            []
            if is_hidden
            else workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
        ):
            cells = (f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row)
            yield " | ".join(cells).rstrip(" |"), False
