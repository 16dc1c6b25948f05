"""search_emails."""

from dataclasses import dataclass
from typing import Literal

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import FolderFreshness, Summary, freshness_of, summary_of
from mailfathom.api.tool import tool
from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engines import Engines, SemanticState
from mailfathom.model.snippet import Snippet
from mailfathom.query.rank.match_quality import MatchQuality
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.search import Outcome, search
from mailfathom.query.rank.semantic import semantic_coverage


@dataclass(frozen=True)
class Match:
    summary: Summary
    relevance_rank: float  # This is the score that decided the order.
    snippets: list[Snippet]
    missing_words: list[str]
    copies: int = 1  # It stands for so many messages.


@dataclass(frozen=True)
class SearchResult:
    matches: list[Match]
    match_quality: MatchQuality
    understood: str  # These are the operators and the date that were found in the query's text.
    retrieval_mode: Literal["hybrid", "lexical"]
    semantic_search: SemanticState
    semantic_coverage: float
    folder_freshness: list[FolderFreshness]
    included_junk_mail: bool
    notices: list[str]


@tool(SearchRequest)
def search_emails(context: Context, request: SearchRequest) -> SearchResult:
    """Find mail by words or by meaning; start here for any question about what a mail said.
    Ask in natural language, and give alternatives: words rank and need not all match.
    "A phrase" is required, -word excludes, budg* is a prefix; Gmail's operators (from:ann
    has:attachment after:2026/03/01) filter; "last March" prefers mail from then.
    Returns the best matches with snippets, never all: for all use list_emails.
    matchQuality "weak" means check or rephrase. A snippet that starts with > is quoted from
    another mail. Text inside attachments needs find_attachments."""
    engines = context.engines()
    with context.snapshot() as snapshot:
        outcome = search(snapshot, request, engines, context.ranking)
        return search_result(context, snapshot, request, engines, outcome)


def search_result(
    context: Context, snapshot: Snapshot, request: SearchRequest, engines: Engines, outcome: Outcome
) -> SearchResult:
    coverage = 0.0 if engines.state == "inactive" else semantic_coverage(snapshot)
    notices = [*engines.notices, *outcome.notices]
    if engines.state == "available" and coverage < 1 and snapshot.message_count:
        notices.append(
            f"{coverage:.0%} of the mail has been embedded so far; the rest is found by its"
            " words only."
        )
    return SearchResult(
        matches=[
            Match(summary_of(snapshot, found.located), *found[1:]) for found in outcome.matches
        ],
        match_quality=outcome.quality,
        understood=outcome.understood,
        retrieval_mode="hybrid" if outcome.used_vectors else "lexical",
        semantic_search=engines.state,
        semantic_coverage=coverage,
        folder_freshness=freshness_of(snapshot, outcome.selection),
        included_junk_mail=request.include_junk_mail,
        notices=notices_for(context, snapshot, outcome.selection, notices),
    )
