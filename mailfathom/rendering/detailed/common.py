"""The shapes that several tools' results share."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json

from mailfathom.backends.common.source import FLAG_NAMES, Flag
from mailfathom.index.messages import Location
from mailfathom.model.ids import thread_id
from mailfathom.query.filter.selection import Selection, Shown
from mailfathom.query.read.status import account_notices, is_stale
from mailfathom.rendering.budget import fitting
from mailfathom.rendering.fence import THIRD_PARTY
from mailfathom.workspace import View

Json = dict[str, Any]

_MOST_FOLDERS = 20
_MOST_NAMES = 20
_PARTIAL = Flag.PARTIAL.value
_FLAG_BITS = [(name, flag.value) for name, flag in FLAG_NAMES.items()]


def to_text(result: object) -> str:
    return to_json(result).decode()


def filled(fields: Json) -> Json:
    """Without null and empty fields, which cost tokens and say nothing."""
    return {name: value for name, value in fields.items() if value or value == 0}


def iso(moment: int | None, timespec: str = "seconds") -> str | None:
    """Write a time as the user's clock showed it, so that "yesterday evening" can be told."""
    if not moment:
        return None
    local = datetime.fromtimestamp(moment, UTC).astimezone()
    return local.isoformat(timespec=timespec).replace("+00:00", "Z")


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def more(shown: int, total: int, what: str) -> list[str]:
    """The notice for a list that `startAt` continues, given how far it has come."""
    if shown > total:
        return [f"There are only {total} {what}."]
    return [f"{total - shown} more {what} follow: call again with startAt {shown}."] * (
        shown < total
    )


def flags(location: Location) -> Json:
    found: Json = {name: bool(location.flags & bit) for name, bit in _FLAG_BITS}
    if location.keywords:
        found |= some("keywords", location.keywords, "keywordCount")
    return found


def some(name: str, items: list[str], count_name: str, tokens: int = 200) -> Json:
    """Return the start of a list and, if that is not all of it, its length."""
    shown = fitting(items[:_MOST_NAMES], tokens) if items else []
    return {name: shown, count_name: len(items)} if len(shown) < len(items) else {name: shown}


def place(view: View, shown: Shown) -> Json:
    """Where a mail is, and how to reach it there."""
    mail, location, folder, others = shown
    is_apple = view.config.accounts[folder.account].kind == "applemail" and mail.internet_id
    elsewhere = [
        f.path if f.account == folder.account else f"{f.account}: {f.path}" for f in others
    ]
    return {
        "accountId": folder.account,
        "folderAlias": folder.path,
        **some("alsoIn", elsewhere, "alsoInCount"),
        "remoteFlags": flags(location),
        "remoteId": location.remote_id,
        "contentAvailability": "exceededSizeLimit" if location.flags & _PARTIAL else None,
        "link": f"message://%3C{quote(mail.internet_id, safe='@')}%3E" if is_apple else None,
    }


def summary(view: View, shown: Shown) -> Json:
    mail = shown.mail
    return filled(
        {
            "storedEmailId": mail.stored_id,
            "threadId": thread_id(mail.thread),
            "internetMessageId": mail.internet_id and f"<{mail.internet_id}>",
            "subject": shortened(mail.subject, 300),
            "senderAddress": mail.sender.address,
            "senderDisplayName": mail.sender.name,
            "sentVia": mail.via,
            "toAddresses": [person.address or person.name for person in mail.first_to],
            "toCount": mail.to_count,
            "receivedAt": iso(mail.received_at),
            **some("attachmentNames", mail.attachment_names, "attachmentCount", 600),
            "pictureCount": mail.picture_count or None,
            **place(view, shown),
        }
    )


def freshness(view: View, selection: Selection) -> Json:
    def compute() -> Json:
        sizes = view.catalog.folder_sizes
        folders = [view.folders[id_] for id_ in selection.folders]
        folders.sort(
            key=lambda f: (not is_stale(f), f.role != "Inbox", -sizes.get(f.id, 0), f.path)
        )
        listed = [
            {
                "accountId": folder.account,
                "folderAlias": folder.path,
                "synchronizedAt": iso(folder.synced_at),
                "wasSynchronized": folder.synced_at is not None,
            }
            for folder in folders[:_MOST_FOLDERS]
        ]
        listed = fitting(listed, 1500)
        count = {"folderCount": len(folders)} if len(folders) > len(listed) else {}
        return {"folderFreshness": listed, **count}

    return view.catalog.until_any_write(("freshness", selection.folders), compute)


def notices(
    view: View, selection: Selection, own: Iterable[str] = (), has_mail_text: bool = True
) -> list[str]:
    found = [
        shortened(notice, 600) for notice in (*account_notices(view), *selection.notices, *own)
    ]
    return [*dict.fromkeys(found), THIRD_PARTY] if has_mail_text else list(dict.fromkeys(found))
