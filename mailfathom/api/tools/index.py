"""The tools about the index itself."""

from pydantic import Field

from mailfathom.index import attachments
from mailfathom.model.errors import Refused
from mailfathom.model.request import Request
from mailfathom.query.filter.filters import Names
from mailfathom.query.filter.selection import everything
from mailfathom.query.rank.semantic import semantic_coverage
from mailfathom.query.read import status
from mailfathom.rendering import budget
from mailfathom.rendering.detailed import common as wire
from mailfathom.rendering.detailed.common import Json
from mailfathom.system.locks import BACKGROUND_DOWN, is_being_done
from mailfathom.text.invisible import one_line
from mailfathom.workspace import Library

_SYNC_SECONDS = 20  # that a call waits; clients give up at about a minute


class Continued(Request):
    start_at: int = Field(0, ge=0)


def list_accounts(library: Library, request: Continued) -> Json:
    """The accounts, their folders with roles and unread counts, and the named scopes."""
    with library.view() as view:
        counts, config = status.folder_counts(view), view.config
        folders = [
            wire.filled(
                {
                    "accountId": folder.account,
                    "folderAlias": folder.path,
                    "role": folder.role,
                    "totalEmails": counts[folder.id][0],
                    "unreadEmails": counts[folder.id][1],
                    "synchronizedAt": wire.iso(folder.synced_at),
                    "wasSynchronized": folder.synced_at is not None,
                }
            )
            for folder in view.folders.values()
        ]
        scopes = [wire.filled({"name": name, **dict(s)}) for name, s in config.scopes.items()]
        is_down = is_being_done(library.home, BACKGROUND_DOWN)
        result: Json = {
            "accounts": [
                {
                    "accountId": account.id,
                    "displayName": config.accounts[account.id].display_name or account.id,
                    "state": account.state,
                    "folders": [],
                }
                for account in status.account_statuses(view)
            ],
            "folderCount": len(folders),
            "scopes": [*scopes, {"name": "all", "description": "All mail"}],
            "defaultScope": config.search.default_scope or "all",
            "synchronizationEnabled": library.is_kept_fresh and not is_down,
            "notices": status.account_notices(view),
        }
    shown = budget.fitting(folders[request.start_at :], budget.room_beside(result))
    for account in result["accounts"]:
        account["folders"] = [f for f in shown if f["accountId"] == account["accountId"]]
    result["notices"] += wire.more(request.start_at + len(shown), len(folders), "folders")
    return result


def index_status(library: Library, request: Continued) -> Json:
    """How complete and fresh the index is, and which mails could not be indexed."""
    result = full_status(library)
    failures, result["failures"] = result["failures"], []
    result["failures"] = budget.fitting(
        failures[request.start_at :][:50], budget.room_beside(result)
    )
    result["notices"] += wire.more(
        request.start_at + len(result["failures"]), len(failures), "failures"
    )
    return result


def full_status(library: Library) -> Json:
    with library.view() as view:
        served, config = everything(view).messages, view.config
        failures = [f for f in view.reader.failures() if f.account in config.accounts]
        accounts = [
            wire.filled(
                {
                    "accountId": account.id,
                    "kind": config.accounts[account.id].kind,
                    "state": account.state,
                    "messageCount": status.message_count(view, account.id),
                    "synchronizedAt": wire.iso(account.stored.synced_at),
                    "completeSince": wire.iso(account.stored.complete_since),
                    "problem": account.stored.problem,
                }
            )
            for account in status.account_statuses(view)
        ]
        owners = view.catalog.attachments("message")
        because = (
            "set in the config" if config.semantic.model else view.catalog.meta("chosen_because")
        )
        return {
            "messageCount": int(served.sum()),
            "semanticCoverage": semantic_coverage(view, served),
            "model": view.embedder.name if library.is_semantic else None,
            "modelReason": (because or "the default")
            if library.is_semantic
            else "semantic search is switched off",
            "sizeBytes": sum(path.stat().st_size for path in library.home.data.glob("*.db*")),
            "attachmentsNotYetRead": int(
                served[owners[attachments.in_state(view.database, "pending")]].sum()
            ),
            "accounts": accounts,
            "failedCount": len(failures),
            "failures": [
                {"accountId": f.account, "name": one_line(f.name, 300), "reason": f.problem}
                for f in failures
            ],
            "notices": [*status.account_notices(view), *status.unlisted_notices(view)],
        }


class SyncRequest(Request):
    accounts: Names = []
    rebuild: bool = Field(False, description="Index everything afresh; searches keep working")


def sync_index(library: Library, request: SyncRequest) -> Json:
    """Look for new mail now. Rarely needed: the index normally keeps itself fresh."""
    names = [library.config.account_id(name) for name in request.accounts] or list(
        library.config.accounts
    )
    if not names:
        raise Refused(
            "There is no account to sync. Run `mailfathom index PATH` or `mailfathom init`."
        )
    reports = library.supervisor.sync(names, request.rebuild, _SYNC_SECONDS)
    if reports is None:
        return {
            "state": "running",
            "notices": ["The sync goes on in the background. Searches work meanwhile."],
        }
    accounts = [
        wire.filled(
            {
                "accountId": r.account,
                "newOrChanged": r.read,
                "removed": r.removed,
                "failed": r.failed,
                "problem": r.problem,
            }
        )
        for r in reports
    ]
    with library.view() as view:
        count = int(everything(view).messages.sum())
        return {
            "state": "finished",
            "accounts": accounts,
            "messageCount": count,
            "notices": status.account_notices(view),
        }
