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
        """Score how well each person matches a word: whole, as a prefix, inside, or with typos."""
        if len(word) < 4:
            max_typos = 0
        elif len(word) < 8:
            max_typos = 1
        else:
            max_typos = 2
        near = process.extract(
            word, self._words, scorer=OSA.distance, score_cutoff=max_typos, limit=None
        )
        fits = {other: 1 if not distance else 0.7 - 0.1 * distance for other, distance, _ in near}
        for other in self._words:
            if word in other and other != word and (len(word) > 2 or other.startswith(word)):
                fits[other] = 0.9 if other.startswith(word) else 0.7
        fit = np.zeros(self._size, np.float32)
        # The best matches are written last, so that each person keeps their highest score.
        for other in sorted(fits, key=fits.__getitem__):
            fit[self._people[other]] = fits[other]
        return fit


def correspondents_called(
    snapshot: Snapshot, selection: Selection, request: PeopleRequest
) -> tuple[list[Contact], int]:
    """Return the best matching contacts, and how many match in all.

    Among equally good matches, those with the most mail under that name come first.
    """
    words = tokens(request.name)[:12]
    if not words:
        raise Refused("Invalid argument 'name': it holds no letters or digits.")
    directory = snapshot.until_mail_changes("directory", lambda: _Directory(snapshot))
    fits = np.array([directory.fit(word) for word in words])
    addresses = first_with_address(snapshot)
    fit = np.zeros(len(addresses), np.float32)
    fit_of_name = (fits.mean(axis=0) * fits.all(axis=0)).astype(np.float32)
    np.maximum.at(fit, addresses, fit_of_name)
    fitting = (fit > 0)[addresses]

    recipients, received_at = snapshot.recipients, snapshot.messages.received_at
    # `from_rows` indexes the messages, and `to_rows` the table of recipients.
    from_rows = np.flatnonzero(selection.messages & fitting[snapshot.messages.sender])
    to_rows = np.flatnonzero(fitting[recipients.person])
    is_addressed = recipients.field[to_rows] <= message.Field.BCC
    to_rows = to_rows[selection.messages[recipients.message[to_rows]] & is_addressed]
    senders = snapshot.messages.sender[from_rows]
    addressees = recipients.person[to_rows]
    people = np.concatenate([senders, addressees])
    mails = np.concatenate([from_rows, recipients.message[to_rows]])
    sent = np.bincount(addresses[senders], minlength=len(fit))
    got = np.bincount(
        once_each(recipients.message[to_rows], addresses[addressees]), minlength=len(fit)
    )
    last = np.zeros(len(fit), np.int64)
    np.maximum.at(last, addresses[people], received_at[mails])

    found = np.flatnonzero(sent + got)
    uses = np.bincount(people, minlength=len(fit))
    # A list's address is now and then called "Mark via Users", which does not make it Mark.
    as_named = np.bincount(addresses, uses * (fit_of_name == fit[addresses]), len(fit))
    best = found[np.lexsort((-as_named[found], -fit[found].round(2)))][: request.limit]
    contacts = []
    for i in best.tolist():
        variants = np.flatnonzero((addresses == i) & (uses > 0))
        address, names = _named(snapshot, variants, uses)
        contacts.append(Contact(address, names, int(sent[i]), int(got[i]), int(last[i])))
    return contacts, len(found)


def _named(snapshot: Snapshot, variants: Integers, uses: Integers) -> tuple[str, list[str]]:
    """Return the address that the variants share, and the names that it most often goes by."""
    usual = variants[np.argsort(-uses[variants], kind="stable")][:4].tolist()
    loaded = snapshot.people.load(usual)
    people = [loaded[person] for person in usual]
    return people[0].address, [person.name for person in people if person.name][:3]
