"""Finds the threads in which the user owes a reply ("owed") or expects one ("waiting")."""

import math
import time
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mailfathom.index.snapshot import Snapshot
from mailfathom.model import message
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.errors import Refused
from mailfathom.model.location import Flag
from mailfathom.model.message import Trait
from mailfathom.model.request import request
from mailfathom.model.wording import counted
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.dates import ago
from mailfathom.query.filter.expression import parse_filter, terms_in
from mailfathom.query.filter.me import is_me
from mailfathom.query.filter.selection import Selection
from mailfathom.query.filter.terms import DATE_TERMS
from mailfathom.query.read.bulk import from_unanswered_senders
from mailfathom.query.read.cursors import Paged

DEFAULT_DAYS = 30
_MOST_RECIPIENTS = 25  # A mail to more people than this is an announcement, and needs no reply.


@request
class PendingRequest(Paged):
    direction: Literal["owed", "waiting"] = "owed"
    older_than: Annotated[str, Field(description="Such as 3d, 2w, 1m")] = ""


def pending(
    snapshot: Snapshot, selection: Selection, request: PendingRequest
) -> tuple[Integers, list[str]]:
    """Return the row of the last mail in each pending thread, and notices for the caller."""
    exchange = _Exchange(snapshot)
    notices = []
    if not exchange.mine.any():
        notices.append(
            "No sent mail is indexed, so replies cannot be seen, and mail may be listed that was"
            " answered."
        )
    if not exchange.me.any():
        notices.append("Your addresses are unknown. Set identity.addresses in the config.")
    is_owed = request.direction == "owed"
    rows = snapshot.until_mail_changes(("pending", is_owed), lambda: exchange.unanswered(is_owed))
    selected = snapshot.messages.mask(
        snapshot.locations.message[selection.locations & ~exchange.trash]
    )
    rows = rows[selected[rows]]
    received = snapshot.messages.received_at[rows]
    start, end = _window(request)
    older = int(((received < start) & (received > 0)).sum())
    if older:
        since = time.strftime("%Y-%m-%d", time.localtime(start))
        threads = counted(older, "more thread is", "more threads are")
        notices.append(f"{threads} from before {since}; set receivedOnOrAfter, or filter by date.")
    rows = rows[(received >= start) & (received <= end)]
    is_bulk = from_unanswered_senders(snapshot)[rows]
    if is_owed and is_bulk.any():
        notices.append(
            f"Left out: {counted(int(is_bulk.sum()), 'thread')} of senders who write often and have"
            " never been answered. count_emails by list names those senders."
        )
        rows = rows[~is_bulk]
    return rows, notices


def _window(request: PendingRequest) -> tuple[float, float]:
    """Return the start and the end of the period to list.

    Unless the request has dates of its own, it starts 30 days ago. If `olderThan` would leave
    almost none of those days, it covers the 30 days before that age instead.
    """
    now, end = time.time(), math.inf
    if request.older_than:
        if not (moment := ago(request.older_than)):
            raise Refused("Invalid argument 'olderThan': write an age such as 12h, 3d, 2w or 1m.")
        end = moment.timestamp()
    if request.received_on_or_after or request.received_before or _has_date_term(request.filter):
        return 0, end
    is_beyond = end < now - (DEFAULT_DAYS - 2) * 86_400
    return (end if is_beyond else now) - DEFAULT_DAYS * 86_400, end


def _has_date_term(text: str) -> bool:
    terms = terms_in(parse_filter(text)) if text.strip() else ()
    return any(term.name in DATE_TERMS for term in terms)


class _Exchange:
    """Works out who wrote to whom. It looks at all mail, since a reply may be in any folder."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        where = Conditions(snapshot)

        def messages(locations: Mask) -> Mask:
            return where.messages_in(locations & where.served())

        self.me = is_me(snapshot)
        self.trash = where.with_role("Trash")
        unsent = where.flagged(Flag.DRAFT) | where.with_role("Drafts", "Outbox")
        real = (messages(~unsent) & ~messages(unsent)) | messages(where.with_role("Sent") & ~unsent)
        from_me = self.me[snapshot.messages.sender]
        self._answered = messages(where.flagged(Flag.ANSWERED))
        self.mine = real & from_me
        self._theirs = real & ~from_me & messages(~where.junk())

    def unanswered(self, is_owed: bool) -> Integers:
        """Return the rows of the mails that ask for a reply and have not had one."""
        snapshot, recipients = self._snapshot, self._snapshot.recipients
        traits = snapshot.messages.traits
        addressed, to_me = recipients.field <= message.Field.CC, self.me[recipients.person]
        personal = traits & (Trait.LIST | Trait.AUTOMATIC) == 0
        if is_owed:
            asking = self._theirs & personal
            answering = self.mine & (traits & Trait.FORWARD == 0)
            recipient_counts = np.bincount(
                recipients.message[addressed], minlength=len(snapshot.messages)
            )
            asking &= recipient_counts <= _MOST_RECIPIENTS
            if self.me.any():
                asking &= snapshot.messages.mask(recipients.message[addressed & to_me])
            asking |= self._asking_me_on_a_list()
        else:
            to_person = addressed & ~to_me & (snapshot.people.is_robot == 0)[recipients.person]
            asking = self.mine & personal & snapshot.messages.mask(recipients.message[to_person])
            answering = self._theirs & (traits & Trait.AUTOMATIC == 0)
        rows = self._last_in_thread(np.flatnonzero(asking | answering))
        rows = rows[asking[rows] & ~self._answered[rows]]
        _, first_copies = np.unique(snapshot.messages.copy_key[rows], return_index=True)
        rows = rows[first_copies]
        return np.compress(~self._answered_by_subject(rows, answering, is_owed), rows)

    def _asking_me_on_a_list(self) -> Mask:
        """Return a mask of the list mail that has the user in To, or answers their mail.

        Cc does not count, because replying to all keeps adding people to it.
        """
        snapshot, recipients = self._snapshot, self._snapshot.recipients
        traits = snapshot.messages.traits
        in_to = (recipients.field == message.Field.TO) & self.me[recipients.person]
        is_to_me = snapshot.messages.mask(recipients.message[in_to])
        answers_mine = np.isin(
            snapshot.messages.parent_key, snapshot.messages.internet_key[self.mine]
        )
        # A newsletter names the user too, but it is no reply and cannot be answered on its list.
        is_conversation = traits & (Trait.DISCUSSION | Trait.REPLY) != 0
        by_person = (traits & Trait.LIST != 0) & (traits & Trait.AUTOMATIC == 0)
        return np.asarray(self._theirs & by_person & is_conversation & (is_to_me | answers_mine))

    def _last_in_thread(self, rows: Integers) -> Integers:
        rows = rows[np.argsort(-self._snapshot.messages.received_at[rows], kind="stable")]
        return rows[np.unique(self._snapshot.messages.thread[rows], return_index=True)[1]]

    def _answered_by_subject(self, rows: Integers, answering: Mask, is_owed: bool) -> Mask:
        """Tell for each row whether a reply that lacks References has answered it.

        A later "Re:" with the same subject and between the same people counts as the answer.
        """
        snapshot = self._snapshot
        loose = (
            answering
            & (snapshot.messages.parent_key == 0)
            & (snapshot.messages.traits & Trait.REPLY != 0)
        )
        answers, answer_keys = self._conversations(loose, by_sender=not is_owed)
        askers, asked_keys = self._conversations(snapshot.messages.mask(rows), by_sender=is_owed)
        received = snapshot.messages.received_at
        if not len(answers):
            return np.zeros(len(rows), bool)
        # Sorted by key and then by time, the last answer with a key is the latest one.
        order = np.lexsort((received[answers], answer_keys))
        latest = order[np.searchsorted(answer_keys[order], asked_keys, side="right") - 1]
        is_answered = (answer_keys[latest] == asked_keys) & (
            received[answers[latest]] >= received[askers]
        )
        return np.isin(rows, askers[is_answered])

    def _conversations(self, messages: Mask, by_sender: bool) -> tuple[Integers, Integers]:
        """Return rows, each with a key that combines its subject and its sender or a recipient."""
        snapshot, recipients = self._snapshot, self._snapshot.recipients
        if by_sender:
            rows = np.flatnonzero(messages)
            people = snapshot.messages.sender[rows]
        else:
            chosen = messages[recipients.message]
            rows = recipients.message[chosen].astype(np.int64)
            people = recipients.person[chosen].astype(np.int64)
        return rows, snapshot.messages.topic_key[rows] ^ snapshot.people.address_key[people]
