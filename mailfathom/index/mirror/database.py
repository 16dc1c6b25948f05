"""Opens mail.db, and names it when it is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mailfathom.index.database import MIGRATIONS, Database
from mailfathom.index.faults import DAMAGE
from mailfathom.model.errors import DamagedMirror
from mailfathom.system.home import Home


@contextmanager
def naming_damage() -> Iterator[None]:
    """Raise `DamagedMirror` in place of any error that says that a database is damaged."""
    try:
        yield
    except DAMAGE:
        raise DamagedMirror from None


class MailDatabase(Database):
    """A connection to mail.db that reports damage as `DamagedMirror`.

    SQLite's errors do not say which file is damaged, and the remedies differ.
    """

    @naming_damage()
    def __init__(self, home: Home) -> None:
        super().__init__(home.mail_file, MIGRATIONS / "mail")

    @naming_damage()
    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        return super().rows(sql, *parameters)

    def values(self, sql: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    @contextmanager
    def writing(self) -> Iterator[None]:
        with naming_damage(), super().writing():
            yield
