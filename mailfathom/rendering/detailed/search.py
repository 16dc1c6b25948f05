"""The JSON of a search."""

from mailfathom.api.tools.search import SearchResult
from mailfathom.rendering import budget
from mailfathom.rendering.detailed.fields import (
    Json,
    all_fields,
    detailed,
    item,
    notices,
)
from mailfathom.rendering.detailed.summaries import freshness, summary


@detailed.register
def _search(result: SearchResult) -> Json:
    matches = [
        item(match, summary=summary(match.summary), relevance_rank=round(match.relevance_rank, 3))
        for match in result.matches
    ]
    found = all_fields(
        result, matches=matches, folder_freshness=None, notices=notices(result.notices, matches)
    )
    if not result.understood:
        del found["understood"]
    return _within_budget(found | freshness(result.folder_freshness))


def _within_budget(result: Json) -> Json:
    """Make room by dropping snippets, the last matches' first, and then details. Never a match."""
    if budget.tokens_in(result) <= budget.BUDGET:
        return result
    result["notices"].append(
        "Snippets or details were left out for length; a smaller resultLimit brings them back."
    )
    for shorten in (_keep_one_snippet, _drop_snippets, _keep_essentials):
        for match in reversed(result["matches"]):
            shorten(match)
            if budget.tokens_in(result) <= budget.BUDGET:
                return result
    return result


def _keep_one_snippet(match: Json) -> None:
    del match.get("snippets", [])[1:]


def _drop_snippets(match: Json) -> None:
    match.pop("snippets", None)
    match.pop("missingWords", None)


def _keep_essentials(match: Json) -> None:
    kept = ("storedEmailId", "threadId", "subject", "senderAddress", "receivedAt")
    fields = match["summary"].items()
    match["summary"] = {
        name: budget.fitting_text(value, 50) for name, value in fields if name in kept
    }
