"""Reads the people of a snapshot. An address has a row for each name that it goes by."""

from collections.abc import Iterable

import numpy as np

from mailfathom.index.columns import Column, Table
from mailfathom.index.database import IN, among
from mailfathom.model import addresses
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.ids import key_of
from mailfathom.model.message import Person
from mailfathom.text.words import Phrase


def key_of_address(address: str) -> int:
    return key_of(addresses.canonical(address))


class People(Table):
    name = "people"

    address_key = Column()
    mailbox_key = Column()  # It is the key of the address without its +tag.
    domain_key = Column()
    is_robot = Column()

    def with_address(self, address: str) -> Mask:
        return np.asarray(self.address_key == key_of_address(address))

    def reaching(self, owners: list[str]) -> Mask:
        """Return a mask over the people who have one of these addresses, or add a +tag to one."""
        untagged = [
            key_of(addresses.mailbox_of(owner)) for owner in owners if not addresses.has_tag(owner)
        ]
        is_owner = np.isin(self.address_key, list(map(key_of_address, owners)))
        return is_owner | np.isin(self.mailbox_key, untagged)

    def called(self, phrase: Phrase) -> Integers:
        """Return the people whose name or address has these words in a row."""
        return self.db.integers("id", "people WHERE instr(words, ?)", f" {' '.join(phrase)} ")[0]

    def words(self) -> list[tuple[int, str]]:
        """Return for each person the folded words of their name and address, between spaces."""
        return self.db.rows("SELECT id, words FROM people")

    def load(self, rows: Iterable[int]) -> dict[int, Person]:
        found = self.db.rows(f"SELECT id, address, name FROM people WHERE id {IN}", among(rows))
        return {row: Person(address, name) for row, address, name in found}
