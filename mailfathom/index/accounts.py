"""What is stored about accounts and their folders, and which of those may be served."""

import json
from functools import cached_property

from mailfathom.backends.overlap import conflict_of
from mailfathom.config.settings import Config
from mailfathom.index.database import Database
from mailfathom.index.records import PIPELINE
from mailfathom.model.account import covers
from mailfathom.model.errors import nearest
from mailfathom.model.stored import Failure, StoredAccount, StoredFolder

_FAILED = "skipped JOIN feeds ON feeds.id = feed WHERE problem IS NOT NULL"


class Accounts:
    """The stored accounts, read once for all snapshots until the index or the config changes."""

    def __init__(self, db: Database, config: Config) -> None:
        self._config = config
        rows = db.rows(
            "SELECT id, synced_at, problem, complete_since, notices, matched_exclusions, pipeline"
            " FROM accounts"
        )
        self.stored: dict[str, StoredAccount] = {}
        # An earlier release has indexed these accounts, and this one has not yet.
        self.outdated: set[str] = set()
        for name, synced_at, problem, complete_since, notices, matched, pipeline in rows:
            self.stored[name] = StoredAccount(
                synced_at, problem, complete_since, notices.splitlines(), json.loads(matched)
            )
            if pipeline and pipeline < PIPELINE:
                self.outdated.add(name)
        folders = "SELECT id, account, path, role, synced_at, is_stale FROM folders"
        self.all_folders = [
            StoredFolder(*row) for row in db.rows(f"{folders} ORDER BY account, path")
        ]
        self.failure_counts: dict[str, int] = dict(
            db.rows(f"SELECT account, count(*) FROM {_FAILED} GROUP BY 1")
        )

    @cached_property
    def served_folders(self) -> dict[int, StoredFolder]:
        """Return the folders of the listed accounts that are not excluded, by their ids."""
        listed = self._config.accounts
        return {
            folder.id: folder
            for folder in self.all_folders
            if folder.account in listed
            and folder.account not in self.withheld
            and not listed[folder.account].excludes(folder.path)
        }

    @cached_property
    def withheld(self) -> dict[str, str]:
        """Return the accounts whose mail may hold what the config means to exclude, and why."""
        reasons = {}
        for name, account in self._config.accounts.items():
            paths = [folder.path for folder in self.all_folders if folder.account == name]
            if not paths:
                continue
            if conflict := conflict_of(name, self._config.accounts):
                reasons[name] = conflict
            matched = set(self.stored[name].matched_exclusions)
            for exclusion in set(account.exclude_folders) - matched:
                if not any(covers(exclusion, path) for path in paths):
                    reasons[name] = (
                        f"exclude_folders of {name} names {exclusion!r}, which has never matched a"
                        f" folder. The nearest is {nearest(exclusion, paths)}. Correct it or, if"
                        " the folder is new, run `mailfathom index`."
                    )
        return reasons


def failures(db: Database) -> list[Failure]:
    """Return the mails that could not be indexed, sorted by account and name."""
    name = "iif(name = '', key, name || ': ' || key)"
    rows = db.rows(f"SELECT account, {name}, problem FROM {_FAILED} ORDER BY 1, 2")
    return [Failure(*row) for row in rows]
