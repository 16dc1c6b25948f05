"""The filters that most tools share. Their descriptions are what a model reads."""

import re
from dataclasses import field
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from mailfathom.model.request import request
from mailfathom.query.filter.dates import instant

_ADDRESS = re.compile(r"[^@\s<>,;]+@[^@\s<>,;]+")


def _address(text: str) -> str:
    if not _ADDRESS.fullmatch(text.strip()):
        raise ValueError(
            'it must be one whole address; for a name or a domain use filter "from:…" or "to:…"'
        )
    return text.strip().lower()


def _date(value: object) -> object:
    instant(str(value) if isinstance(value, (str, date)) else "")
    return value


Address = Annotated[str, AfterValidator(_address)]
Date = Annotated[str | date, BeforeValidator(_date), WithJsonSchema({"type": "string"})]
Names = Annotated[
    list[str], AfterValidator(lambda names: [n for n in names if n]), Field(max_length=64)
]


@request
class Scoped:
    filter: Annotated[
        str,
        Field(
            max_length=2000,
            description="Gmail operators: from:ana newer_than:7d -in:sent",
        ),
    ] = ""
    scope: Annotated[str, Field(description='A named filter (list_accounts), or "all"')] = ""
    include_junk_mail: bool = False


@request
class Filters(Scoped):
    accounts: Names = field(default_factory=list)
    folders: Annotated[Names, Field(description="Paths, or role:Inbox, role:Sent…")] = field(
        default_factory=list
    )
    sender_address: Address = ""
    recipient_address: Annotated[Address, Field(description="In To or Cc")] = ""
    subject_fragment: Annotated[str, Field(max_length=256)] = ""
    keyword: Annotated[str, Field(max_length=64, description="A label or tag")] = ""
    received_on_or_after: Annotated[Date, Field(description="ISO 8601")] = ""
    received_before: Date = ""
    is_remotely_seen: Annotated[bool | None, Field(description="false: unread")] = None
    is_remotely_flagged: bool | None = None
    has_attachments: bool | None = None

    def __post_init__(self) -> None:
        start, end = self.period
        if start and end and start > end:
            raise ValueError("receivedOnOrAfter is later than receivedBefore")

    @property
    def period(self) -> tuple[float | None, float | None]:
        """Return the start and the exclusive end, as far as they are given."""
        start, end = self.received_on_or_after, self.received_before
        return instant(str(start)) if start else None, instant(str(end)) if end else None
