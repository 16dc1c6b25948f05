"""The JSON of the parts that several results share."""

from mailfathom.api.summaries import FolderFreshness, Summary
from mailfathom.rendering import budget
from mailfathom.rendering.detailed.fields import Json, filled, iso, shortened, some

_MOST_FOLDERS = 20


def summary(mail: Summary) -> Json:
    return filled(
        {
            "storedEmailId": mail.stored_email_id,
            "threadId": mail.thread_id,
            "internetMessageId": mail.internet_message_id,
            "subject": shortened(mail.subject, 300),
            "senderAddress": mail.sender_address,
            "senderDisplayName": mail.sender_display_name,
            "sentVia": mail.sent_via,
            "toAddresses": mail.to_addresses,
            "toCount": mail.to_count,
            "receivedAt": iso(mail.received_at),
            **some("attachmentNames", mail.attachment_names, "attachmentCount", 600),
            "pictureCount": mail.picture_count or None,
            **place(mail),
        }
    )


def place(mail: Summary) -> Json:
    """Return where a mail is, and how to reach it there."""
    flags = mail.remote_flags
    return {
        "accountId": mail.account_id,
        "folderAlias": mail.folder_alias,
        **some("alsoIn", mail.also_in, "alsoInCount"),
        "remoteFlags": {
            "seen": flags.seen,
            "flagged": flags.flagged,
            "answered": flags.answered,
            "draft": flags.draft,
            **some("keywords", flags.keywords, "keywordCount"),
        },
        "remoteId": mail.remote_id,
        "contentAvailability": "exceededSizeLimit" if mail.is_partial else None,
        "link": mail.link,
    }


def slim(mail: Summary) -> Json:
    """Return the little that a row of a long list needs."""
    return filled(
        {
            "storedEmailId": mail.stored_email_id,
            "senderAddress": mail.sender_address or mail.sender_display_name,
            "sentVia": mail.sent_via,
            "subject": shortened(mail.subject, 200),
            "receivedAt": iso(mail.received_at),
            "unread": not mail.remote_flags.seen or None,
            "flagged": mail.remote_flags.flagged or None,
            "draft": mail.remote_flags.draft or None,
            "attachmentCount": len(mail.attachment_names) or None,
            "pictureCount": mail.picture_count or None,
        }
    )


def freshness(folders: list[FolderFreshness]) -> Json:
    listed = [
        {
            "accountId": folder.account_id,
            "folderAlias": folder.folder_alias,
            "synchronizedAt": iso(folder.synchronized_at),
            "wasSynchronized": folder.synchronized_at is not None,
        }
        for folder in folders[:_MOST_FOLDERS]
    ]
    listed = budget.fitting(listed, 1500)
    count = {"folderCount": len(folders)} if len(folders) > len(listed) else {}
    return {"folderFreshness": listed, **count}
