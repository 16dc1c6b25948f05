"""The shapes that results take in the terminal: entries, tables, and the notes after them."""

import shlex
import shutil
import sys
import textwrap
from argparse import Namespace
from collections.abc import Iterable, Sequence

from wcwidth import ljust, rjust, width

from mailfathom.api.summaries import PagedResult, Summary
from mailfathom.cli.terminal import BOLD, CYAN, DIM, HIGHLIGHT, has_colour, local_time, styled, tell
from mailfathom.model.snippet import Snippet
from mailfathom.rendering.detailed.fields import plain, shortened
from mailfathom.rendering.for_people import for_people

_WIDEST = 110
_INDENT = "    "
_LONGEST_CELL = 60


def entry(
    number: int, mail: Summary, texts: Iterable[str] = (), remarks: Sequence[str] = ()
) -> str:
    """Return a mail's subject, a line on who and when, one with its ids, and some of its text."""
    flags = mail.remote_flags
    states = {"unread": not flags.seen, "flagged": flags.flagged, "draft": flags.draft}
    details = [
        local_time(mail.received_at),
        f"{mail.account_id}/{mail.folder_alias}",
        *(state for state, holds in states.items() if holds),
        *remarks,
        *mail.attachment_names[:3],
    ]
    lines = [
        f"{number:2}. {styled(mail.subject or '(no subject)', BOLD)}",
        f"{_INDENT}{styled(sender_of(mail), CYAN)} {styled('· ' + ' · '.join(details), DIM)}",
        *map(excerpt, filter(None, texts)),
        _INDENT + styled(f"mail {mail.stored_email_id} · thread {mail.thread_id}", DIM),
    ]
    return "\n".join(lines) + "\n"


def sender_of(mail: Summary) -> str:
    return mail.sender_display_name or mail.sender_address or "unknown sender"


def excerpt(text: str) -> str:
    """Without colour, hits stand between asterisks."""
    snippet = text if isinstance(text, Snippet) else Snippet(text)
    if not has_colour():
        return _INDENT + styled(plain(snippet))
    room = max(20, min(shutil.get_terminal_size().columns, _WIDEST) - 6)
    lines, start = [], 0
    for line in textwrap.wrap(snippet, room, expand_tabs=False, replace_whitespace=False):
        start = snippet.index(line, start)
        pieces = snippet.between(start, start + len(line)).pieces()
        lines.append("".join(styled(text, HIGHLIGHT if is_hit else "") for text, is_hit in pieces))
        start += len(line)
    return "\n".join(_INDENT + ("> " if snippet.is_quoted else "") + line for line in lines)


def table(heading: Sequence[str], rows: Sequence[Sequence[str | int]]) -> list[str]:
    """Return the lines of a table. Numbers stand to the right, and the last column is never cut."""
    if not rows:
        return []
    is_number = [isinstance(cell, int) for cell in rows[0]]
    cells = [list(heading), *([*map(_short_cell, row[:-1]), _cell(row[-1])] for row in rows)]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            (rjust if to_right else ljust)(cell, room)
            for cell, room, to_right in zip(row, widths, is_number, strict=True)
        ).rstrip()
        for row in cells
    ]
    return [styled(lines[0], DIM), *lines[1:]]


def _cell(value: str | int) -> str:
    return f"{value:,}" if isinstance(value, int) else " ".join(styled(value).split())


def _short_cell(value: str | int) -> str:
    """An address or an id is shown whole, since it is there to be copied."""
    text = _cell(value)
    return shortened(text, _LONGEST_CELL) if " " in text else text


def tell_notices(notices: Iterable[str]) -> None:
    sys.stdout.flush()
    for notice in notices:
        tell(for_people(notice, "terminal"))


def tell_rest(result: PagedResult, shown: int, total: str) -> None:
    """Say how many there are in all, and how to get those that are not shown."""
    more = f"; {shown:,} shown. For more, raise --limit or add --cursor={result.next_cursor}"
    tell_notices([*result.notices, total + (more if result.next_cursor else ".")])


def suggest(arguments: Namespace, purpose: str, *words: object) -> None:
    """Name a command to run next, with the options that make it read the same index."""
    places = [(f"--{name}", getattr(arguments, name, None)) for name in ("home", "config")]
    options = [word for pair in places if pair[1] for word in pair]
    tell_notices([])
    tell(f"{purpose}: {shlex.join(map(str, ['mailfathom', *words, *options]))}")


def suggest_reading(arguments: Namespace, mails: Sequence[Summary]) -> None:
    if mails:
        suggest(arguments, "Read a mail, or a thread, by its id", "show", mails[0].stored_email_id)
