"""Writes the people whom mail names, each address once for every name that it goes by."""

from collections.abc import Iterable

import numpy as np

from mailfathom.index.database import IN, Database, among
from mailfathom.index.people import key_of_address
from mailfathom.index.records import FIELD_BITS, PACKED, PIPELINE
from mailfathom.model import addresses
from mailfathom.model.ids import key_of
from mailfathom.model.message import Person
from mailfathom.text.words import spellings

_MOST_REMEMBERED = 300_000
_DERIVED = "address_key, mailbox_key, domain_key, is_robot, words"


class PeopleWriter:
    """Adds people, and caches their rows. Its methods run inside the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._rows: dict[tuple[str, str], int] = {}
        self._version = None

    def rows_of(self, people: Iterable[tuple[str, str]]) -> dict[tuple[str, str], int]:
        """Return the row of each address and name, after adding those that are new."""
        version = self._db.meta("people")
        if version != self._version or len(self._rows) > _MOST_REMEMBERED:
            self._rows, self._version = {}, version
        unknown = [person for person in dict.fromkeys(people) if person not in self._rows]
        held = self._db.rows(
            f"SELECT address, name, id FROM people WHERE address_key {IN}",
            among(key_of_address(address) for address, _ in unknown),
        )
        self._rows |= {(address, name): row for address, name, row in held}
        missing = (person for person in unknown if person not in self._rows)
        new = list(enumerate(missing, self._db.next_id("people")))
        self._db.executemany(
            f"INSERT INTO people (id, address, name, {_DERIVED}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(row, *person, *_derived(Person(*person))) for row, person in new],
        )
        self._rows |= {person: row for row, person in new}
        return self._rows


def _derived(person: Person) -> tuple[int, int, int, bool, str]:
    """Return the values of the columns that `_DERIVED` names."""
    address = addresses.canonical(person.address)
    forms = dict.fromkeys(
        form for text in (person.name, person.address, address) for form in spellings(text)
    )
    return (
        key_of(address),
        key_of(addresses.mailbox_of(address)),
        key_of(address.rpartition("@")[2]),
        person.is_robot,
        f" {' | '.join(map(' '.join, forms))} ",
    )


def bring_up_to_date(db: Database) -> None:
    """Derive everyone's keys and words again, if another pipeline made them."""
    if db.meta("people_pipeline") != PIPELINE:
        rows = db.rows("SELECT id, address, name FROM people")
        db.executemany(
            f"UPDATE people SET ({_DERIVED}) = (?, ?, ?, ?, ?) WHERE id = ?",
            ((*_derived(Person(address, name)), row) for row, address, name in rows),
        )
        db.set_meta("people_pipeline", PIPELINE)
        db.announce("people", "mail")


def collect(db: Database) -> None:
    """Delete the people whom no mail names."""
    used = np.zeros(db.next_id("people"), bool)
    packed = np.frombuffer(b"".join(db.values("SELECT packed FROM recipients")), PACKED)
    used[packed >> FIELD_BITS] = True
    used[db.integers("sender", "messages")[0]] = True
    (people,) = db.integers("id", "people")
    unused = people[~used[people]]
    if len(unused):
        db.rows(f"DELETE FROM people WHERE id {IN}", among(unused))
        db.announce("people")
