"""Learns a mailbox's footers, banners and signatures, in any language, from their repetition."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mailfathom.index.database import IN, Database, among
from mailfathom.index.records import EDGE_KEY, unpack_body
from mailfathom.mail.boilerplate import edges
from mailfathom.model.arrays import Integers, distinct
from mailfathom.model.message import Body, Trait, Voice

_LEAST_TOPICS = 5
_LEAST_TOPICS_OF_SIGNATURE = 3
_LEAST_SENDERS = 3
_LEAST_SHARE = 0.5
_SHORTEST_NOTICE_CHARACTERS = 300
_MOST_UNSEEN = 200  # After so many new mails, even a large mailbox is looked at again.


class _Mails(NamedTuple):
    """Columns with an item for each mail, or for each occurrence of a block."""

    sender: Integers
    topic: Integers
    traits: Integers
    # This number packs the sender, whether it is list mail, and the time, and sorts in that order.
    sort_key: Integers

    def take(self, positions: Integers) -> "_Mails":
        return _Mails(*(column[positions] for column in self))


def learn(db: Database) -> None:
    """Go over all mail again, if enough of it is new."""
    newest, looked_at = db.next_id("messages"), db.meta("boilerplate_until") or 0
    if newest - looked_at <= min(newest // 100, _MOST_UNSEEN) and looked_at:
        return
    with db.reading():
        mails, keys, owners = _read_occurrences(db)
    learnt = list(_repeated_blocks(mails, keys, owners))
    with db.writing():
        db.rows("DELETE FROM boilerplate")
        db.executemany("INSERT INTO boilerplate VALUES (?, ?)", learnt)
        db.set_meta("boilerplate_until", newest)


def _read_occurrences(db: Database) -> tuple[_Mails, Integers, Integers]:
    """Return the mails, all their blocks' keys, and for each key the position of its mail."""
    # Forwards are left out, since the text that they repeat is the forwarded mail.
    source = f"messages NOT INDEXED WHERE traits & {Trait.FORWARD:d} = 0"
    senders, topics, traits, times, lengths = db.integers(
        "sender, topic_key, traits, received_at, length(edge_keys)", source
    )
    keys = np.frombuffer(b"".join(db.values(f"SELECT edge_keys FROM {source}")), EDGE_KEY)
    people, addresses = db.integers("id, address_key", "people NOT INDEXED")
    # An address counts as one sender, whatever names it goes by.
    _, address_numbers = np.unique(addresses, return_inverse=True)
    senders = address_numbers[np.searchsorted(people, senders)]
    is_list = traits & Trait.LIST != 0
    mails = _Mails(senders, topics, traits, (senders * 2 + is_list) << 32 | times)
    return mails, keys, np.repeat(np.arange(len(senders)), lengths // keys.itemsize)


def _repeated_blocks(mails: _Mails, keys: Integers, owners: Integers) -> Iterator[tuple[int, int]]:
    """Yield the key and the voice of each block that is a signature or boilerplate."""
    order = np.argsort(keys)
    keys, owners = keys[order], owners[order]
    blocks, firsts, counts = np.unique(
        keys & ~edges.FOLLOWS_REAL_TEXT, return_index=True, return_counts=True
    )
    timeline = np.sort(mails.sort_key)
    for i in np.flatnonzero(counts >= _LEAST_TOPICS_OF_SIGNATURE).tolist():
        key, occurrences = int(blocks[i]), slice(firsts[i], firsts[i] + counts[i])
        seen = mails.take(owners[occurrences])
        if _is_signature(key, seen, keys[occurrences]):
            yield key, int(Voice.SIGNATURE)
        elif _is_boilerplate(key, seen, timeline):
            yield key, int(Voice.BOILERPLATE)


def _is_boilerplate(key: int, seen: _Mails, timeline: Integers) -> bool:
    if _count_distinct(seen.topic) < _LEAST_TOPICS:
        return False
    is_footer = key & edges.IS_TAIL and key & edges.IS_RULED
    if is_footer or _count_distinct(seen.sender) >= _LEAST_SENDERS:
        return _share(seen, timeline) >= _LEAST_SHARE
    # What one sender repeats may be the whole point of their mail, unless a list adds it to all.
    return bool((seen.traits & Trait.DISCUSSION).all()) and _share(seen, timeline) == 1


def _share(seen: _Mails, timeline: Integers) -> float:
    """Return the share of these senders' mail that has a block, from its first use to its last.

    A server adds its text to every mail. An error message that several people have pasted is in
    few of theirs.
    """
    senders = distinct(seen.sort_key >> 32) << 32
    times = seen.sort_key & 0xFFFFFFFF
    starts = np.searchsorted(timeline, senders | times.min())
    ends = np.searchsorted(timeline, senders | times.max(), side="right")
    return len(times) / int((ends - starts).sum())


def _is_signature(key: int, seen: _Mails, keys: Integers) -> bool:
    """Tell whether a block stands under one person's replies on different subjects."""
    # A sentence or two may be a stock answer. Much more than that is a legal notice.
    is_stock_answer = key & edges.IS_PROSE and edges.length_of(key) < _SHORTEST_NOTICE_CHARACTERS
    if not key & edges.IS_TAIL or is_stock_answer:
        return False
    is_answer = (seen.traits & Trait.REPLY != 0) & (keys & edges.FOLLOWS_REAL_TEXT != 0)
    senders, topics = seen.sender[is_answer].tolist(), seen.topic[is_answer].tolist()
    conversations = set(zip(senders, topics, strict=True))
    return len(conversations) >= _LEAST_TOPICS_OF_SIGNATURE * max(len(set(senders)), 1)


def _count_distinct(values: Integers) -> int:
    return len(set(values.tolist()))


class LearntBlocks:
    """What has been learnt about the blocks of a few mails."""

    def __init__(self, db: Database, edge_keys: Iterable[bytes]) -> None:
        keys = _comparable(b"".join(edge_keys))
        rows = db.rows(f"SELECT key, voice FROM boilerplate WHERE key {IN}", among(keys))
        self._voices = {key: Voice(voice) for key, voice in rows}

    def body(self, packed: bytes, edge_keys: bytes) -> Body:
        """Return a stored body with its learnt blocks marked."""
        body = unpack_body(packed)
        if self._voices and not self._voices.keys().isdisjoint(_comparable(edge_keys)):
            return edges.with_learnt(body, self._voices)
        return body


def _comparable(edge_keys: bytes) -> list[int]:
    """Return the keys without the bit that describes the mail and not the block."""
    return [key & ~edges.FOLLOWS_REAL_TEXT for key in np.frombuffer(edge_keys, EDGE_KEY).tolist()]
