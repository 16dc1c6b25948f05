"""Parses the command line, runs a command, and turns any failure into one plain message."""

import gc
import io
import os
import sys
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from contextlib import ExitStack
from importlib import import_module
from typing import NoReturn

from mailfathom import __version__


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "search" in sys.argv and ("unrecognized" in message or "-h/" in message):
            message += ". Put a query that has a -word in quotation marks"
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def build_parser() -> ArgumentParser:
    # These may stand before or after the command, so neither place may set a default.
    common = _Parser(add_help=False, argument_default=SUPPRESS)
    common.add_argument("--home", metavar="DIR", help="keep the config and the databases in DIR")
    common.add_argument("--config", metavar="FILE", help="use this config file")
    common.add_argument(
        "--lexical", action="store_true", help="words only: fetch and load no model"
    )
    parser = _Parser(
        prog="mailfathom",
        parents=[common],
        description="Search your own mail, and serve it to assistants over MCP.",
    )
    parser.add_argument("--version", action="version", version=f"mailfathom {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, module: str, text: str) -> ArgumentParser:
        added = commands.add_parser(name, parents=[common], help=text, description=text)
        added.set_defaults(run=(module, name))
        return added

    index = command("index", "indexing", "add mail, and bring the index up to date")
    index.add_argument("paths", nargs="*", metavar="PATH", help="mail to save as an account")
    index.add_argument("--name", help="that account's id")
    index.add_argument("--no-embed", action="store_true", help="stop when the mail is searchable")
    index.add_argument("--watch", action="store_true", help="go on following changes")

    search = command("search", "reading", "search the mail")
    search.add_argument(
        "text", nargs="+", metavar="TEXT", help='words; "a phrase" is required, -word excludes'
    )
    search.add_argument("--filter", metavar="F", help="such as 'from:ana and date:7d..'")
    search.add_argument("--scope", metavar="S", help="a named filter from the config")
    search.add_argument("--limit", type=int, metavar="N", help="1 to 50 matches (default 20)")
    search.add_argument(
        "--also", action="append", metavar="TEXT", help="another wording; up to 5 times"
    )
    search.add_argument("--sort", choices=["relevance", "newest"], help="newest: good ones by date")
    search.add_argument("--threads", action="store_true", help="only each thread's best mail")
    search.add_argument("--json", action="store_true", help="print search_emails's result")

    show = command("show", "showing", "read a mail or a thread")
    show.add_argument("id", metavar="ID", help="a storedEmailId or a threadId")
    show.add_argument("--quoted", action="store_true", help="with quoted mail and signatures")

    serve = command("serve", "serving", "serve MCP (the default)")
    serve.add_argument("--watch", action=BooleanOptionalAction, default=True, help="follow changes")
    serve.add_argument("--no-sync", action="store_true", help="read the index as it is")
    serve.add_argument("--concise", action="store_true", help="answer in plain text by default")
    serve.add_argument(
        "--http", metavar="[HOST:]PORT", help="speak streamable HTTP, with a bearer token"
    )
    serve.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="accept this Host, and listening beyond loopback",
    )

    init = command("init", "setting_up", "find your mail, or set up a provider's account")
    init.add_argument("address", nargs="?", metavar="ADDRESS", help="your mail address")
    init.add_argument("--provider", metavar="P", help="who hosts your domain, such as gmail")
    init.add_argument("--oauth", action="store_true", help="sign in to Gmail without a password")
    init.add_argument("--client-id", metavar="ID", help="your own client id for OAuth")
    init.add_argument("--client-secret", metavar="TEXT", help="what Google gives with it")
    init.add_argument(
        "--yes", "-y", action="store_true", help="add all that is found without asking"
    )
    login = command("login", "setting_up", "sign in, and keep the secret in the keyring")
    login.add_argument("account", metavar="ACCOUNT")
    login.add_argument("--device", action="store_true", help="OAuth with a code, for no browser")
    connect = command("connect", "setting_up", "register the server with an MCP client")
    connect.add_argument(
        "client", choices=["claude-code", "claude-desktop", "cursor", "codex", "vscode"]
    )
    connect.add_argument("--write", action="store_true", help="edit Claude Desktop's config")
    bundle = command("bundle", "bundling", "write an extension for Claude Desktop")
    bundle.add_argument("file", metavar="FILE", help="such as mailfathom.mcpb")
    command("doctor", "setting_up", "check everything, and name the fix for what fails")
    for parent in (serve, connect):
        parent.add_argument(
            "--allow-drafts", action="store_true", help="let assistants save drafts"
        )
        parent.add_argument(
            "--allow-tags", action="store_true", help="let them change flags and tags"
        )
        parent.add_argument("--allow-export", metavar="DIR", help="let them write files into DIR")

    status = command("status", "reading", "counts, size, coverage and failures")
    status.add_argument("--json", action="store_true", help="print index_status's result")
    rebuild = command("rebuild", "indexing", "index everything afresh")
    rebuild.add_argument("--no-embed", action="store_true", help="stop when the mail is searchable")
    rebuild.add_argument("--download", action="store_true", help="download remote mail again too")
    command("remove", "indexing", "forget an account and all its text").add_argument(
        "account", metavar="ACCOUNT"
    )

    evaluate = command("eval", "evaluating", "score labelled queries in each mode")
    evaluate.add_argument("queries", metavar="QUERIES.jsonl")
    evaluate.add_argument("--json", action="store_true", help="print the numbers")
    evaluate.add_argument("--html", metavar="FILE", help="write a page with charts")

    demo = command("demo", "demo", "try it on a sample mailbox, through a real MCP client")
    demo.add_argument("path", nargs="?", metavar="PATH", help="try it on this mail instead")
    demo.add_argument("--query", metavar="TEXT", help="what to search for")
    return parser


def _with_command(words: list[str]) -> list[str]:
    """`serve` is the default, with its options too."""
    for before, word in zip(["", *words], words, strict=False):
        is_value = before in ("--home", "--config", "--http", "--allow-export", "--allow-host")
        if word in ("-h", "--help", "--version") or not (word.startswith("-") or is_value):
            return words
    return ["serve", *words]


def main() -> None:
    os.umask(0o077)
    gc.set_threshold(50_000)  # imports and indexing make many objects, and few cycles
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only slow numpy's import
    if isinstance(sys.stdout, io.TextIOWrapper):  # mail is in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    arguments = build_parser().parse_args(_with_command(sys.argv[1:]))
    module, name = arguments.run
    try:
        run = getattr(import_module(f"mailfathom.cli.{module}"), f"run_{name}")
        with ExitStack() as arguments.cleanup:
            status = run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\nStopped. What was finished is kept.", file=sys.stderr)
        status = 130
    except BrokenPipeError:
        status = 141
    except Exception as error:
        from mailfathom.api.errors import describe
        from mailfathom.cli.terminal import tell

        tell(f"mailfathom: {describe(error)}")
        status = 1
    _exit(status or 0)


def _exit(status: int) -> NoReturn:
    """All is committed by now. Tidying up would wait for threads, and outlast a search."""
    sys.stderr.flush()
    os._exit(status)
