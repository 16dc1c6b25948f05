"""The commands `search` and `status`."""

import json
import shutil
import textwrap
from argparse import Namespace

from mailfathom.api.tools.search import Match, SearchResult
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.terminal import (
    BOLD,
    CYAN,
    DIM,
    HIGHLIGHT,
    RED,
    has_colour,
    local_time,
    styled,
    tell,
)
from mailfathom.model.snippet import Snippet
from mailfathom.model.wording import counted
from mailfathom.rendering.detailed import detailed
from mailfathom.rendering.detailed.fields import all_fields, plain

_MOST_FAILURES = 50
_WIDEST = 110
_VERDICTS = {"none": "No matches.", "weak": "No match is clearly an answer."}


def run_search(arguments: Namespace) -> None:
    result = mailbox_of(arguments).search(
        " ".join(arguments.text),
        filter=arguments.filter,
        scope=arguments.scope,
        limit=arguments.limit,
        alternatives=arguments.also,
        sort=arguments.sort,
        group_by_thread=arguments.threads,
    )
    if arguments.json:
        print_json(detailed(result))
    else:
        print_matches(result)


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=2))


def print_matches(result: SearchResult) -> None:
    for number, match in enumerate(result.matches, 1):
        mail = match.summary
        sender = mail.sender_display_name or mail.sender_address or "unknown sender"
        print(f"{number:2}. {styled(mail.subject or '(no subject)', BOLD)}")
        print(f"    {styled(sender, CYAN)} {styled('· ' + ' · '.join(_details(match)), DIM)}")
        for snippet in match.snippets:
            print(_highlighted(snippet))
        print()
    if result.understood:
        tell(f"Understood: {result.understood}")
    for notice in filter(None, (_VERDICTS.get(result.match_quality), *result.notices)):
        tell(notice)


def _details(match: Match) -> list[str]:
    mail = match.summary
    details = [local_time(mail.received_at), f"{mail.account_id}/{mail.folder_alias}"]
    if match.copies > 1:
        details.append(f"{match.copies} copies")
    if mail.remote_flags.draft:
        details.append("draft")
    return [*details, *mail.attachment_names[:3], mail.stored_email_id]


def _highlighted(snippet: Snippet) -> str:
    if not has_colour():
        return f"    {styled(plain(snippet))}"
    width = min(shutil.get_terminal_size().columns, _WIDEST) - 6
    lines, start = [], 0
    for line in textwrap.wrap(snippet, width):
        start = snippet.index(line, start)
        pieces = snippet.between(start, start + len(line)).pieces()
        lines.append("".join(styled(text, HIGHLIGHT if is_hit else "") for text, is_hit in pieces))
        start += len(line)
    return "\n".join(f"    > {line}" if snippet.is_quoted else f"    {line}" for line in lines)


def run_status(arguments: Namespace) -> None:
    status = mailbox_of(arguments).index_status()
    if arguments.json:
        print_json(all_fields(status))
        return
    print(f"{counted(status.message_count, 'message')}, {status.size_bytes / 1e6:,.1f} MB on disk")
    model = (
        f"{status.semantic_coverage:.1%} embedded with {status.model}"
        if status.model
        else "No model"
    )
    print(styled(f"{model} ({status.model_reason})"))
    if status.attachments_not_yet_read:
        print(f"{counted(status.attachments_not_yet_read, 'attachment')} not read yet")
    for account in status.accounts:
        synced = (
            f", synced {local_time(account.synchronized_at)}" if account.synchronized_at else ""
        )
        state = styled(account.state, "" if account.state == "ready" else RED)
        name = f"{styled(account.account_id, BOLD)} ({account.kind})"
        print(f"{name}: {counted(account.message_count, 'message')}, {state}{synced}")
    for notice in status.notices:
        print(styled(notice))
    for failure in status.failures[:_MOST_FAILURES]:
        print(styled(f"  {failure.account_id}: {failure.name}: {failure.reason}"))
    if status.failed_count > _MOST_FAILURES:
        print("  --json lists the rest.")
