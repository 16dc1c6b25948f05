"""What a parsed mail is."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate
from typing import ClassVar, NamedTuple

from mailfathom.model.event import Event

_ADDRESS_WORD = re.compile(r"(?:no|do.?not).?reply|[a-z]+")
_ROBOT_WORDS = frozenset(
    "noreply no-reply no_reply no.reply donotreply do-not-reply do_not_reply do.not.reply"
    " notification"
    " notifications notify alert alerts bounce bounces daemon postmaster newsletter"
    " newsletters news"
    " announce announcement announcements automated receipt receipts mailer digest marketing"
    " updates"
    " unsubscribe billing order orders invoice invoices feed feeds rss rssfeeds booking bookings"
    " tickets shipping tracking".split()
)


class Person(NamedTuple):
    address: str  # in lower case
    name: str

    @property
    def is_robot(self) -> bool:
        """Tell whether the address looks automated, as noreply@ and billing@ do."""
        return not _ROBOT_WORDS.isdisjoint(_ADDRESS_WORD.findall(self.address.partition("@")[0]))

    def __str__(self) -> str:
        if self.name and self.address:
            return f"{self.name} <{self.address}>"
        return self.name or self.address


class Field(IntEnum):
    """The header that names a person other than the sender."""

    TO = 0
    CC = 1
    BCC = 2
    REPLY_TO = 3
    DELIVERED_TO = 4  # Delivered-To or X-Original-To
    LIST = 5  # List-Id
    VIA = 6  # From, where a list has put itself in the author's place


class Trait(IntEnum):
    """Bit flags for the facts about a mail that queries need without loading it."""

    HAS_ATTACHMENTS = 1
    REPLY = 2
    LIST = 4
    AUTOMATIC = 8
    FORWARD = 16
    DISCUSSION = 32


class Voice(IntEnum):
    """Whose words a stretch of a body holds. A forwarded mail counts as the sender's own."""

    OWN = 0
    QUOTED = 1
    SIGNATURE = 2
    BOILERPLATE = 3  # A server added it: a list's footer, a warning banner or a legal notice.


@dataclass(frozen=True, slots=True)
class Body:
    """Cleaned text, with what was learnt while cleaning it."""

    text: str
    spans: list[tuple[Voice, int]]  # Each is a voice and its end offset. They cover the whole text.
    links: list[str]  # These are the targets of "[link 1]", "[link 2]" and so on.
    had_hidden_text: bool = False
    is_encrypted: bool = False
    names_its_parent: bool = False  # Whether the headers say which mail it answers.

    def stretches(self) -> Iterator[tuple[Voice, str]]:
        """Yield the voice and the text of each span, in order."""
        start = 0
        for voice, end in self.spans:
            yield voice, self.text[start:end]
            start = end

    def spoken_by(self, *voices: Voice) -> str:
        """Return only the text that has one of these voices."""
        return "\n".join(text for voice, text in self.stretches() if voice in voices).strip()

    def without_boilerplate(self) -> "Body":
        """Return the body without the text that servers added to it."""
        if all(voice != Voice.BOILERPLATE for voice, _ in self.spans):
            return self
        kept = [(voice, text) for voice, text in self.stretches() if voice != Voice.BOILERPLATE]
        return self.made_of(kept)

    def with_voice(self, voice: Voice, ranges: Iterable[tuple[int, int]]) -> "Body":
        """Return the body with these ranges of its text, which may overlap, marked as `voice`."""
        spans, position = [], 0
        remaining = deque(self.spans)
        for start, end in sorted(ranges):
            start, end = max(start, position), min(end, len(self.text))
            if start >= end:
                continue
            while remaining[0][1] <= start:
                spans.append(remaining.popleft())
            spans += [(remaining[0][0], start), (voice, end)]
            position = end
        return replace(self, spans=merged_spans(self.text, [*spans, *remaining]))

    def made_of(self, stretches: Sequence[tuple[Voice, str]]) -> "Body":
        """Return the body with these stretches as its text."""
        text = "".join(text for _, text in stretches)
        ends = accumulate(len(text) for _, text in stretches)
        spans = [(voice, end) for (voice, _), end in zip(stretches, ends, strict=True)]
        return replace(self, text=text, spans=merged_spans(text, spans))


def merged_spans(text: str, spans: list[tuple[Voice, int]]) -> list[tuple[Voice, int]]:
    """Merge each blank span into a neighbour, and join neighbours that have the same voice."""
    merged: list[tuple[Voice, int]] = []
    position = 0
    for voice, end in spans:
        end = min(end, len(text))
        if end <= position or text[position:end].isspace():
            continue
        if merged and merged[-1][0] == voice:
            merged.pop()
        merged.append((voice, end))
        position = end
    if merged:
        merged[-1] = merged[-1][0], len(text)
    return merged


class Attachment(NamedTuple):
    name: str
    media_type: str
    size: int
    is_inline: bool = False  # It is a picture in the text, or the signed wrapper of the text.

    @property
    def is_picture_in_text(self) -> bool:
        return self.is_inline and self.media_type.startswith("image/")


@dataclass(frozen=True, slots=True)
class Identity:
    """What tells one mail from another. mail/identity.py computes it."""

    PART_BYTES: ClassVar[int] = 8

    stored_id: str
    variant_id: str  # It serves in place of `stored_id` where a different mail already has that.
    parts: bytes  # The digests of the parts that `stored_id` does not cover, one after another.
    copy_key: int


def split_digests(parts: bytes) -> set[bytes]:
    size = Identity.PART_BYTES
    return {parts[start : start + size] for start in range(0, len(parts), size)}


@dataclass(frozen=True, slots=True)
class Message:
    """The content of a mail, wherever it is kept."""

    identity: Identity
    internet_id: str  # the Message-ID without its brackets, or ""
    references: list[str]  # These are the ancestors' Message-IDs, from the root to the parent.
    gmail_thread: str  # The X-GM-THRID that Google Takeout writes, or "".
    subject: str
    sender: Person
    recipients: list[tuple[Field, Person]]
    sent_at: int | None
    received_at: int | None
    is_from_list: bool  # a mailing list or a newsletter
    is_discussion: bool  # It came through a list that its readers can write to.
    is_automatic: bool  # written by a program
    attachments: list[Attachment]
    body: Body
    events: list[Event]
    unsubscribe: str  # This is the address in List-Unsubscribe, or "".
