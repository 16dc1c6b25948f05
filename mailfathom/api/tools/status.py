"""The tools about the accounts and the index themselves."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from mailfathom.api.context import Context
from mailfathom.api.notices import (
    State,
    account_states,
    is_background_down,
    notices_for,
    notices_on_unlisted,
    warning_on_size,
)
from mailfathom.api.summaries import local_time
from mailfathom.api.tool import Effects, tool
from mailfathom.model.errors import Refused
from mailfathom.model.request import request
from mailfathom.query.filter.filters import Names
from mailfathom.query.filter.me import my_identities
from mailfathom.query.filter.selection import everything
from mailfathom.query.rank.semantic import semantic_coverage
from mailfathom.query.read.counts import folder_counts, message_count
from mailfathom.text.invisible import one_line

if TYPE_CHECKING:
    from mailfathom.sync.indexer import Report

_MOST_IDENTITIES = 20
_SYNC_SECONDS = 20  # A call waits this long, since clients give up after about a minute.


@request
class Continued:
    start_at: Annotated[int, Field(ge=0)] = 0


@dataclass(frozen=True)
class FolderInfo:
    account_id: str
    folder_alias: str
    role: str
    total_emails: int
    unread_emails: int
    synchronized_at: datetime | None


@dataclass(frozen=True)
class AccountInfo:
    account_id: str
    display_name: str
    state: State
    folders: list[FolderInfo]


@dataclass(frozen=True)
class ScopeInfo:
    name: str
    filter: str
    description: str


@dataclass(frozen=True)
class AccountList:
    now: datetime
    time_zone: str
    me: list[str]  # These are the user's own addresses, each with its name if one is known.
    accounts: list[AccountInfo]
    folder_count: int
    scopes: list[ScopeInfo]
    default_scope: str
    synchronization_enabled: bool
    notices: list[str]
    start_at: int = field(repr=False)  # So many folders are left out at the start.


@tool(Continued)
def list_accounts(context: Context, request: Continued) -> AccountList:
    """Today's date, who the user is, the accounts, their folders with unread counts, and scopes."""
    with context.snapshot() as snapshot:
        counts, config = folder_counts(snapshot), snapshot.config
        folders = [
            FolderInfo(
                name, folder.path, folder.role, *counts[folder.id], local_time(folder.synced_at)
            )
            for name in config.accounts
            for folder in snapshot.folders.values()
            if folder.account == name
        ]
        accounts = [
            AccountInfo(
                account.id,
                config.accounts[account.id].display_name or account.id,
                account.state,
                [
                    folder
                    for folder in folders[request.start_at :]
                    if folder.account_id == account.id
                ],
            )
            for account in account_states(context, snapshot)
        ]
        scopes = [
            ScopeInfo(name, one.filter, one.description) for name, one in config.scopes.items()
        ]
        return AccountList(
            now=datetime.now().astimezone(),
            time_zone=_time_zone(),
            me=[str(person) for person in my_identities(snapshot)[:_MOST_IDENTITIES]],
            accounts=accounts,
            folder_count=len(folders),
            scopes=[*scopes, ScopeInfo("all", "", "All mail")],
            default_scope=config.search.default_scope or "all",
            synchronization_enabled=context.supervisor.keeps_fresh
            and not is_background_down(context),
            notices=notices_for(context, snapshot),
            start_at=request.start_at,
        )


def _time_zone() -> str:
    """Return a name such as Europe/Berlin or, if the system has none, an abbreviation."""
    from tzlocal import get_localzone_name

    with suppress(LookupError, ValueError):  # TZ may hold a rule in place of a name.
        if name := get_localzone_name():
            return name
    return datetime.now().astimezone().tzname() or ""


@dataclass(frozen=True)
class AccountStatus:
    account_id: str
    kind: str
    state: State
    message_count: int
    synchronized_at: datetime | None
    complete_since: datetime | None
    problem: str | None


@dataclass(frozen=True)
class FailedMail:
    account_id: str
    name: str
    reason: str


@dataclass(frozen=True)
class IndexStatus:
    message_count: int
    semantic_coverage: float
    model: str | None
    model_reason: str
    size_bytes: int
    attachments_not_yet_read: int
    accounts: list[AccountStatus]
    failed_count: int
    failures: list[FailedMail]
    notices: list[str]
    start_at: int = field(repr=False)  # So many failures are left out at the start.


@tool(Continued)
def index_status(context: Context, request: Continued) -> IndexStatus:
    """How complete and fresh the index is, and which mails could not be indexed."""
    on_unlisted, is_semantic = notices_on_unlisted(context), context.is_semantic
    with context.snapshot() as snapshot:
        served, listed = everything(snapshot).messages, snapshot.config.accounts
        failures = [failure for failure in snapshot.failures() if failure.account in listed]
        accounts = [
            AccountStatus(
                account_id=name,
                kind=listed[name].kind,
                state=state,
                message_count=message_count(snapshot, name),
                synchronized_at=local_time(stored.synced_at),
                complete_since=local_time(stored.complete_since),
                problem=stored.problem,
            )
            for name, state, stored in account_states(context, snapshot)
        ]
        unread = snapshot.attachments.message[snapshot.attachments.in_state("pending")]
        on_size = warning_on_size(int(served.sum()))
        return IndexStatus(
            message_count=int(served.sum()),
            semantic_coverage=semantic_coverage(snapshot),
            model=snapshot.embedder.name if is_semantic else None,
            model_reason=snapshot.reason_for_embedder
            if is_semantic
            else "semantic search is switched off",
            size_bytes=sum(path.stat().st_size for path in context.home.data.glob("*.db*")),
            attachments_not_yet_read=int(served[unread].sum()),
            accounts=accounts,
            failed_count=len(failures),
            failures=[
                FailedMail(f.account, one_line(f.name, 300), f.problem)
                for f in failures[request.start_at :]
            ],
            notices=notices_for(context, snapshot, own=filter(None, [*on_unlisted, on_size])),
            start_at=request.start_at,
        )


@request
class SyncRequest:
    accounts: Names = field(default_factory=list)
    rebuild: Annotated[
        bool, Field(description="Index everything afresh; searches keep working")
    ] = False


@dataclass(frozen=True)
class AccountReport:
    account_id: str
    new_or_changed: int
    removed: int
    failed: int
    problem: str | None


@dataclass(frozen=True)
class SyncResult:
    state: Literal["running", "finished"]
    accounts: list[AccountReport]
    message_count: int
    notices: list[str]


@tool(SyncRequest, Effects(is_read_only=False, may_reach_server=True))
def sync_index(context: Context, request: SyncRequest) -> SyncResult:
    """Look for new mail now. Rarely needed: the index normally keeps itself fresh."""
    config = context.config
    if not (names := list(map(config.account_id, request.accounts)) or list(config.accounts)):
        raise Refused(
            "There is no account to sync. Run `mailfathom index PATH` or `mailfathom init`."
        )
    reports = context.supervisor.sync(names, request.rebuild, _SYNC_SECONDS)
    with context.snapshot() as snapshot:
        count, notices = int(everything(snapshot).messages.sum()), notices_for(context, snapshot)
    if reports is None:
        notices.append("The sync goes on in the background. Searches work meanwhile.")
        return SyncResult("running", [], count, notices)
    return SyncResult("finished", list(map(account_report, reports)), count, notices)


def account_report(report: "Report") -> AccountReport:
    return AccountReport(report.account, report.read, report.removed, report.failed, report.problem)
