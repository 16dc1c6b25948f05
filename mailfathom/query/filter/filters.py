"""The filters that most tools share. The descriptions are what a model reads."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from mailfathom.model.request import Request
from mailfathom.query.filter.dates import instant

_ADDRESS = re.compile(r"[^@\s<>,;]+@[^@\s<>,;]+")


def _address(text: str) -> str:
    if not _ADDRESS.fullmatch(text.strip()):
        raise ValueError(
            'it must be one whole address; for a name or a domain use filter "from:…" or "to:…"'
        )
    return text.strip().lower()


def _date(text: str) -> str:
    instant(text)
    return text


Address = Annotated[str, AfterValidator(_address)]
Date = Annotated[str, AfterValidator(_date)]
Names = Annotated[
    list[str], AfterValidator(lambda names: [n for n in names if n]), Field(max_length=64)
]


class Scoped(Request):
    filter: str = Field(
        "",
        max_length=2000,
        description="notmuch-style: from:ana and date:7d.. and not folder:Lists",
    )
    scope: str = Field("", description='A named filter (list_accounts), or "all"')
    include_junk_mail: bool = False


class Filters(Scoped):
    accounts: Names = []
    folders: Names = Field([], description="Paths, or role:Inbox, role:Sent…")
    sender_address: Address = ""
    recipient_address: Address = Field("", description="In To or Cc")
    subject_fragment: str = Field("", max_length=256)
    keyword: str = Field("", max_length=64, description="A label or tag")
    received_on_or_after: Date = Field("", description="ISO 8601")
    received_before: Date = ""
    is_remotely_seen: bool | None = Field(None, description="false: unread")
    is_remotely_flagged: bool | None = None
    has_attachments: bool | None = None

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        start, end = self.received_on_or_after, self.received_before
        if start and end and instant(start) > instant(end):
            raise ValueError("receivedOnOrAfter is later than receivedBefore")
        return self


def filters_in(request: Scoped) -> Filters:
    """Only the filters of a request."""
    return Filters.model_construct(**{k: v for k, v in request if k in Filters.model_fields})
