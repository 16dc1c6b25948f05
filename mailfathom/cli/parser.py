"""The commands and their options. It imports nothing slow, so that `--help` is instant."""

import sys
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from typing import NoReturn

from mailfathom import __version__

# It takes a command's name, the module that has `run_NAME`, and a line of help.
AddCommand = Callable[[str, str, str], ArgumentParser]

_GROUPS = ["sender", "recipient", "domain", "folder", "month", "thread", "list"]


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        is_exclusion = "-h/" in message or ("unrecognized" in message and ": --" not in message)
        if "search" in sys.argv and is_exclusion:
            message += ". Put a query that has a -word in quotation marks"
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def build_parser() -> ArgumentParser:
    # These may stand before or after the command, so neither place may set a default.
    common = _Parser(add_help=False, argument_default=SUPPRESS)
    common.add_argument("--home", metavar="DIR", help="keep the config and the databases in DIR")
    common.add_argument("--config", metavar="FILE", help="use this config file")
    _flag(common, "--lexical", "words only: fetch and load no model")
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

    for add in (_starting, _finding, _reading, _serving, _upkeep):
        add(command)
    return parser


def _starting(command: AddCommand) -> None:
    demo = command("demo", "demo", "try it on a sample mailbox, through a real MCP client")
    demo.add_argument("path", nargs="?", metavar="PATH", help="try it on this mail instead")
    demo.add_argument("--query", metavar="TEXT", help="what to search for")
    _flag(demo, "--web", "show it in your browser instead")

    init = command("init", "setting_up", "find your mail, or set up a provider's account")
    init.add_argument("address", nargs="?", metavar="ADDRESS", help="your mail address")
    init.add_argument("--provider", metavar="P", help="who hosts your domain, such as gmail")
    _flag(init, "--oauth", "sign in to Gmail without a password")
    init.add_argument("--client-id", metavar="ID", help="your own client id for OAuth")
    init.add_argument("--client-secret", metavar="TEXT", help="what Google gives with it")
    init.add_argument("--yes", "-y", action="store_true", help="add all that is found unasked")

    login = command("login", "setting_up", "sign in, and keep the secret in the keyring")
    login.add_argument("account", metavar="ACCOUNT")
    _flag(login, "--device", "OAuth with a code, for no browser")

    index = command("index", "indexing", "add mail, and bring the index up to date")
    index.add_argument("paths", nargs="*", metavar="PATH", help="mail to save as an account")
    index.add_argument("--name", help="that account's id")
    _flag(index, "--no-embed", "stop when the mail is searchable")
    _flag(index, "--watch", "go on following changes")

    web = command("web", "browsing", "search and read in your browser")
    _flag(web, "--no-sync", "read the index as it is")
    for parser in (web, demo):
        parser.add_argument("--port", type=int, metavar="N", help="the page's port (default 8766)")
        _flag(parser, "--no-open", "only print the page's address")


def _finding(command: AddCommand) -> None:
    def finder(name: str, module: str, text: str, is_paged: bool = True) -> ArgumentParser:
        parser = command(name, f"reading.{module}", text)
        parser.add_argument("--filter", metavar="F", help="such as 'from:ana newer_than:7d'")
        parser.add_argument("--scope", metavar="S", help="a named filter from the config")
        _flag(parser, "--junk", "include junk mail")
        parser.add_argument("--limit", type=int, metavar="N", help="show at most so many")
        if is_paged:
            parser.add_argument("--cursor", metavar="C", help="go on where a list has ended")
        _flag(parser, "--json", "print the tool's result")
        return parser

    search = finder("search", "searching", "search the mail", is_paged=False)
    search.add_argument(
        "text", nargs="+", metavar="TEXT", help='words; "a phrase" is required, -word excludes'
    )
    search.add_argument("--sort", choices=["relevance", "newest"], help="newest: good ones by date")
    _flag(search, "--threads", "only each thread's best mail")

    _flag(finder("list", "listing", "list mail, the newest first"), "--oldest", "the oldest first")

    triage = finder("triage", "listing", "list mail with the start of each text")
    triage.add_argument("--around", metavar="WORD", help="take the text at this word instead")

    count = finder("count", "counting", "count mail, in all or by group")
    count.add_argument("--by", choices=_GROUPS, help="list: your subscriptions")

    pending = finder("pending", "listing", "threads in which you owe a reply")
    _flag(pending, "--waiting", "those in which you wait for one instead")
    pending.add_argument("--older-than", metavar="AGE", help="such as 3d, 2w or 1m")

    people = finder("people", "people", "look up a person", is_paged=False)
    people.add_argument("name", nargs="+", metavar="NAME", help="a name or an address, or a part")

    files = finder("attachments", "attachments", "find attachments by their name or their text")
    files.add_argument("text", nargs="*", metavar="TEXT", help="words in the name or the file")
    files.add_argument("--type", metavar="T", help="such as pdf, spreadsheet or image")
    files.add_argument("--sort", choices=["relevance", "newest", "oldest", "largest"])
    for parser in (search, files):
        parser.add_argument(
            "--also", action="append", metavar="TEXT", help="another wording; up to 5 times"
        )

    events = finder("events", "events", "meetings and booked trips")
    events.add_argument("text", nargs="*", metavar="TEXT", help="words that an event must have")
    events.add_argument("--from", dest="start", metavar="DAY", help="the first day (default today)")
    events.add_argument("--to", dest="end", metavar="DAY", help="the last day (default 30 later)")

    related = finder("related", "searching", "other threads on the same matter", is_paged=False)
    related.add_argument("id", metavar="ID", help="the id of a thread, or of a mail in it")


def _reading(command: AddCommand) -> None:
    show = command("show", "reading.showing", "read a mail, a thread or an attachment")
    show.add_argument("id", metavar="ID", help="the id of a mail or a thread")
    _flag(show, "--quoted", "with quoted mail and signatures")
    _flag(show, "--tree", "who answered whom, with one line for each mail")

    save = command("save", "reading.attachments", "save the original of a mail, or an attachment")
    save.add_argument("id", metavar="ID", help="the id of a mail")
    save.add_argument("--to", metavar="DIR", default=".", help="the folder (default: this one)")
    for parser in (show, save):
        parser.add_argument(
            "position", nargs="?", type=int, metavar="POSITION", help="an attachment, from 0"
        )

    reply = command("reply", "reading.showing", "print the start of a reply; nothing is saved")
    reply.add_argument("id", metavar="ID", help="the id of a mail")
    reply.add_argument("--mode", choices=["reply", "replyAll", "forward"])

    accounts = command("accounts", "reading.status", "accounts, folders and scopes")
    status = command("status", "reading.status", "counts, size, coverage and failures")
    for parser in (show, reply, accounts, status):
        _flag(parser, "--json", "print the tool's result")


def _serving(command: AddCommand) -> None:
    serve = command("serve", "serving", "serve MCP (the default)")
    serve.add_argument("--watch", action=BooleanOptionalAction, default=True, help="follow changes")
    _flag(serve, "--no-sync", "read the index as it is")
    _flag(serve, "--concise", "answer in plain text by default")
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

    connect = command("connect", "setting_up", "register the server with an MCP client")
    connect.add_argument(
        "client", choices=["claude-code", "claude-desktop", "cursor", "codex", "vscode"]
    )
    _flag(connect, "--write", "edit Claude Desktop's config")
    for parser in (serve, connect):
        _flag(parser, "--allow-drafts", "let assistants save drafts")
        _flag(parser, "--allow-tags", "let them change flags and tags")
        parser.add_argument("--allow-export", metavar="DIR", help="let them write files into DIR")

    bundle = command("bundle", "bundling", "write an extension for Claude Desktop")
    bundle.add_argument("file", metavar="FILE", help="such as mailfathom.mcpb")


def _upkeep(command: AddCommand) -> None:
    command("doctor", "setting_up", "check everything, and name the fix for what fails")

    rebuild = command("rebuild", "indexing", "index everything afresh")
    _flag(rebuild, "--no-embed", "stop when the mail is searchable")
    _flag(rebuild, "--download", "download remote mail again too")

    remove = command("remove", "indexing", "forget an account and all its text")
    remove.add_argument("account", metavar="ACCOUNT")

    evaluate = command("eval", "evaluating", "score labelled queries in each mode")
    evaluate.add_argument("queries", metavar="QUERIES.jsonl")
    _flag(evaluate, "--json", "print the numbers")
    evaluate.add_argument("--html", metavar="FILE", help="write a page with charts")

    completion = command("completion", "completion", "print the completions for a shell")
    completion.add_argument("shell", choices=["bash", "zsh", "fish"])


def _flag(parser: ArgumentParser, name: str, text: str) -> None:
    parser.add_argument(name, action="store_true", help=text)
