"""Recognises bulk mail that has no list headers, by how the user treats its sender."""

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Mask
from mailfathom.model.location import Flag
from mailfathom.model.message import Field, Trait
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.me import is_me
from mailfathom.query.read.groups import first_with_address, once_each

_LEAST_THREADS = 5
_MOST_REPLIES = 0.1  # A sender with a larger share of replies talks with people.


def from_unanswered_senders(snapshot: Snapshot) -> Mask:
    """Return the mail of senders who have started many threads, and never got a word back."""
    return snapshot.until_mail_changes("unanswered senders", lambda: _compute(snapshot))


def _compute(snapshot: Snapshot) -> Mask:
    messages, recipients, where = snapshot.messages, snapshot.recipients, Conditions(snapshot)
    served = where.messages_in(where.served())
    mine = served & is_me(snapshot)[messages.sender]
    if not mine.any():  # Without sent mail, everybody would seem unanswered.
        return np.zeros(len(messages), bool)
    addresses = first_with_address(snapshot)
    senders, size = addresses[messages.sender], len(addresses)
    in_touch = mine | where.messages_in(where.served() & where.flagged(Flag.ANSWERED))
    is_known = np.zeros(size, bool)
    is_known[senders[np.isin(messages.thread, messages.thread[in_touch])]] = True
    written_to = mine[recipients.message] & (recipients.field <= Field.BCC)
    is_known[addresses[recipients.person[written_to]]] = True
    # A colleague may be answered in the corridor, so the user's own domain never counts.
    domains = snapshot.people.domain_key
    is_known |= np.isin(domains, domains[messages.sender[mine]])

    _, threads = np.unique(messages.thread[served], return_inverse=True)
    thread_counts = np.bincount(once_each(threads, senders[served]), minlength=size)
    replies = np.bincount(senders[served & messages.having(Trait.REPLY)], minlength=size)
    is_bulk = ~is_known & (thread_counts >= _LEAST_THREADS)
    is_bulk &= replies <= _MOST_REPLIES * thread_counts
    return np.asarray(served & is_bulk[senders])
