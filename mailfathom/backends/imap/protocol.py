"""Sends the commands that IMAPClient lacks, or whose answers from real servers it cannot parse.

This is the only module that uses private names of IMAPClient and imaplib.
"""

import imaplib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from imapclient import IMAPClient, imap_utf7
from imapclient.exceptions import IMAPClientError
from imapclient.response_parser import parse_fetch_response

Response = list[Any]  # imaplib gives a tuple for each literal, and then the rest of the line.

imaplib._MAXLINE = 64 * 1024 * 1024  # type: ignore[attr-defined]  # SEARCH answers on one line.
_LIMIT_REACHED = re.compile(rb"\[MESSAGELIMIT \d+ (\d+)\]", re.I)
_LIST_LINE = re.compile(rb'\((.*?)\) +(?:NIL|"\\?(.)") +(.*)', re.S | re.I)
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"', re.S)


class ListedFolder(NamedTuple):
    name: str
    delimiter: str
    attributes: set[bytes]  # The attributes are in lower case.


def list_folders(client: IMAPClient) -> Iterator[ListedFolder]:
    """Yield the folders that the server lists.

    Each line is parsed on its own, since Exchange does not quote every name that needs it.
    """
    answers, _ = _command(client, ["LIST"], "LIST", '""', '"*"')
    for first, *_ in answers["LIST"]:
        line, literal = first if isinstance(first, tuple) else (first, None)
        if not (found := _LIST_LINE.match(line)):
            raise IMAPClientError("The list of folders cannot be parsed.")
        attributes, delimiter, name = found.groups(b"/")
        if literal is not None:
            name = literal
        elif quoted := _QUOTED.match(name):
            name = re.sub(rb"\\(.)", rb"\1", quoted[1])
        yield ListedFolder(
            imap_utf7.decode(name), delimiter.decode(), set(attributes.lower().split())
        )


def fetch(
    client: IMAPClient, uids: str, items: list[str], changed_since: int | None = None
) -> dict[int, dict[bytes, Any]]:
    """Return the items of each mail by its UID. `uids` may hold ranges, such as "1:5,9"."""
    arguments = [f"({' '.join(items)})"]
    if changed_since:
        arguments.append(f"(CHANGEDSINCE {changed_since})")
    answers, _ = _command(client, ["FETCH", "UIDFETCH"], "UID", "FETCH", uids, *arguments)
    return _by_uid(answers)


def fetch_all(
    client: IMAPClient, items: list[str], changed_since: int | None = None
) -> dict[int, dict[bytes, Any]]:
    """Return the items of every mail in the folder, repeating FETCH if the server limits it."""
    arguments = [f"({' '.join(items)})"]
    if changed_since:
        arguments.append(f"(CHANGEDSINCE {changed_since})")
    found: dict[int, dict[bytes, Any]] = {}
    below: int | None = None
    while below != 1:
        uids = f"1:{below - 1}" if below else "1:*"
        answers, text = _command(client, ["FETCH", "UIDFETCH"], "UID", "FETCH", uids, *arguments)
        found |= _by_uid(answers)
        below = _lowest_answered(text, below)
    return found


def search(client: IMAPClient, criteria: str) -> list[int]:
    """Return the matching UIDs in ascending order, repeating SEARCH if the server limits it."""
    found: set[int] = set()
    below: int | None = None
    while below != 1:
        limited = f"UID 1:{below - 1} {criteria}" if below else criteria
        answers, text = _command(client, ["SEARCH"], "UID", "SEARCH", limited)
        for (line,) in answers["SEARCH"]:
            found.update(map(int, line.partition(b"(")[0].split()))
        below = _lowest_answered(text, below)
    return sorted(found)


def _lowest_answered(text: bytes, before: int | None) -> int:
    """Return the UID below which a command has to be repeated (RFC 9738), or 1 if it is done."""
    if not (reached := _LIMIT_REACHED.search(text)):
        return 1
    if before and int(reached[1]) >= before:
        raise IMAPClientError("The server does not get on with the listing.")
    return max(int(reached[1]), 1)


def _by_uid(answers: dict[str, list[Response]]) -> dict[int, dict[bytes, Any]]:
    found: dict[int, dict[bytes, Any]] = {}
    for kind, responses in answers.items():
        for response in responses:
            parsed = parse_fetch_response(response, normalise_times=False, uid_is_key=False)
            for number, data in parsed.items():
                # Only UIDFETCH numbers its responses by UID. FETCH gives a sequence number, so
                # an unsolicited FETCH that lacks the UID item has to be skipped.
                uid = number if kind == "UIDFETCH" else data.get(b"UID")
                if uid:
                    found.setdefault(uid, {}).update(data)
    return found


def _command(
    client: IMAPClient, kinds: list[str], *words: str
) -> tuple[dict[str, list[Response]], bytes]:
    """Send a command. Return its untagged responses of these kinds, and its final text."""
    untagged = client._imap.untagged_responses
    for kind in kinds:
        untagged.pop(kind, None)
    status, (text,) = client._imap._simple_command(*words)
    answers = {kind: list(_responses(untagged.pop(kind, []))) for kind in kinds}
    if status != "OK":
        raise IMAPClientError(text.decode("ascii", "replace"))
    return answers, text


def _responses(pieces: list[Any]) -> Iterator[Response]:
    """Group imaplib's flat list into responses, each of which ends with a piece of plain text."""
    response: Response = []
    for piece in pieces:
        response.append(piece)
        if not isinstance(piece, tuple):
            yield response
            response = []
