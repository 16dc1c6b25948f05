"""A mail that is to be saved for the user to review."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mailfathom.model.message import Person


class File(NamedTuple):
    name: str
    media_type: str
    content: bytes
    charset: str = ""


@dataclass
class Draft:
    sender: Person
    to: list[Person] = field(default_factory=list)
    cc: list[Person] = field(default_factory=list)
    bcc: list[Person] = field(default_factory=list)
    subject: str = ""
    body: str = ""
    references: list[str] = field(default_factory=list)  # The direct parent comes last.
    files: list[File] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # They say how the arguments were understood.

    @property
    def people(self) -> dict[str, list[Person]]:
        """Return the people whom each header names."""
        return {"From": [self.sender], "To": self.to, "Cc": self.cc, "Bcc": self.bcc}


class ComposedDraft(NamedTuple):
    draft: Draft
    raw: bytes  # This is the whole message, with CRLF line ends.
    message_id: str
    opens_window: bool  # The user wants to see it, where a mail program can be told to show it.


class DraftPlace(NamedTuple):
    """Where a backend has saved a draft."""

    folder: str
    key: str  # With this, the same backend finds the draft again.
    notices: list[str]


class DraftRecord(NamedTuple):
    """A draft that MailFathom saved. Only such a draft may be replaced."""

    id: str
    account: str
    key: str
    message_id: str
    digest: str  # It tells whether the draft has been edited since.
    request: str  # These are the arguments that made it, as JSON.
