"""A search as text: a line and a snippet for each match, and each thread's matches together."""

from mailfathom.api.tools.search import Match, SearchResult
from mailfathom.model.wording import counted
from mailfathom.rendering import budget
from mailfathom.rendering.concise import sheet
from mailfathom.rendering.concise.sheet import Sheet, indented, lines, row, sheet_of
from mailfathom.rendering.detailed.fields import plain

_WITH_DETAILS = 3  # So many of the best matches have a second snippet, and their missing words.
_VERDICTS = {
    "strong": "strong",
    "weak": "weak (check them, or add alternatives)",
    "none": "none (try alternatives, or fewer filters)",
}


@sheet_of.register
def _search(result: SearchResult) -> Sheet:
    searched = sheet.searched(result.folder_freshness, result.included_junk_mail)
    heading = (
        f"{counted(len(result.matches), 'match', 'matches')}; matchQuality"
        f" {_VERDICTS[result.match_quality]}; retrievalMode {result.retrieval_mode}; semanticSearch"
        f" {result.semantic_search}; {searched}"
    )
    notes = [*result.notices, *sheet.on_stale(result.folder_freshness)]
    if result.understood:
        notes.insert(0, f"Understood: {result.understood}")
    with_snippets, room = len(result.matches), sheet.room_beside(heading, notes)
    if budget.tokens_in(_threads(result.matches, with_snippets)) > room:
        notes.append("Snippets were left out for length; a smaller resultLimit brings them back.")
        with_snippets = budget.largest(
            with_snippets, lambda n: budget.tokens_in(_threads(result.matches, n)) <= room - 30
        )
    return Sheet(heading, _threads(result.matches, with_snippets), notes)


def _threads(matches: list[Match], with_snippets: int) -> list[str]:
    """A thread stands where its best match does."""
    by_thread: dict[str, list[str]] = {}
    for number, match in enumerate(matches):
        mail = match.summary
        title = row(f"thread {mail.thread_id}", budget.fitting_text(sheet.subject(mail), 50))
        entries = by_thread.setdefault(mail.thread_id, [title])
        entries.append(_match(match, number < _WITH_DETAILS, number < with_snippets))
    return [lines(*entries) for entries in by_thread.values()]


def _match(match: Match, with_details: bool, with_snippets: bool) -> str:
    mail = match.summary
    remarks = [sheet.marks(mail)] if with_snippets else []
    if match.copies > 1:
        remarks.append(f"{match.copies} copies")
    if with_details and match.missing_words:
        remarks.append(f"lacks: {sheet.some(match.missing_words, 4)}")
    name = budget.fitting_text(sheet.sender(mail), 40)
    line = row(
        mail.stored_email_id, sheet.day(mail.received_at), name, "; ".join(filter(None, remarks))
    )
    snippets = match.snippets[: 2 if with_details else 1] if with_snippets else []
    return lines(line, indented("\n".join(plain(snippets))))
