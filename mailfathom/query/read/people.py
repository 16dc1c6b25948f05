"""Finds correspondents by a part of a name or an address, even a misspelt one."""

from collections import defaultdict
from dataclasses import field
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from rapidfuzz import process
from rapidfuzz.distance import OSA

from mailfathom.index.snapshot import Snapshot
from mailfathom.model import message
from mailfathom.model.arrays import Integers
from mailfathom.model.errors import Refused
from mailfathom.model.request import request
from mailfathom.query.filter.filters import Scoped
from mailfathom.query.filter.selection import Selection
from mailfathom.query.read.groups import first_with_address, once_each
from mailfathom.text.words import tokens


@request
class PeopleRequest(Scoped):
    name: Annotated[
        str,
        Field(
            min_length=1,
            max_length=200,
            description="Part of a name, address or domain; may be misspelt",
        ),
    ] = field(kw_only=False)
    limit: Annotated[int, Field(ge=1, le=100, serialization_alias="resultLimit")] = 10


class Contact(NamedTuple):
    address: str
    names: list[str]
    sent: int  # mails from them
    received: int  # mails to them
    last_contact: int


class _Directory:
    """The words in people's names and addresses."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._size = len(snapshot.people)
        self._people: dict[str, list[int]] = defaultdict(list)
        for person, words in snapshot.people.words():
            for word in words.split():
                self._people[word].append(person)
        self._words = list(self._people)

    def fit(self, word: str) -> NDArray[np.float32]:
        """How well each person has a word: whole, as a start, inside, or with a slip or two."""
        slips = 0 if len(word) < 4 else 1 if len(word) < 8 else 2
        near = process.extract(
            word, self._words, scorer=OSA.distance, score_cutoff=slips, limit=None
        )
        fits = {other: 1 if not distance else 0.7 - 0.1 * distance for other, distance, _ in near}
        for other in self._words:
            if word in other and other != word and (len(word) > 2 or other.startswith(word)):
                fits[other] = 0.9 if other.startswith(word) else 0.7
        fit = np.zeros(self._size, np.float32)
        for other in sorted(fits, key=fits.__getitem__):
            fit[self._people[other]] = fits[other]
        return fit


def correspondents_called(
    snapshot: Snapshot, selection: Selection, request: PeopleRequest
) -> tuple[list[Contact], int]:
    """The best fitting and most written with, and how many fit at all."""
    if not (words := tokens(request.name)[:12]):
        raise Refused("Invalid argument 'name': it holds no letters or digits.")
    directory = snapshot.until_mail_changes("directory", lambda: _Directory(snapshot))
    fits = np.array([directory.fit(word) for word in words])
    addresses = first_with_address(snapshot)
    fit = np.zeros(len(addresses), np.float32)
    np.maximum.at(fit, addresses, fits.mean(axis=0) * fits.all(axis=0))
    fitting = (fit > 0)[addresses]

    recipients, received_at = snapshot.recipients, snapshot.messages.received_at
    by = np.flatnonzero(selection.messages & fitting[snapshot.messages.sender])
    to = np.flatnonzero(fitting[recipients.person])
    to = to[
        selection.messages[recipients.message[to]] & (recipients.field[to] <= message.Field.BCC)
    ]
    people = np.concatenate([snapshot.messages.sender[by], recipients.person[to]])
    sent = np.bincount(addresses[people[: len(by)]], minlength=len(fit))
    got = np.bincount(
        once_each(recipients.message[to], addresses[people[len(by) :]]), minlength=len(fit)
    )
    last = np.zeros(len(fit), np.int64)
    np.maximum.at(
        last, addresses[people], received_at[np.concatenate([by, recipients.message[to]])]
    )

    found = np.flatnonzero(sent + got)
    best = found[np.lexsort((-(sent + got)[found], -fit[found].round(2)))][: request.limit]
    uses = np.bincount(people, minlength=len(fit))
    return [
        Contact(
            *_named(snapshot, np.flatnonzero((addresses == i) & (uses > 0)), uses),
            int(sent[i]),
            int(got[i]),
            int(last[i]),
        )
        for i in best.tolist()
    ], len(found)


def _named(snapshot: Snapshot, variants: Integers, uses: Integers) -> tuple[str, list[str]]:
    """An address, and the names that it most often goes by."""
    usual = variants[np.argsort(-uses[variants], kind="stable")][:4].tolist()
    people = list(map(snapshot.people.load(usual).__getitem__, usual))
    return people[0].address, [person.name for person in people if person.name][:3]
