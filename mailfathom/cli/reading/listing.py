"""The commands `list`, `triage` and `pending`."""

from argparse import Namespace
from functools import partial

from mailfathom.api.tools.listing import PendingThread
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import entry, suggest_reading, tell_rest
from mailfathom.cli.reading.options import Pages
from mailfathom.cli.terminal import page
from mailfathom.model.wording import counted


def run_list(arguments: Namespace) -> None:
    pages, list_emails = Pages(arguments, "emails"), mailbox_of(arguments).list_emails
    tool = partial(list_emails, direction="oldestFirst" if arguments.oldest else "newestFirst")
    if arguments.json:
        pages.print_json(tool)
        return
    result = pages.joined(tool)
    page(entry(number, mail) for number, mail in enumerate(result.emails, 1))
    tell_rest(result, len(result.emails), counted(result.total_count, "mail"))
    suggest_reading(arguments, result.emails)


def run_triage(arguments: Namespace) -> None:
    pages = Pages(arguments, "emails")
    tool = partial(mailbox_of(arguments).triage_emails, around=arguments.around)
    if arguments.json:
        pages.print_json(tool)
        return
    result = pages.joined(tool)
    page(entry(number, one.summary, [one.text]) for number, one in enumerate(result.emails, 1))
    tell_rest(result, len(result.emails), counted(result.total_count, "mail"))
    suggest_reading(arguments, [email.summary for email in result.emails])


def run_pending(arguments: Namespace) -> None:
    pages = Pages(arguments, "threads")
    tool = partial(
        mailbox_of(arguments).list_pending,
        direction="waiting" if arguments.waiting else "owed",
        older_than=arguments.older_than,
    )
    if arguments.json:
        pages.print_json(tool)
        return
    result = pages.joined(tool)
    page(
        entry(number, thread.summary, [thread.snippet], _remarks(thread, arguments.waiting))
        for number, thread in enumerate(result.threads, 1)
    )
    tell_rest(result, len(result.threads), counted(result.total_count, "thread"))
    suggest_reading(arguments, [thread.summary for thread in result.threads])


def _remarks(thread: PendingThread, is_from_me: bool) -> list[str]:
    age = f"{counted(thread.days_ago, 'day')} ago"
    return [age, f"to {', '.join(thread.summary.to_addresses)}"] if is_from_me else [age]
