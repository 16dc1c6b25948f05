"""search_emails."""

from mailfathom.inference.engines import load_engines
from mailfathom.query.filter.selection import everything
from mailfathom.query.rank.search import SearchRequest, search
from mailfathom.query.rank.semantic import semantic_coverage
from mailfathom.rendering import budget
from mailfathom.rendering.detailed import common as wire
from mailfathom.rendering.detailed.common import Json
from mailfathom.workspace import Library


def search_emails(library: Library, request: SearchRequest) -> Json:
    """Find mail by words or by meaning; start here for any question about what a mail said.
    Ask in natural language: words rank and need not all match. "A phrase" is required, -word
    excludes. Returns the best matches with snippets, never all: for all use list_emails.
    relevanceRank is only the order; matchQuality "weak" means check or rephrase.
    A snippet that starts with > is quoted from another mail. Text inside attachments needs
    find_attachments."""
    engines = load_engines(library)
    with library.view() as view:
        results = search(view, request, engines)
        matches = [
            wire.filled(
                {
                    "summary": wire.summary(view, match.shown),
                    "relevanceRank": round(match.relevance, 3),
                    "snippets": match.snippets,
                    "missingWords": match.missing_words,
                    "copies": match.copies if match.copies > 1 else None,
                }
            )
            for match in results.matches
        ]
        coverage = (
            semantic_coverage(view, everything(view).messages)
            if engines.state != "inactive"
            else 0.0
        )
        notices = list(results.notices)
        if engines.state == "available" and coverage < 1 and view.catalog.message_count:
            notices.append(
                f"{coverage:.0%} of the mail has been embedded so far; the rest is found by its"
                " words only."
            )
        result = {
            "matches": matches,
            "matchQuality": results.quality,
            "retrievalMode": "hybrid" if results.used_vectors else "lexical",
            "semanticSearch": engines.state,
            "semanticCoverage": coverage,
            **wire.freshness(view, results.selection),
            "includedJunkMail": request.include_junk_mail,
            "notices": wire.notices(view, results.selection, notices, bool(matches)),
        }
    _shed(result)
    return result


def _shed(result: Json) -> None:
    """Make room by dropping snippets, the last matches' first, and then details. Never a match."""
    if budget.tokens_in(result) <= budget.BUDGET:
        return
    result["notices"].append(
        "Snippets or details were left out for length; a smaller resultLimit brings them back."
    )
    for shorten in (_keep_one_snippet, _drop_snippets, _keep_essentials):
        for match in reversed(result["matches"]):
            shorten(match)
            if budget.tokens_in(result) <= budget.BUDGET:
                return


def _keep_one_snippet(match: Json) -> None:
    del match.get("snippets", [])[1:]


def _drop_snippets(match: Json) -> None:
    match.pop("snippets", None)
    match.pop("missingWords", None)


def _keep_essentials(match: Json) -> None:
    kept = ("storedEmailId", "threadId", "subject", "senderAddress", "receivedAt")
    match["summary"] = {
        k: budget.fitting_text(v, 50) for k, v in match["summary"].items() if k in kept
    }
