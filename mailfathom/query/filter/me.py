"""Who "me" is."""

from collections import Counter

import numpy as np

from mailfathom.index.database import Mask
from mailfathom.index.writing.people import address_key
from mailfathom.model.addresses import has_tag, mailbox_of
from mailfathom.model.ids import key_of
from mailfathom.model.message import Person
from mailfathom.workspace import View

_LEAST_SHARE = 0.02  # of a Sent folder; less is someone else's mail, filed there by mistake


def my_identities(view: View, account: str | None = None) -> list[Person]:
    """The addresses that I use, in one account or in any: the most used first, with my name."""
    return view.catalog.until_mail_changes(("me", account), lambda: _identities(view, account))


def is_me(view: View) -> Mask:
    """Return a mask over people."""
    return people_reached(view, [person.address for person in my_identities(view)])


def people_reached(view: View, owners: list[str]) -> Mask:
    """Return a mask over people: these addresses, and those that add a +tag to them."""
    untagged = [key_of(mailbox_of(owner)) for owner in owners if not has_tag(owner)]
    is_owner = np.isin(view.catalog.people("address_key"), list(map(address_key, owners)))
    return is_owner | np.isin(view.catalog.people("mailbox_key"), untagged)


def _identities(view: View, account: str | None) -> list[Person]:
    catalog, config = view.catalog, view.config
    uses: Counter[Person] = Counter()
    for folder in view.folders.values():
        if folder.role == "Sent" and account in (None, folder.account):
            rows = catalog.locations.message[catalog.locations.folder == folder.id]
            senders, counts = np.unique(catalog.messages("sender")[rows], return_counts=True)
            people = view.reader.people(senders[counts >= _LEAST_SHARE * len(rows)])
            uses.update(
                {
                    people[s]: n
                    for s, n in zip(senders.tolist(), counts.tolist(), strict=True)
                    if s in people
                }
            )
    names = {person.address: person.name for person, _ in reversed(uses.most_common())}
    logins = [a.user.lower() for name, a in config.accounts.items() if account in (None, name)]
    learnt = [person.address for person, _ in uses.most_common()] + logins
    if configured := config.identity.addresses:
        learnt = (
            [address for address in learnt if address in configured]
            if account
            else list(configured)
        )
    return [
        Person(address, names.get(address, ""))
        for address in dict.fromkeys(learnt)
        if "@" in address
    ]
