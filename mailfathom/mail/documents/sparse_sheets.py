"""Removes the empty stretches of a spreadsheet before it is read.

The reader allocates every cell up to the last filled one, so one distant cell can exhaust memory.
"""

import io
import re
import zipfile

_MOST_EMPTY_CELLS = 5_000_000
_SHEET = re.compile(r"xl/.*sheet.*\.xml", re.I)
_COLUMN = re.compile(rb"""<(?:\w+:)?c\b[^>]*?\sr=["']([A-Z]{1,3})\d""")
_ROW = re.compile(rb"""<(?:\w+:)?row\b[^>]*?\sr=["'](\d{1,9})""")
_POSITION = re.compile(rb"""(<(?:\w+:)?(?:c|row)\b[^>]*?)\sr=["']\w*["']""")
_DIMENSION = re.compile(rb"<(?:\w+:)?dimension\b[^>]*/>")
_LONG_RUN = re.compile(rb"""(table:number-(?:rows|columns)-repeated=["'])\d{3,}""")


def without_gaps(data: bytes) -> bytes:
    """Return an .xlsx or .ods file with the same filled cells, in the same order."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    changed = {}
    for name in archive.namelist():
        if name == "content.xml":
            content, count = _LONG_RUN.subn(rb"\g<1>1", archive.read(name))
            if count:
                changed[name] = content
        elif _SHEET.fullmatch(name):
            sheet = archive.read(name)
            if _is_sparse(sheet):
                # The reader puts a cell that has no position next to the one before it.
                changed[name] = _DIMENSION.sub(b"", _POSITION.sub(rb"\1", sheet))
    if not changed:
        return data
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as rewritten:
        for name in archive.namelist():
            rewritten.writestr(name, changed.get(name) or archive.read(name))
    return result.getvalue()


def _is_sparse(sheet: bytes) -> bool:
    columns = _COLUMN.findall(sheet)
    width = max(map(_column_number, set(columns)), default=0)
    height = max(map(int, _ROW.findall(sheet)), default=0)
    return width * height - len(columns) > _MOST_EMPTY_CELLS


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
