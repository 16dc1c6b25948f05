"""index, rebuild and remove."""

from argparse import Namespace
from pathlib import Path

from mailfathom.cli.context import library_of
from mailfathom.cli.terminal import progress_bar, styled, tell
from mailfathom.errors import ModelUnavailable, Refused
from mailfathom.ingest import accounts
from mailfathom.ingest.embedding import embed
from mailfathom.ingest.extraction import index_attachments
from mailfathom.ingest.sync import Report
from mailfathom.library import Library
from mailfathom.onboarding import discovery
from mailfathom.sources.recognition import passed_over


def run_index(arguments: Namespace) -> int:
    library = library_of(arguments)
    if arguments.name is not None and len(arguments.paths) != 1:
        raise Refused("--name needs exactly one PATH.")
    for name in accounts.add_paths(
        library, [Path(path) for path in arguments.paths], arguments.name
    ):
        tell(f"Added the account {name} ({library.config.accounts[name].kind}).")
    for path in arguments.paths:
        for sentence in passed_over(Path(path).expanduser()):
            tell(sentence)
    discovery.adopt_token(library)
    if not library.config.accounts:
        raise Refused(
            "There is no mail to index yet. Name some, as in `mailfathom index ~/Maildir`, or run"
            " `mailfathom init`."
        )
    status = finish(
        library,
        accounts.sync(library, progress=progress_bar),
        arguments.no_embed or arguments.watch,
    )
    if arguments.watch:
        from mailfathom.ingest.keeper import keep_fresh
        from mailfathom.logs import log_to

        tell("Watching for changes. Ctrl-C stops.")
        log_to(library.home)
        library.lexical |= arguments.no_embed
        keep_fresh(library)
    return status


def run_rebuild(arguments: Namespace) -> int:
    library = library_of(arguments)
    return finish(library, accounts.rebuild(library, progress=progress_bar), arguments.no_embed)


def finish(library: Library, reports: list[Report], is_searchable_enough: bool) -> int:
    """Report stage one, and do stage two."""
    for report in reports:
        failed = (
            f", {report.failed:,} unreadable (see `mailfathom status`)" if report.failed else ""
        )
        print(
            styled(
                f"{report.account}: {report.read:,} new or changed, {report.removed:,}"
                f" removed{failed}"
            ),
            flush=True,
        )
        if report.problem:
            tell(f"mailfathom: {report.account}: {report.problem}")
    if not is_searchable_enough:
        index_attachments(library, progress_bar)
        try:
            embed(library, progress_bar)
        except ModelUnavailable as error:
            tell(
                f"{error} The mail is searchable by its words; run `mailfathom index` again to"
                " embed it."
            )
    return int(any(report.problem for report in reports))


def run_remove(arguments: Namespace) -> None:
    name = accounts.remove(library_of(arguments), arguments.account)
    print(
        styled(f"Removed {name} and all its text from the index. The mail itself was not touched.")
    )
