"""Reads Mork 1.4, the text format of Thunderbird's .msf files.

A file is a log: dictionaries define names and values, and rows and tables are changed by later
mentions. Only the rows of one table are returned, and only the columns that are asked for.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

RowId = tuple[bytes, int]  # A row is known by its scope and its number together.

_CELL = rb"\((?:[^)\\]++|\\.)*+\)"
_ID = rb"(?P<%s>[0-9A-Fa-f]+)(?:\s*:\s*(?P<%s_scope>\^?\w+))?"
_TOKEN = re.compile(
    rb"\s*+(?:"
    + rb"|".join(
        (
            rb"//[^\n]*+|!\s*[0-9A-Fa-f]+|\+",  # Comments and a row's position do not matter to us.
            rb"(?P<dictionary><(?:%s|<[^>]*>|//[^\n]*+|\s)*+>)" % _CELL,
            rb"\[\s*(?P<row_reset>-?)\s*%s(?P<cells>(?:%s|\[[^\]]*\]|\s)*+)\]"
            % (_ID % (b"row", b"row"), _CELL),
            rb"\{\s*(?P<table_reset>-?)\s*%s(?:\s*\{(?:%s|[^(}])*+\})?"
            % (_ID % (b"table", b"table"), _CELL),
            rb"(?P<table_end>\})|(?P<minus>-)",
            _ID % (b"member", b"member"),
            rb"\Z",
        )
    )
    + rb")",
    re.S,
)
_DEFINITION = re.compile(rb"//[^\n]*+|\(\s*([0-9A-Fa-f]+)\s*=((?:[^)\\]++|\\.)*+)\)", re.S)
_ROW_CELL = re.compile(rb"\(\s*(\^?[^\s=^]+)\s*([=^])((?:[^)\\]++|\\.)*+)\)", re.S)
_NAMES_FOLLOW = re.compile(rb"<\s*<\s*\((?:a|atomScope)\s*=c\)")
_GROUP_MARK = re.compile(rb"@\$\$(?:\{[0-9A-Fa-f]+\{|\}[^}]*\})@")
_ESCAPE = re.compile(rb"\\(?:\r\n?|\n)|\\(.)|\$([0-9A-Fa-f]{2})", re.S)


class MorkError(Exception):
    """The file is not in the Mork format, or is damaged."""


def read_table(data: bytes, scope: str, columns: Collection[str]) -> list[dict[str, bytes]] | None:
    """Return the rows of a scope's first table, or None if the file has no such table."""
    if b"<mdb:mork" not in data[:100]:
        raise MorkError
    store = _Store(columns)
    for text in _committed(data):
        store.read(text)
    if (members := store.tables.get((scope.encode(), 1))) is None:
        return None
    return [{name: _unescaped(value) for name, value in store.rows[row].items()} for row in members]


def _committed(data: bytes) -> Iterator[bytes]:
    """Yield the pieces of a file, without the groups of changes that were never finished."""
    position, is_in_group = 0, False
    for mark in _GROUP_MARK.finditer(data):
        is_start = mark[0].startswith(b"@$${")
        # A group is dropped if another starts before it ends, or if its end mark aborts it.
        is_unfinished = is_in_group and (is_start or b"~" in mark[0])
        if not is_unfinished:
            yield data[position : mark.start()]
        position, is_in_group = mark.end(), is_start
    if not is_in_group:
        # The file may end in the middle of a group's start mark, which is cut off here.
        yield re.sub(rb"@[$]{0,2}(\{[0-9A-Fa-f]*\{?)?\Z", b"", data[position:])


class _Store:
    def __init__(self, columns: Collection[str]) -> None:
        self._wanted = {name.encode(): name for name in columns}
        self._names: dict[bytes, bytes] = {}  # These ids differ from file to file.
        self._values: dict[bytes, bytes] = {}
        self.rows: dict[RowId, dict[str, bytes]] = defaultdict(dict)
        self.tables: dict[RowId, dict[RowId, None]] = {}

    def read(self, text: bytes) -> None:
        table: RowId | None = None
        position, is_removal = 0, False
        while position < len(text):
            if not (token := _TOKEN.match(text, position)):
                raise MorkError
            position = token.end()
            if token["dictionary"]:
                self._define(token["dictionary"])
            elif token["table"]:
                table = self._id(token, "table", b"")
                if token["table_reset"] or table not in self.tables:
                    self.tables[table] = {}
            elif token["table_end"]:
                table = None
            elif token["minus"]:
                is_removal = True
            elif token["row"] or token["member"]:
                kind = "row" if token["row"] else "member"
                row = self._id(token, kind, default_scope=table[0] if table else b"")
                if token["row"]:
                    self._change(row, token["cells"], is_reset=bool(token["row_reset"]))
                if table and is_removal:
                    self.tables[table].pop(row, None)
                elif table:
                    self.tables[table][row] = None
                is_removal = False
        if table:  # The file ends in the middle of a table.
            raise MorkError

    def _define(self, dictionary: bytes) -> None:
        """Store a dictionary's definitions, which are either column and scope names or values."""
        names_follow = _NAMES_FOLLOW.match(dictionary)
        defined = self._names if names_follow else self._values
        start = names_follow.end() if names_follow else 0
        for id_, value in _DEFINITION.findall(dictionary, start):
            defined[id_.upper()] = value

    def _name(self, written: bytes) -> bytes:
        """Return the name that a reference such as "^8A" stands for, or a literal name as it is."""
        return self._names.get(written[1:].upper(), written) if written[:1] == b"^" else written

    def _id(self, token: re.Match[bytes], kind: str, default_scope: bytes) -> RowId:
        scope = token[f"{kind}_scope"]
        return self._name(scope) if scope else default_scope, int(token[kind], 16)

    def _change(self, row: RowId, cells: bytes, is_reset: bool) -> None:
        if is_reset:
            self.rows.pop(row, None)
        for column, kind, value in _ROW_CELL.findall(cells):
            if name := self._wanted.get(self._name(column)):
                is_literal = kind == b"="
                self.rows[row][name] = (
                    value if is_literal else self._values.get(value.strip().upper(), b"")
                )


def _unescaped(value: bytes) -> bytes:
    return _ESCAPE.sub(_unescape_one, value)


def _unescape_one(escape: re.Match[bytes]) -> bytes:
    character, hex_digits = escape.groups()
    if hex_digits:
        return bytes.fromhex(hex_digits.decode())
    return character or b""  # An escaped line break only continues the line.
