"""Who "me" is."""

import numpy as np

from mailfathom.library import View
from mailfathom.mail.ids import key_of
from mailfathom.store.database import Integers

_LEAST_SHARE = 0.02  # of a Sent folder; less is someone else's mail, filed there by mistake


def my_address_keys(view: View) -> Integers:
    """Of the configured addresses, or else of those that sent mail comes from."""
    return view.catalog.until_mail_changes("me", lambda: _address_keys(view))


def _address_keys(view: View) -> Integers:
    catalog = view.catalog
    keys = [key_of(address) for address in view.config.identity.addresses]
    sent = [] if keys else [folder.id for folder in view.folders.values() if folder.role == "Sent"]
    for folder in sent:
        rows = catalog.locations.message[catalog.locations.folder == folder]
        senders = catalog.people("address_key")[catalog.messages("sender")[rows]]
        found, counts = np.unique(senders, return_counts=True)
        keys += found[counts >= _LEAST_SHARE * len(rows)].tolist()
    return np.array([key for key in keys if key != key_of("")], np.int64)
