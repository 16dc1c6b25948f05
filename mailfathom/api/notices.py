"""The state of each account, and the notices that keep a gap from looking like "no matches"."""

import shlex
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from mailfathom.api.context import Context
from mailfathom.index.snapshot import Snapshot
from mailfathom.model.stored import StoredAccount
from mailfathom.model.wording import counted
from mailfathom.query.filter.selection import Selection
from mailfathom.system.locks import BACKGROUND_DOWN, is_being_done

State = Literal["unbuilt", "building", "stale", "ready"]

MEASURED_MAILS = 1_000_000
_STALE_SECONDS = 24 * 3600
_MOST_NOTICES = 5
_DOWN = "The server's background process has died, and is about to be started again."


class AccountState(NamedTuple):
    id: str
    state: State
    stored: StoredAccount

    @property
    def notice(self) -> str | None:
        problem, since = self.stored.problem, self.stored.complete_since
        back_to = f" It is complete back to {_day(since)}." if since else ""
        if self.state == "building":
            return f"The index of {self.id} is still building, so mail may be missing.{back_to}"
        if self.state == "unbuilt":
            return (
                f"The index of {self.id} has not been built yet, so mail is missing. Run"
                f" `mailfathom index`.{back_to}"
            )
        if problem:
            return f"The account {self.id} is stale, as its last sync failed. {problem}{back_to}"
        if self.state == "stale":
            return (
                f"The account {self.id} is stale: it was last synced on"
                f" {_day(self.stored.synced_at)}. Run `mailfathom index`."
            )
        return f"The account {self.id} holds mail only back to {_day(since)}." if since else None


def _day(moment: int | None) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def is_too_old(synced_at: int | None) -> bool:
    return (synced_at or 0) < time.time() - _STALE_SECONDS


def is_background_down(context: Context) -> bool:
    return is_being_done(context.home, BACKGROUND_DOWN)


def account_states(context: Context, snapshot: Snapshot) -> list[AccountState]:
    is_down, states = is_background_down(context), []
    for name in snapshot.config.accounts:
        account = snapshot.accounts.stored.get(name, StoredAccount())
        if reason := snapshot.accounts.withheld.get(name):
            account = account._replace(problem=f"None of its mail is served. {reason}")
        elif is_down and not account.problem:
            account = account._replace(problem=_DOWN)
        state: State = "ready"
        if account.synced_at is None and not account.problem:
            is_running = context.supervisor.keeps_fresh or is_being_done(
                context.home, f"sync {name}"
            )
            state = "building" if is_running else "unbuilt"
        elif account.problem or is_too_old(account.synced_at):
            state = "stale"
        states.append(AccountState(name, state, account))
    return states


def notices_for(
    context: Context,
    snapshot: Snapshot,
    selection: Selection | None = None,
    own: Iterable[str] = (),
) -> list[str]:
    """Return the notices on the accounts, then those on the filters, and then a tool's own."""
    on_filters = selection.notices if selection else ()
    return list(dict.fromkeys([*_on_accounts(context, snapshot), *on_filters, *own]))


def _on_accounts(context: Context, snapshot: Snapshot) -> list[str]:
    if not (listed := snapshot.config.accounts):
        return [
            "The index has not been built: no mail has been added. Run `mailfathom index PATH` or"
            " `mailfathom init`."
        ]
    states = account_states(context, snapshot)
    notices = [account.notice for account in states if account.notice]
    notices += [
        f"{account.id}: {notice}" for account in states for notice in account.stored.notices
    ]
    if (others := len(notices) - _MOST_NOTICES) > 0:
        notices[_MOST_NOTICES:] = [f"index_status has {counted(others, 'more notice')}."]
    if failed := sum(snapshot.accounts.failure_counts.get(name, 0) for name in listed):
        notices.append(f"{counted(failed, 'mail')} could not be indexed; see index_status.")
    if not snapshot.accounts.outdated.isdisjoint(listed):
        remedy = "that is under way" if context.supervisor.keeps_fresh else "run `mailfathom index`"
        notices.append(
            "An earlier release made this index. Until its mail has been read again, newer filters"
            f" such as list: may miss some of it; {remedy}."
        )
    return notices


def notices_on_unlisted(context: Context) -> list[str]:
    return [
        f"The account {name} is stored here, but the config does not list it, so it is not served."
        f" To delete its text, run `mailfathom remove {shlex.quote(name)}`."
        for name in context.unlisted_accounts()
    ]


def warning_on_size(mails: int) -> str:
    if mails <= MEASURED_MAILS:
        return ""
    return (
        f"This is {mails:,} mails, and MailFathom has been measured only up to {MEASURED_MAILS:,}."
        f" Expect slower searches, and about {mails / MEASURED_MAILS:.1f} GB of memory for each"
        " server. To index less, set exclude_folders or since, or give an account its own --home."
    )
