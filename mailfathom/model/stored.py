"""Accounts, folders, mail and attachments as the index gives them back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mailfathom.model.location import Location
from mailfathom.model.message import Attachment, Body, Person


class StoredAttachment(NamedTuple):
    id: int
    message: int
    position: int
    name: str
    media_type: str
    size: int
    is_inline: bool


class StoredAccount(NamedTuple):
    synced_at: int | None = None
    problem: str | None = None
    complete_since: int | None = None
    notices: Sequence[str] = ()
    matched_exclusions: Sequence[str] = ()


class StoredFolder(NamedTuple):
    id: int
    account: str
    path: str
    role: str
    synced_at: int | None
    is_stale: bool


class Failure(NamedTuple):
    account: str
    name: str
    problem: str


@dataclass
class StoredMail:
    row: int
    stored_id: str
    thread: int
    internet_id: str
    subject: str
    received_at: int
    sent_at: int | None
    sender: Person
    first_to: list[Person]
    to_count: int
    via: str  # The address in From, if a list has put it in the place of the sender's.
    parts: bytes  # These digests of the mail's parts show which of its copies is the most complete.
    variant_of: str | None
    load_body: Callable[[], Body]
    attachments: list[Attachment] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)

    @cached_property
    def body(self) -> Body:
        return self.load_body()

    @property
    def picture_count(self) -> int:
        """Return the number of inline pictures."""
        return sum(file.is_picture_in_text for file in self.attachments)

    @property
    def attachment_names(self) -> list[str]:
        """Return the names by position, without the inline pictures that follow the last file."""
        last = max((i for i, file in enumerate(self.attachments) if not file.is_inline), default=-1)
        return [file.name for file in self.attachments[: last + 1]]
