"""The JSON of the results about the accounts and the index."""

from mailfathom.api.tools.status import AccountList, IndexStatus
from mailfathom.rendering import budget
from mailfathom.rendering.detailed.fields import (
    Json,
    all_fields,
    detailed,
    item,
    more,
    plain,
)

_MOST_FAILURES = 50


@detailed.register
def _accounts(result: AccountList) -> Json:
    found = all_fields(
        result, accounts=[all_fields(account, folders=[]) for account in result.accounts]
    )
    folders = [
        item(folder) | {"wasSynchronized": folder.synchronized_at is not None}
        for account in result.accounts
        for folder in account.folders
    ]
    shown = budget.fitting(folders, budget.room_beside(found))
    for account in found["accounts"]:
        account["folders"] = [
            folder for folder in shown if folder["accountId"] == account["accountId"]
        ]
    found["notices"] += more(result.start_at + len(shown), result.folder_count, "folder")
    return found


@detailed.register
def _status(result: IndexStatus) -> Json:
    found = all_fields(result, failures=[])
    found["failures"] = budget.fitting(
        plain(result.failures[:_MOST_FAILURES]), budget.room_beside(found)
    )
    found["notices"] += more(
        result.start_at + len(found["failures"]), result.failed_count, "failure"
    )
    return found
