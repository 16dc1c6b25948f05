"""search and status."""

import json
import shutil
import textwrap
from argparse import Namespace
from typing import Any

from mailfathom.cli.context import library_of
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
from mailfathom.mcp.tool import Tool
from mailfathom.rendering.fence import THIRD_PARTY

_MOST_FAILURES = 50


def run_search(arguments: Namespace) -> None:
    from mailfathom.api.tools.searching import search_emails

    given = {
        "queryText": " ".join(arguments.text),
        "filter": arguments.filter,
        "scope": arguments.scope,
        "resultLimit": arguments.limit,
    }
    result = Tool(search_emails).call(library_of(arguments), given)
    if arguments.json:
        print_json(result)
    else:
        print_matches(result)


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=2))


def print_matches(result: dict[str, Any]) -> None:
    for number, match in enumerate(result["matches"], 1):
        mail = match["summary"]
        sender = mail.get("senderDisplayName") or mail.get("senderAddress", "unknown sender")
        details = [
            local_time(mail.get("receivedAt")),
            f"{mail['accountId']}/{mail['folderAlias']}",
            *[f"{match.get('copies')} copies"] * ("copies" in match),
            *(["draft"] if mail.get("remoteFlags", {}).get("draft") else []),
            *mail.get("attachmentNames", [])[:3],
            mail["storedEmailId"],
        ]
        print(f"{number:2}. {styled(mail.get('subject', '(no subject)'), BOLD)}")
        print(f"    {styled(sender, CYAN)} {styled(' · '.join(['', *details]).lstrip(), DIM)}")
        for snippet in match.get("snippets", []):
            print(_highlighted(snippet))
        print()
    verdict = {"none": "No matches.", "weak": "No match is clearly an answer."}.get(
        result["matchQuality"]
    )
    for notice in (verdict, *result["notices"]):
        if notice and notice != THIRD_PARTY:
            tell(notice)


def _highlighted(snippet: str) -> str:
    if not has_colour():
        return f"    {styled(snippet)}"
    width = min(shutil.get_terminal_size().columns, 110)
    pieces = textwrap.fill(snippet, width, initial_indent="    ", subsequent_indent="    ").split(
        "**"
    )
    return "".join(
        styled(piece, HIGHLIGHT if number % 2 else "") for number, piece in enumerate(pieces)
    )


def run_status(arguments: Namespace) -> None:
    from mailfathom.api.tools.index import full_status

    status = full_status(library_of(arguments))
    if arguments.json:
        print_json(status)
        return
    print(f"{status['messageCount']:,} messages, {status['sizeBytes'] / 1e6:,.1f} MB on disk")
    model = (
        f"{status['semanticCoverage']:.1%} embedded with {status['model']}"
        if status["model"]
        else "No model"
    )
    print(styled(f"{model} ({status['modelReason']})"))
    if waiting := status["attachmentsNotYetRead"]:
        print(f"{waiting:,} attachments not read yet")
    for account in status["accounts"]:
        synced = (
            f", synced {local_time(account['synchronizedAt'])}"
            if "synchronizedAt" in account
            else ""
        )
        state = styled(account["state"], "" if account["state"] == "ready" else RED)
        print(
            f"{styled(account['accountId'], BOLD)} ({account['kind']}):"
            f" {account['messageCount']:,} messages, {state}{synced}"
        )
    for notice in status["notices"]:
        print(styled(notice))
    for failure in status["failures"][:_MOST_FAILURES]:
        print(styled(f"  {failure['accountId']}: {failure['name']}: {failure['reason']}"))
    if status["failedCount"] > _MOST_FAILURES:
        print("  --json lists the rest.")
