"""The accounts, and the state of the index."""

from mailfathom.api.tools.status import AccountList, IndexStatus, SyncResult
from mailfathom.model.wording import counted
from mailfathom.rendering.concise import sheet
from mailfathom.rendering.concise.sheet import Sheet, lines, row, sheet_of
from mailfathom.rendering.detailed.fields import more


@sheet_of.register
def _accounts(result: AccountList) -> Sheet:
    heading = lines(
        f"now: {result.now:%A} {result.now.isoformat(timespec='minutes')}; timeZone:"
        f" {result.time_zone}",
        row(f"me: {', '.join(result.me) or 'unknown'}"),
        *(row(f"account {a.account_id}", a.display_name, a.state) for a in result.accounts),
        *(row(f"scope {s.name}", s.description, s.filter) for s in result.scopes if s.filter),
        f"default scope: {result.default_scope}" if result.default_scope != "all" else "",
        "account | folder | mails | unread | role",
    )
    items = [
        row(f.account_id, f.folder_alias, f.total_emails, f.unread_emails, f.role)
        for account in result.accounts
        for f in account.folders
    ]

    def way_on(shown: int) -> str:
        return "".join(more(result.start_at + shown, result.folder_count, "folder"))

    return Sheet(heading, items, result.notices, way_on, has_mail_text=False)


@sheet_of.register
def _status(result: IndexStatus) -> Sheet:
    model = f"{result.semantic_coverage:.1%} embedded with {result.model}" if result.model else ""
    unread = result.attachments_not_yet_read
    heading = lines(
        f"{counted(result.message_count, 'message')}, {result.size_bytes / 1e6:,.1f} MB on disk",
        f"{model or 'No model'} ({result.model_reason})",
        f"{counted(unread, 'attachment')} not read yet" if unread else "",
        *(
            row(
                f"{account.account_id} ({account.kind})",
                counted(account.message_count, "message"),
                account.state,
                f"synced {sheet.minute(account.synchronized_at)}"
                if account.synchronized_at
                else "",
            )
            for account in result.accounts
        ),
    )
    items = [row(failure.account_id, failure.name, failure.reason) for failure in result.failures]

    def way_on(shown: int) -> str:
        return "".join(more(result.start_at + shown, result.failed_count, "failure"))

    return Sheet(heading, items[:50], result.notices, way_on)


@sheet_of.register
def _sync(result: SyncResult) -> Sheet:
    items = [
        row(
            account.account_id,
            f"{account.new_or_changed} new or changed, {account.removed} removed,"
            f" {account.failed} failed",
            account.problem or "",
        )
        for account in result.accounts
    ]
    heading = f"The sync is {result.state}; {counted(result.message_count, 'message')}"
    return Sheet(heading, items, result.notices, has_mail_text=False)
