"""The command `demo`, which indexes some mail and searches it as an assistant would."""

import os
import shlex
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from hashlib import sha256
from pathlib import Path
from typing import Any

import anyio
import platformdirs
from mcp import Client, StdioServerParameters

from mailfathom.api.mailbox import Mailbox
from mailfathom.cli.browsing import serve_page
from mailfathom.cli.context import is_lexical
from mailfathom.cli.indexing import finish
from mailfathom.cli.terminal import BOLD, CYAN, DIM, progress_bar, styled, tell
from mailfathom.evaluation.sample import write_sample
from mailfathom.mcp.options import Options
from mailfathom.model.errors import MailFathomError
from mailfathom.rendering.fence import THIRD_PARTY
from mailfathom.system.files import private_folder

_QUERY = "who approved the pipeline outage"


def run_demo(arguments: Namespace) -> int:
    """Run the demo in a home of its own, so that sample mail never mixes with real mail."""
    own = Path(arguments.path).expanduser().absolute() if arguments.path else None
    name = f"demo-{sha256(bytes(own)).hexdigest()[:8]}" if own else "demo"
    folder = (
        Path(arguments.home, name)
        if "home" in arguments
        else platformdirs.user_cache_path("mailfathom") / name
    )
    mailbox = Mailbox(folder, lexical=is_lexical(arguments))
    mailbox.admin.add(own or write_sample(private_folder(mailbox.home.data) / "sample"))
    with redirect_stdout(sys.stderr):  # The first line of output is the demo's, such as an address.
        status = finish(mailbox, mailbox.admin.sync(progress_bar), is_searchable_enough=False)
    if arguments.web:
        serve_page(mailbox, arguments, keeps_fresh=False)
        return status
    options = Options(mailbox.home, is_lexical(arguments)).as_arguments()
    query = arguments.query or _QUERY
    is_error, result = anyio.run(_search_over_mcp, options, query)
    if is_error:
        raise MailFathomError(result)
    heading = f"\nsearch_emails({query!r}) over MCP, retrievalMode {result['retrievalMode']}:\n"
    print(styled(heading, BOLD))
    _print_as_received(result)
    print(styled(f"Try your own: mailfathom search {shlex.join(options)} 'your question'"))
    print("Or see it in your browser, by adding --web to this demo.")
    return status


def _print_as_received(result: dict[str, Any]) -> None:
    """Print a short form of the JSON result that an assistant gets."""
    for number, match in enumerate(result["matches"], 1):
        mail = match["summary"]
        sender = mail.get("senderDisplayName") or mail.get("senderAddress", "unknown sender")
        details = [
            mail.get("receivedAt", "undated")[:10],
            mail["folderAlias"],
            mail["storedEmailId"],
        ]
        print(f"{number:2}. {styled(mail.get('subject', '(no subject)'), BOLD)}")
        print(f"    {styled(sender, CYAN)} {styled('· ' + ' · '.join(details), DIM)}")
        print("".join(f"    {styled(snippet)}\n" for snippet in match.get("snippets", ())))
    for notice in result["notices"]:
        if notice != THIRD_PARTY:
            tell(notice)


async def _search_over_mcp(options: list[str], query: str) -> tuple[bool, Any]:
    command = ["-m", "mailfathom", "serve", "--no-sync", *options]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with Client(server) as client:
        answer = await client.call_tool("search_emails", {"queryText": query, "resultLimit": 3})
    return answer.is_error, answer.structured_content or getattr(answer.content[0], "text", "")
