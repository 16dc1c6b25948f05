"""index, rebuild and remove."""

import threading
from argparse import Namespace
from pathlib import Path

from mailfathom.api.setup import discovery
from mailfathom.backends.recognition import passed_over
from mailfathom.cli.context import library_of
from mailfathom.cli.terminal import progress_bar, styled, tell
from mailfathom.model.errors import ModelUnavailable, Refused
from mailfathom.sync import accounts, removal, runs
from mailfathom.sync.embedding import embed
from mailfathom.sync.extraction import index_attachments
from mailfathom.sync.indexer import Report
from mailfathom.workspace import Library

_FINISHED = "Finished an earlier removal. No text of that account is left."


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
        if removal.finish_purge(library):
            print(_FINISHED)
            return 0
        raise Refused(
            "There is no mail to index yet. Name some, as in `mailfathom index ~/Maildir`, or run"
            " `mailfathom init`."
        )
    status = finish(
        library,
        runs.sync(library, progress=progress_bar),
        arguments.no_embed or arguments.watch,
    )
    if arguments.watch:
        from mailfathom.jobs.background import Mode
        from mailfathom.jobs.scheduler import Scheduler
        from mailfathom.system.logs import log_to

        tell("Watching for changes. Ctrl-C stops.")
        log_to(library.home)
        library.lexical |= arguments.no_embed
        scheduler = Scheduler(library, Mode.WATCH)
        scheduler.start()
        try:
            threading.Event().wait()
        finally:
            scheduler.stop()
    return status


def run_rebuild(arguments: Namespace) -> int:
    library = library_of(arguments)
    return finish(
        library, runs.rebuild(library, progress_bar, arguments.download), arguments.no_embed
    )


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
    name, has_emptied_mirror = removal.remove(library_of(arguments), arguments.account)
    done = f"Removed {name} and all its text from the index. The mail itself was not touched."
    print(styled(done if name else _FINISHED))
    if has_emptied_mirror:
        tell(
            "mail.db was damaged and has been emptied. Other remote accounts are downloaded again."
        )
