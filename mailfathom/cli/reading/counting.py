"""The command `count`."""

from argparse import Namespace
from functools import partial

from mailfathom.api.tools.counts import Counts
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import suggest, table, tell_notices, tell_rest
from mailfathom.cli.reading.options import Pages
from mailfathom.cli.terminal import page
from mailfathom.model.wording import counted
from mailfathom.rendering.concise.sheet import day

_LABELS = {"sender": "name", "recipient": "name", "folder": "account", "thread": "subject"}
# These terms of the filter language select the mail of one group.
_TERMS = {"sender": "from", "recipient": "to", "domain": "from", "month": "date"}


def run_count(arguments: Namespace) -> None:
    pages, by = Pages(arguments, "groups"), arguments.by
    tool = partial(mailbox_of(arguments).count_emails, group_by=by)
    if arguments.json:
        pages.print_json(tool)
        return
    result = pages.joined(tool)
    if not by:
        print(result.total_count)
        tell_notices(result.notices)
        return
    page(_subscriptions(result) if by == "list" else _groups(result, by))
    total = f"{counted(result.total_count, 'mail')}, {counted(result.group_count, 'group')}"
    tell_rest(result, len(result.groups), total)
    key = next((one.key for one in result.groups if one.key not in ("unknown", "undated")), "")
    if key and by != "list":
        term = f"{_TERMS.get(by, by)}:" + (f'"{key}"' if " " in key else key)
        suggest(arguments, "List the mail of a group", "list", "--filter", term)


def _groups(result: Counts, by: str) -> list[str]:
    rows: list[tuple[int, str, str]] = [(one.count, one.key, one.label) for one in result.groups]
    return table(["mails", by, _LABELS.get(by, "")], rows)


def _subscriptions(result: Counts) -> list[str]:
    return table(
        ["mails", "unread", "last mail", "list", "unsubscribe"],
        [
            (
                one.count,
                f"{one.unread_share:.0%}",
                day(one.last_received_at),
                one.key,
                one.unsubscribe,
            )
            for one in result.groups
        ],
    )
