"""The commands `index`, `rebuild` and `remove`."""

from argparse import Namespace
from contextlib import AbstractContextManager
from functools import partial

from mailfathom.api.mailbox import Mailbox
from mailfathom.api.notices import warning_on_size
from mailfathom.api.tools.status import AccountReport
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.terminal import progress_bar, styled, tell
from mailfathom.model.errors import ModelUnavailable, Refused
from mailfathom.model.progress import Advance
from mailfathom.system.logs import log_to

_FINISHED = "Finished an earlier removal. No text of that account is left."


def run_index(arguments: Namespace) -> int:
    mailbox = mailbox_of(arguments, lexical=arguments.no_embed)
    admin = mailbox.admin
    if arguments.name is not None and len(arguments.paths) != 1:
        raise Refused("--name needs exactly one PATH.")
    for name in admin.add(*arguments.paths, name=arguments.name):
        tell(f"Added the account {name} ({admin.accounts[name].kind}).")
    for path in arguments.paths:
        for sentence in admin.skipped_files(path):
            tell(sentence)
    if not admin.accounts and admin.finish_removal():
        print(_FINISHED)
        return 0
    reports = admin.sync(partial(_progress_with_warning, mailbox))
    if not reports:
        raise Refused(
            "There is no mail to index yet. Name some, as in `mailfathom index ~/Maildir`, or run"
            " `mailfathom init`."
        )
    status = finish(mailbox, reports, is_searchable_enough=arguments.no_embed or arguments.watch)
    if arguments.watch:
        tell("Watching for changes. Ctrl-C stops.")
        log_to(mailbox.home)
        admin.watch()
    return status


def _progress_with_warning(
    mailbox: Mailbox, title: str, total: int
) -> AbstractContextManager[Advance]:
    """Speak up as soon as the size is known, before hours have gone into it."""
    if warning := warning_on_size(max(total, mailbox.admin.message_count)):
        tell(warning)
    return progress_bar(title, total)


def run_rebuild(arguments: Namespace) -> int:
    mailbox = mailbox_of(arguments)
    return finish(
        mailbox, mailbox.admin.rebuild(progress_bar, arguments.download), arguments.no_embed
    )


def finish(mailbox: Mailbox, reports: list[AccountReport], is_searchable_enough: bool) -> int:
    """Print the reports of a sync, do the slow work that follows it, and return the exit status."""
    for report in reports:
        line = f"{report.account_id}: {report.new_or_changed:,} new or changed"
        line += f", {report.removed:,} removed"
        if report.failed:
            line += f", {report.failed:,} unreadable (see `mailfathom status`)"
        print(styled(line), flush=True)
        if report.problem:
            tell(f"mailfathom: {report.account_id}: {report.problem}")
    if not is_searchable_enough:
        mailbox.admin.read_attachments(progress_bar)
        try:
            mailbox.admin.embed(progress_bar)
        except ModelUnavailable as error:
            tell(
                f"{error} The mail is searchable by its words; run `mailfathom index` again to"
                " embed it."
            )
    return int(any(report.problem for report in reports))


def run_remove(arguments: Namespace) -> None:
    name, has_emptied_mirror = mailbox_of(arguments).admin.remove(arguments.account)
    done = f"Removed {name} and all its text from the index. The mail itself was not touched."
    print(styled(done if name else _FINISHED))
    if has_emptied_mirror:
        tell(
            "mail.db was damaged and has been emptied. Other remote accounts are downloaded again."
        )
