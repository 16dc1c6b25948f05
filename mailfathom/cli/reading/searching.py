"""The commands `search` and `related`."""

from argparse import Namespace

from mailfathom.api.tools.search import Match
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import entry, suggest_reading, tell_notices
from mailfathom.cli.reading.options import filters_of, print_json, thread_of
from mailfathom.cli.terminal import page
from mailfathom.rendering.detailed import detailed

_VERDICTS = {"none": "No matches.", "weak": "No match is clearly an answer."}


def run_search(arguments: Namespace) -> None:
    result = mailbox_of(arguments).search(
        " ".join(arguments.text),
        limit=arguments.limit,
        alternatives=arguments.also,
        sort=arguments.sort,
        group_by_thread=arguments.threads,
        **filters_of(arguments),
    )
    if arguments.json:
        print_json(detailed(result))
        return
    page(_match(number, match) for number, match in enumerate(result.matches, 1))
    understood = result.understood and f"Understood: {result.understood}"
    tell_notices(filter(None, (understood, _VERDICTS.get(result.match_quality), *result.notices)))
    suggest_reading(arguments, [match.summary for match in result.matches])


def _match(number: int, match: Match) -> str:
    copies = [f"{match.copies} copies"] if match.copies > 1 else []
    return entry(number, match.summary, match.snippets, copies)


def run_related(arguments: Namespace) -> None:
    mailbox = mailbox_of(arguments)
    result = mailbox.find_related_threads(
        thread_of(mailbox, arguments.id), limit=arguments.limit, **filters_of(arguments)
    )
    if arguments.json:
        print_json(detailed(result))
        return
    page(
        entry(number, thread.summary, remarks=[f"alike in {', '.join(thread.alike_in)}"])
        for number, thread in enumerate(result.threads, 1)
    )
    tell_notices(result.notices if result.threads else [*result.notices, "No related threads."])
    suggest_reading(arguments, [thread.summary for thread in result.threads])
