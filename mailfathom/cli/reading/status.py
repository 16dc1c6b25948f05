"""The commands `status` and `accounts`."""

from argparse import Namespace

from mailfathom.api.tools.status import AccountStatus
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import table, tell_notices
from mailfathom.cli.reading.options import print_json
from mailfathom.cli.terminal import BOLD, RED, local_time, page, styled
from mailfathom.model.wording import counted
from mailfathom.rendering.detailed.fields import all_fields
from mailfathom.rendering.for_people import for_people


def run_status(arguments: Namespace) -> None:
    status = mailbox_of(arguments).index_status()
    if arguments.json:
        print_json(all_fields(status))
        return
    model = status.model and f"{status.semantic_coverage:.1%} embedded with {status.model}"
    lines = [
        f"{counted(status.message_count, 'message')}, {status.size_bytes / 1e6:,.1f} MB on disk",
        styled(f"{model or 'No model'} ({status.model_reason})"),
    ]
    if status.attachments_not_yet_read:
        lines.append(f"{counted(status.attachments_not_yet_read, 'attachment')} not read yet")
    lines += map(_account, status.accounts)
    lines += (styled(for_people(notice, "terminal")) for notice in status.notices)
    lines += (styled(f"  {one.account_id}: {one.name}: {one.reason}") for one in status.failures)
    page(lines)


def _account(account: AccountStatus) -> str:
    synced = f", synced {local_time(account.synchronized_at)}" if account.synchronized_at else ""
    state = styled(account.state, "" if account.state == "ready" else RED)
    name = f"{styled(account.account_id, BOLD)} ({account.kind})"
    return f"{name}: {counted(account.message_count, 'message')}, {state}{synced}"


def run_accounts(arguments: Namespace) -> None:
    result = mailbox_of(arguments).list_accounts()
    if arguments.json:
        print_json(all_fields(result))
        return
    folders = table(
        ["mails", "unread", "account", "role", "folder"],
        [
            (one.total_emails, one.unread_emails, one.account_id, one.role, one.folder_alias)
            for account in result.accounts
            for one in account.folders
        ],
    )
    scopes = [(one.name, one.description, one.filter) for one in result.scopes if one.filter]
    me = styled(f"You are {', '.join(result.me) or 'unknown; see identity.addresses'}.")
    page([me, "", *folders, *([""] if scopes else []), *table(["scope", "for", "filter"], scopes)])
    tell_notices(result.notices)
