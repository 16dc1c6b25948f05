"""The tools that go through all the mail that passes some filters, by date."""

import time
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import (
    FolderFreshness,
    PagedResult,
    Summary,
    freshness_of,
    summary_of,
)
from mailfathom.api.tool import tool
from mailfathom.model.request import request
from mailfathom.query.filter.selection import select
from mailfathom.query.located import locate
from mailfathom.query.read.cursors import Paged, page_of
from mailfathom.query.read.listing import Excerpts, list_mail
from mailfathom.query.read.pending import PendingRequest, pending

_USUAL_HEAD = 600
_PENDING_SNIPPET = 200


@request
class ListRequest(Paged):
    direction: Literal["newestFirst", "oldestFirst"] = "newestFirst"


@dataclass(frozen=True, kw_only=True)
class EmailList(PagedResult):
    emails: list[Summary]
    folder_freshness: list[FolderFreshness]
    included_junk_mail: bool


@tool(ListRequest)
def list_emails(context: Context, request: ListRequest) -> EmailList:
    """List every mail that passes the filters, by date, without bodies. In any tool, filter takes
    words (all required), "phrases", from: to: cc: with: (a name, address, domain or me), subject:
    is:unread is:starred has:attachment filename: in: label: list: account: thread: after: before:
    newer_than:7d date:2026-03 (or today, or A..B), larger:5M, -term, OR and ( )."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        mails, page = list_mail(snapshot, selection, request, request.direction == "oldestFirst")
        return EmailList(
            emails=[summary_of(snapshot, located) for located in mails],
            folder_freshness=freshness_of(snapshot, selection),
            included_junk_mail=request.include_junk_mail,
            total_count=page.total,
            cursors=page.cursors,
            notices=notices_for(context, snapshot, selection),
        )


@request
class TriageRequest(Paged):
    page_size: Annotated[int, Field(ge=1, le=100)] = 50
    head_chars: Annotated[int | None, Field(ge=0, le=10_000, description="Default: up to 600")] = (
        None
    )
    around: Annotated[
        str, Field(max_length=100, description="Take the text at this word, such as Total")
    ] = ""


@dataclass(frozen=True)
class TriagedEmail:
    summary: Summary
    text: str  # These are the sender's own words on one line, cut to length.
    around_found: bool | None
    hidden_text_removed: bool
    excerpts: Excerpts = field(repr=False)  # It gives the same text in another length.


@dataclass(frozen=True, kw_only=True)
class Triage(PagedResult):
    emails: list[TriagedEmail]
    head_chars: int
    is_length_chosen: bool  # The caller has asked for this length.


@tool(TriageRequest)
def triage_emails(context: Context, request: TriageRequest) -> Triage:
    """Skim many mails in one call, newest first: sender, subject and the start of each body. For
    summarising an inbox, or with around for collecting one figure from many receipts
    (list_accounts shows whether they have a folder)."""
    length = _USUAL_HEAD if request.head_chars is None else request.head_chars
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        mails, page = list_mail(snapshot, selection, request)
        emails = []
        for located in mails:
            body, summary = located.mail.body, summary_of(snapshot, located)
            excerpts = Excerpts(body, request.around)
            is_found = excerpts.has_word if request.around else None
            emails.append(
                TriagedEmail(
                    summary, excerpts.of_length(length), is_found, body.had_hidden_text, excerpts
                )
            )
        return Triage(
            emails=emails,
            head_chars=length,
            is_length_chosen=request.head_chars is not None,
            total_count=page.total,
            cursors=page.cursors,
            notices=notices_for(context, snapshot, selection),
        )


@dataclass(frozen=True)
class PendingThread:
    summary: Summary  # It is of the thread's last mail.
    days_ago: int
    snippet: str


@dataclass(frozen=True, kw_only=True)
class PendingThreads(PagedResult):
    threads: list[PendingThread]


@tool(PendingRequest)
def list_pending(context: Context, request: PendingRequest) -> PendingThreads:
    """Threads where a reply is due, oldest first. owed: a person wrote to the user, who has not
    answered. waiting: the user wrote last. Newsletters and automatic mail are left out; judge
    from the snippet whether a reply is really needed. Last 30 days unless dates are given."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        rows, notices = pending(snapshot, selection, request)
        page = page_of(request, snapshot.messages.received_at[rows], rows)
        threads = [
            PendingThread(
                summary_of(snapshot, located),
                days_ago=max(0, int(time.time() - located.mail.received_at) // 86_400),
                snippet=Excerpts(located.mail.body).of_length(_PENDING_SNIPPET),
            )
            for located in locate(snapshot, selection, rows[page.positions].tolist())
        ]
        return PendingThreads(
            threads=threads,
            total_count=page.total,
            cursors=page.cursors,
            notices=notices_for(context, snapshot, selection, notices),
        )
