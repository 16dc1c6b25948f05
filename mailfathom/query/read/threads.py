"""Builds the reply tree of a thread, and finds other threads on the same topic."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import Part
from mailfathom.inference.engine import quantise
from mailfathom.mail import subjects
from mailfathom.mail.passages import passages
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.message import Field
from mailfathom.query.filter.me import is_me
from mailfathom.query.parsing import parse_query
from mailfathom.query.rank.lexical import Postings
from mailfathom.text.words import tokens

_LEAST_RELATED = 0.3
_PEOPLE_WEIGHT = 0.2


def reply_tree(snapshot: Snapshot, rows: Integers) -> list[tuple[int, int]]:
    """Return each row with its depth, ordered so that every mail is followed by its replies."""
    own = snapshot.messages.internet_key[rows].tolist()
    parents = snapshot.messages.parent_key[rows].tolist()
    # The lists are reversed so that the first row wins when several share a Message-ID.
    row_by_key = dict(zip(own[::-1], rows.tolist()[::-1], strict=True))
    replies: dict[int | None, list[int]] = defaultdict(list)
    for row, parent in zip(rows.tolist(), parents, strict=True):
        replies[row_by_key.get(parent)].append(row)
    depths: dict[int, int] = {}
    # If references form a loop, its mails have no top, and are reached only through `rows`.
    for top in (*replies[None], *rows.tolist()):
        pending = [(top, 0)]
        while pending:
            row, depth = pending.pop()
            if row not in depths:
                depths[row] = depth
                pending += [(reply, depth + 1) for reply in reversed(replies[row])]
    return list(depths.items())


class Related(NamedTuple):
    row: int  # This is the most closely related mail in the other thread.
    score: float
    reasons: list[str]


def related_threads(
    snapshot: Snapshot, rows: Integers, selected: Mask, limit: int, use_vectors: bool
) -> list[Related]:
    """Return the threads most related to the one in `rows`, the closest first.

    The subject or the content must be similar. Shared participants only add to that score.
    """
    threads, copy_keys = snapshot.messages.thread, snapshot.messages.copy_key
    subject = _by_subject(snapshot, rows)
    content = _by_content(snapshot, rows, selected, use_vectors)
    people = _by_people(snapshot, rows)
    signals = {"subject": subject, "content": content, "people": people}
    topic = np.maximum(subject, content) * 0.6 + np.minimum(subject, content) * 0.2
    scores = topic + _PEOPLE_WEIGHT * people
    others = np.flatnonzero(
        selected & (threads != threads[rows[0]]) & (topic > 0) & (scores >= _LEAST_RELATED)
    )
    others = others[np.lexsort((-snapshot.messages.received_at[others], -scores[others]))]
    found: list[Related] = []
    seen = set(copy_keys[rows].tolist())
    for row in others.tolist():
        if len(found) == limit:
            break
        keys = {int(threads[row]), int(copy_keys[row])}
        if seen.isdisjoint(keys):
            seen |= keys
            reasons = [name for name, signal in signals.items() if signal[row] > 0.25]
            found.append(Related(row, float(scores[row]), reasons))
    return found


def _by_subject(snapshot: Snapshot, rows: Integers) -> NDArray[np.float32]:
    """Score each mail by how much of the thread's subject its own subject contains."""
    (subject,) = snapshot.messages.subjects(rows[:1]).values()
    return _shares(snapshot, re.sub(r'["-]', " ", subjects.topic(subject)[:120]), Part.SUBJECT)


def _shares(snapshot: Snapshot, text: str, part: Part = Part.ANYWHERE) -> NDArray[np.float32]:
    """Return for each mail the share of the text's terms that it contains, weighted by IDF."""
    terms = parse_query(text).terms
    shares = np.zeros(len(snapshot.messages), np.float32)
    idf = Postings(snapshot, terms).idf
    for term, weight in zip(terms, idf.tolist(), strict=True):
        shares[snapshot.words.holding(term.spellings[0], part)] += weight / idf.sum()
    return shares


def _by_content(
    snapshot: Snapshot, rows: Integers, selected: Mask, use_vectors: bool
) -> NDArray[np.float32]:
    """Score each mail by its vector or, without vectors, by the first mail's rare words."""
    vectors = snapshot.vectors if use_vectors else None
    centre = vectors.centre(rows) if vectors else None
    if vectors and centre is not None:
        cosines = vectors.similarities(quantise(centre), selected).first
        return np.clip(
            (cosines - snapshot.embedder.related) / (0.8 - snapshot.embedder.related), 0, 1
        )
    (mail,) = snapshot.messages.load(rows[:1].tolist())
    words = [word for word in dict.fromkeys(tokens(passages(mail.body)[0])) if len(word) > 4]
    return _shares(snapshot, " ".join(words[:20]))


def _by_people(snapshot: Snapshot, rows: Integers) -> NDArray[np.float32]:
    """Score each mail by the participants that it shares with the thread, apart from the user.

    A shared sender gives half the score, and a shared recipient gives the other half.
    """
    keys = snapshot.people.address_key
    senders = snapshot.messages.sender
    recipients = snapshot.recipients
    in_thread = recipients.of_messages(rows)
    addressed = in_thread[recipients.field[in_thread] <= Field.CC]
    taking_part = np.concatenate([senders[rows], recipients.person[addressed]])
    known = np.isin(keys, keys[taking_part]) & ~is_me(snapshot)
    received = snapshot.messages.mask(
        recipients.message[recipients.naming(known, Field.TO, Field.CC)]
    )
    return np.asarray(known[senders] * 0.5 + received * 0.5, np.float32)
