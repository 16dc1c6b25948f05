"""The command `events`."""

from argparse import Namespace
from datetime import timedelta
from functools import partial

from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import suggest, table, tell_rest
from mailfathom.cli.reading.options import Pages
from mailfathom.cli.terminal import page
from mailfathom.model.wording import counted
from mailfathom.rendering.concise.lists import when
from mailfathom.rendering.concise.sheet import day


def run_events(arguments: Namespace) -> None:
    pages, list_events = Pages(arguments, "events"), mailbox_of(arguments).list_events
    tool = partial(list_events, " ".join(arguments.text), start=arguments.start, end=arguments.end)
    if arguments.json:
        pages.print_json(tool)
        return
    result = pages.joined(tool)
    rows = [(one.stored_email_id, when(one), one.summary, one.location) for one in result.events]
    page(table(["mail", "when", "what", "where"], rows))
    period = f"from {day(result.start)} to {day(result.end - timedelta(seconds=1))}"
    tell_rest(result, len(rows), f"{counted(result.total_count, 'event')} {period}")
    if rows:
        suggest(arguments, "Read an event's mail", "show", result.events[0].stored_email_id)
