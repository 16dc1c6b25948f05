"""The tools about the shape of a thread, and about threads that are like it."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import Summary, summary_of
from mailfathom.api.tool import tool
from mailfathom.model import ids
from mailfathom.model.request import request
from mailfathom.query.filter.filters import Scoped
from mailfathom.query.filter.selection import everything, select
from mailfathom.query.located import locate
from mailfathom.query.read import lookup
from mailfathom.query.read.listing import Excerpts
from mailfathom.query.read.threads import related_threads, reply_tree

_FIRST_WORDS = 80  # An overview has so many characters of each mail.


@request
class OverviewRequest:
    thread_id: str = field(kw_only=False)
    start_at: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int | None, Field(ge=1)] = None


@dataclass(frozen=True)
class OverviewLine:
    summary: Summary
    depth: int  # It answers the last mail before it that is less deep.
    first_words: str


@dataclass(frozen=True)
class ThreadOverview:
    thread_id: str
    subject: str
    message_count: int
    start_at: int
    lines: list[OverviewLine]
    notices: list[str]


@tool(OverviewRequest, limit=200)
def get_thread_overview(context: Context, request: OverviewRequest) -> ThreadOverview:
    """The reply tree of a thread, one line a mail: id, date, sender and first words. Cheaper than
    reading a long thread."""
    with context.snapshot() as snapshot:
        rows = lookup.thread_rows(snapshot, request.thread_id)
        depths = dict(reply_tree(snapshot, rows)[request.start_at :][: request.limit])
        lines = [
            OverviewLine(
                summary_of(snapshot, located),
                depths[located.mail.row],
                Excerpts(located.mail.body).of_length(_FIRST_WORDS),
            )
            for located in locate(snapshot, everything(snapshot), list(depths))
        ]
        (first,) = snapshot.messages.load(rows[:1].tolist())
        notices = notices_for(context, snapshot)
        return ThreadOverview(
            ids.thread_id(first.thread), first.subject, len(rows), request.start_at, lines, notices
        )


@request
class RelatedRequest(Scoped):
    thread_id: str = field(kw_only=False)
    limit: Annotated[int, Field(ge=1, le=50, serialization_alias="resultLimit")] = 10


@dataclass(frozen=True)
class RelatedThread:
    summary: Summary  # It is of the thread's most related mail.
    relevance_rank: float
    alike_in: list[str]  # It holds "subject", "content" or "people".


@dataclass(frozen=True)
class RelatedThreads:
    threads: list[RelatedThread]
    notices: list[str]


@tool(RelatedRequest)
def find_related_threads(context: Context, request: RelatedRequest) -> RelatedThreads:
    """Other threads on the same matter as this one, judged by content, subject and people."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        rows = lookup.thread_rows(snapshot, request.thread_id)
        related = related_threads(
            snapshot, rows, selection.messages, request.limit, context.is_semantic
        )
        mails = locate(snapshot, selection, [one.row for one in related])
        threads = [
            RelatedThread(summary_of(snapshot, located), one.score, one.reasons)
            for one, located in zip(related, mails, strict=True)
        ]
        return RelatedThreads(threads, notices_for(context, snapshot, selection))
