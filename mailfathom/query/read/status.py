"""The state of the index and of each account, so that a gap never looks like "no matches"."""

import shlex
import time
from typing import Literal, NamedTuple

import numpy as np

from mailfathom.backends.common.source import Flag
from mailfathom.index.messages import StoredAccount, StoredFolder
from mailfathom.index.mirror.store import stored_accounts
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.read.groups import once_each
from mailfathom.system.locks import BACKGROUND_DOWN, is_being_done
from mailfathom.workspace import View

_STALE_SECONDS = 24 * 3600
_MOST_NOTICES = 5
_DOWN = "The server's background process has died, and is about to be started again."
State = Literal["unbuilt", "building", "stale", "ready"]


class AccountStatus(NamedTuple):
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


def is_stale(folder: StoredFolder) -> bool:
    return bool(folder.is_stale) or (folder.synced_at or 0) < time.time() - _STALE_SECONDS


def account_statuses(view: View) -> list[AccountStatus]:
    stored = view.catalog.until_any_write("accounts", view.reader.accounts)
    is_down, statuses = is_being_done(view.library.home, BACKGROUND_DOWN), []
    for name in view.config.accounts:
        account = stored.get(name, StoredAccount())
        if reason := view.withheld_accounts.get(name):
            account = account._replace(problem=f"None of its mail is served. {reason}")
        state: State = "ready"
        if is_down:
            state = "stale"
            account = account._replace(problem=account.problem or _DOWN)
        elif account.synced_at is None and not account.problem:
            is_running = view.library.is_kept_fresh or is_being_done(
                view.library.home, f"sync {name}"
            )
            state = "building" if is_running else "unbuilt"
        elif account.problem or (account.synced_at or 0) < time.time() - _STALE_SECONDS:
            state = "stale"
        statuses.append(AccountStatus(name, state, account))
    return statuses


def account_notices(view: View) -> list[str]:
    if not view.config.accounts:
        return [
            "The index has not been built: no mail has been added. Run `mailfathom index PATH` or"
            " `mailfathom init`."
        ]
    statuses = account_statuses(view)
    found = [status.notice for status in statuses if status.notice]
    found += [f"{status.id}: {notice}" for status in statuses for notice in status.stored.notices]
    others = [f"{len(found) - _MOST_NOTICES} more accounts need attention; see index_status."]
    gaps = view.catalog.until_any_write("gaps", view.reader.failure_counts)
    lacking = sum(count for name, count in gaps.items() if name in view.config.accounts)
    missing = [f"{lacking} mails could not be indexed; index_status names them."] if lacking else []
    notices = found[:_MOST_NOTICES] + others * (len(found) > _MOST_NOTICES) + missing
    outdated = view.catalog.until_any_write("outdated", view.reader.outdated_accounts)
    if not view.config.accounts.keys().isdisjoint(outdated):
        remedy = "that is under way" if view.library.is_kept_fresh else "run `mailfathom index`"
        notices.append(
            "An earlier release made this index. Until its mail has been read again, newer filters"
            f" such as list: may miss some of it; {remedy}."
        )
    return notices


def unlisted_notices(view: View) -> list[str]:
    """Return a sentence on each account that is stored, and that the config does not list."""
    return [
        f"The account {name} is stored here, but the config does not list it, so it is not served."
        f" To delete its text, run `mailfathom remove {shlex.quote(name)}`."
        for name in sorted(
            stored_accounts(view.library.home, view.database) - view.config.accounts.keys()
        )
    ]


def folder_counts(view: View) -> dict[int, tuple[int, int]]:
    """For each folder, how many messages it holds and how many of them are unread."""
    where, places = Conditions(view), view.catalog.locations
    size = max(view.folders, default=0) + 1
    total, unread = (
        np.bincount(
            once_each(places.message[chosen], places.folder[chosen]), minlength=size
        ).tolist()
        for chosen in (where.served(), where.served() & ~where.flagged(Flag.SEEN))
    )
    return {folder: (total[folder], unread[folder]) for folder in view.folders}


def message_count(view: View, account: str) -> int:
    where = Conditions(view)
    chosen = where.served() & where.in_folders(where.folders_of([account]))
    return int(view.catalog.mask(view.catalog.locations.message[chosen]).sum())
