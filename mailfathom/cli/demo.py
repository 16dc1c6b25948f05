"""demo: index some mail in a home of its own, and search it as an assistant would."""

import os
import shlex
import sys
from argparse import Namespace
from hashlib import sha256
from pathlib import Path
from typing import Any

import anyio
import platformdirs
from mcp import Client, StdioServerParameters

from mailfathom.cli.context import is_lexical
from mailfathom.cli.indexing import finish
from mailfathom.cli.reading import print_matches
from mailfathom.cli.terminal import BOLD, progress_bar, styled
from mailfathom.evaluation.sample import write_sample
from mailfathom.model.errors import MailFathomError
from mailfathom.sync import accounts, runs
from mailfathom.system.home import Home, private_folder
from mailfathom.workspace import Library

_QUERY = "who approved the pipeline outage"


def run_demo(arguments: Namespace) -> int:
    """It keeps out of the usual home, so that sample mail never mixes with real mail."""
    own = Path(arguments.path).expanduser().absolute() if arguments.path else None
    name = f"demo-{sha256(bytes(own)).hexdigest()[:8]}" if own else "demo"
    folder = (
        Path(arguments.home, name)
        if "home" in arguments
        else platformdirs.user_cache_path("mailfathom") / name
    )
    library = Library(Home.locate(str(folder)), is_lexical(arguments))
    accounts.add_paths(library, [own or write_sample(private_folder(library.home.data) / "sample")])
    status = finish(library, runs.sync(library, progress=progress_bar), is_searchable_enough=False)
    options = ["--home", str(library.home.data), *["--lexical"] * library.lexical]
    query = arguments.query or _QUERY
    is_error, result = anyio.run(_search_over_mcp, options, query)
    if is_error:
        raise MailFathomError(result)
    print(
        styled(
            f"\nsearch_emails({query!r}) over MCP, retrievalMode {result['retrievalMode']}:\n", BOLD
        )
    )
    print_matches(result)
    print(styled(f"Try your own: mailfathom search {shlex.join(options)} 'your question'"))
    return status


async def _search_over_mcp(options: list[str], query: str) -> tuple[bool, Any]:
    command = ["-m", "mailfathom", "serve", "--no-sync", *options]
    async with Client(
        StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    ) as client:
        answer = await client.call_tool("search_emails", {"queryText": query, "resultLimit": 3})
    return answer.is_error, answer.structured_content or getattr(answer.content[0], "text", "")
