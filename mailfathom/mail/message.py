"""What a parsed mail is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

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
        """Whether the address says that no person reads or writes there."""
        return not _ROBOT_WORDS.isdisjoint(_ADDRESS_WORD.findall(self.address.partition("@")[0]))

    def __str__(self) -> str:
        if self.name and self.address:
            return f"{self.name} <{self.address}>"
        return self.name or self.address


class Field(IntEnum):
    """The header in which a recipient stands."""

    TO = 0
    CC = 1
    BCC = 2
    REPLY_TO = 3


class Voice(IntEnum):
    """Whose words a stretch of a body holds. A forwarded mail counts as the sender's own."""

    OWN = 0
    QUOTED = 1
    SIGNATURE = 2


@dataclass(frozen=True, slots=True)
class Body:
    """Cleaned text, with what was learnt while cleaning it."""

    text: str
    spans: list[tuple[Voice, int]]  # each voice and the offset where it ends; they cover the text
    links: list[str]  # the targets of "[link 1]", "[link 2]", …
    had_hidden_text: bool = False
    is_encrypted: bool = False

    def stretches(self) -> Iterator[tuple[Voice, str]]:
        start = 0
        for voice, end in self.spans:
            yield voice, self.text[start:end]
            start = end

    def spoken_by(self, *voices: Voice) -> str:
        return "\n".join(text for voice, text in self.stretches() if voice in voices).strip()


class Attachment(NamedTuple):
    name: str
    media_type: str
    size: int


@dataclass(frozen=True, slots=True)
class Message:
    """The content of a mail, wherever it is kept."""

    stored_id: str
    copy_key: int
    internet_id: str  # the Message-ID without its brackets, or ""
    references: list[str]  # ancestors, the root first and the parent last
    subject: str
    sender: Person
    recipients: list[tuple[Field, Person]]
    sent_at: int | None
    received_at: int | None
    is_from_list: bool  # a mailing list or a newsletter
    is_automatic: bool  # written by a program
    attachments: list[Attachment]
    body: Body
