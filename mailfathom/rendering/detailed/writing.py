"""The JSON of replies, drafts, tags and exports."""

from mailfathom.api.tools.drafts import PreparedReply, SavedDraft
from mailfathom.api.tools.exports import ExportedEmails
from mailfathom.api.writing.tags import Tagged
from mailfathom.model.message import Person
from mailfathom.rendering import budget
from mailfathom.rendering.detailed.fields import (
    Json,
    detailed,
    filled,
    item,
    notices,
    shortened,
    some,
)
from mailfathom.rendering.fence import Fence

_MOST_IDS = 500
_MOST_NOTICES = 10
_LONGEST_QUOTATION = 4000  # These are tokens.


@detailed.register
def _reply(result: PreparedReply) -> Json:
    quotation, sentences = budget.fitting_text(result.quoted_text, _LONGEST_QUOTATION), []
    if quotation != result.quoted_text:
        sentences.append(
            f"The quotation has {len(result.quoted_text):,} characters; a draft gets all of it."
        )
    found = {
        "accountId": result.account_id,
        "sender": str(result.sender) if result.sender else None,
        "subject": result.subject,
        **some("attachmentNames", result.attachment_names, "attachmentCount", 600),
        "quotedText": Fence().around(quotation),
        "notices": notices(sentences, True),
    }
    return _with_recipients(filled(found), to=result.to, cc=result.cc)


@detailed.register
def _draft(result: SavedDraft) -> Json:
    draft = result.draft
    found = {
        "draftId": result.draft_id,
        "accountId": result.account_id,
        "folderAlias": result.folder_alias,
        "sender": str(draft.sender),
        "subject": draft.subject,
        "bodyStart": Fence().around(shortened(draft.body, 300)),
        **some("attachmentNames", [file.name for file in draft.files], "attachmentCount", 600),
        "notices": result.notices[:_MOST_NOTICES],
    }
    return filled(_with_recipients(found, to=draft.to, cc=draft.cc, bcc=draft.bcc))


def _with_recipients(result: Json, **fields: list[Person]) -> Json:
    """Add every recipient. Where that is too long, names are left out before any address is."""
    everyone = [(field, person) for field, people in fields.items() for person in people]
    room = budget.room_beside(result)
    listed = [filled({"address": person.address, "name": person.name}) for _, person in everyone]
    if budget.tokens_in(listed) > room:
        listed = budget.fitting([{"address": person.address} for _, person in everyone], room)
    if unlisted := len(everyone) - len(listed):
        result["notices"].append(
            f"There are {unlisted} more recipients than there is room to list."
        )
    result |= {field: [] for field in fields}
    for (field, _), person in zip(everyone, listed, strict=False):
        result[field].append(person)
    return result | {"recipientCount": len(everyone)}


@detailed.register
def _tagged(result: Tagged) -> Json:
    found: Json = {
        "changedCount": len(result.changed_ids),
        "matchedCount": result.matched_count,
        "failedCount": len(result.failures),
        "notices": list(result.notices),
    }
    if result.failures:
        failures = [{"storedEmailId": id_, "reason": why} for id_, why in result.failures.items()]
        found["changedIds"] = sorted(result.changed_ids)[:_MOST_IDS]
        found["failures"] = budget.fitting(failures, 2500)
        found["notices"].append(
            "Only some mails changed. Long lists are cut; list_emails with a tag: filter has"
            " them all."
        )
    return found


@detailed.register
def _exported(result: ExportedEmails) -> Json:
    return item(result, missing_ids=result.missing_ids[:_MOST_IDS])
