"""Who "me" is."""

from collections import Counter

import numpy as np

from mailfathom.backends.registry import backend_for
from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Mask
from mailfathom.model.message import Person

_LEAST_SHARE = 0.02  # A sender of less of a Sent folder is someone else, filed there by mistake.


def my_identities(snapshot: Snapshot, account: str | None = None) -> list[Person]:
    """Return the addresses that I use in one account or in any, the most used first."""
    return snapshot.until_mail_changes(("me", account), lambda: _identities(snapshot, account))


def is_me(snapshot: Snapshot) -> Mask:
    """Return a mask over people."""
    return snapshot.people.reaching([person.address for person in my_identities(snapshot)])


def _identities(snapshot: Snapshot, account: str | None) -> list[Person]:
    config = snapshot.config
    senders = [person for person, _ in _senders_of_sent_mail(snapshot, account).most_common()]
    names = {person.address: person.name for person in reversed(senders)}
    logins = [
        backend_for(settings).login_of(settings).lower()
        for name, settings in config.accounts.items()
        if account in (None, name)
    ]
    addresses = [person.address for person in senders] + logins
    if configured := config.identity.addresses:
        addresses = [a for a in addresses if a in configured] if account else list(configured)
    return [Person(a, names.get(a, "")) for a in dict.fromkeys(addresses) if "@" in a]


def _senders_of_sent_mail(snapshot: Snapshot, account: str | None) -> Counter[Person]:
    uses: Counter[Person] = Counter()
    for folder in snapshot.folders.values():
        if folder.role == "Sent" and account in (None, folder.account):
            rows = snapshot.locations.message[snapshot.locations.folder == folder.id]
            senders, counts = np.unique(snapshot.messages.sender[rows], return_counts=True)
            is_frequent = counts >= _LEAST_SHARE * len(rows)
            people = snapshot.people.load(senders[is_frequent])
            for sender, count in zip(senders[is_frequent], counts[is_frequent], strict=True):
                uses[people[sender]] += int(count)
    return uses
