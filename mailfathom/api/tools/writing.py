"""prepare_reply, and the tools that write: each group is absent without its flag."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import Field

from mailfathom.api.writing import drafts, export, reply, tags
from mailfathom.mail.mime import attachment_name
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.model.message import Person
from mailfathom.model.request import Request
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.selection import select
from mailfathom.query.read import attachments, lookup
from mailfathom.rendering import budget
from mailfathom.rendering.detailed import common as wire
from mailfathom.rendering.detailed.common import Json
from mailfathom.rendering.fence import THIRD_PARTY, Fence
from mailfathom.workspace import Library

_MOST_IDS = 500


def _people(people: list[Person]) -> list[Json]:
    return budget.fitting(
        [wire.filled({"address": p.address, "name": p.name}) for p in people], 2200
    )


class ReplyRequest(Request):
    stored_email_id: str
    mode: reply.Mode = "reply"


def prepare_reply(library: Library, request: ReplyRequest) -> Json:
    """Work out the recipients, subject and quoted text of a reply or a forward. Writes nothing."""
    found = reply.prepare(library, request.stored_email_id, request.mode)
    quotation = budget.fitting_text(found.quotation, 4000)
    cut = [f"The quotation has {len(found.quotation):,} characters; a draft gets all of it."] * (
        quotation != found.quotation
    )
    return wire.filled(
        {
            "accountId": found.account,
            "sender": found.sender and str(found.sender),
            "subject": found.subject,
            **wire.some(
                "attachmentNames", [file.name for file in found.files], "attachmentCount", 600
            ),
            "quotedText": Fence().around(quotation),
            "notices": [*cut, THIRD_PARTY],
        }
    ) | {
        "to": _people(found.to),
        "cc": _people(found.cc),
        "recipientCount": len(found.to) + len(found.cc),
    }


def create_mail_draft(library: Library, request: drafts.CreateRequest) -> Json:
    """Save a draft for the user to review; it is never sent. To reply or forward give inReplyTo and
    only your new text: recipients, subject and the quoted original are filled in."""
    return _saved(library, drafts.create(library, request))


def update_mail_draft(library: Library, request: drafts.UpdateRequest) -> Json:
    """Replace a draft made by create_mail_draft. What is not given stays. Refused once the user has
    edited or sent it."""
    return _saved(library, drafts.update(library, request))


def _saved(library: Library, saved: drafts.Saved) -> Json:
    with suppress(MailFathomError):  # the draft is saved, whether or not the index shows it yet
        library.supervisor.sync([saved.account], rebuild=False, seconds=3)
    draft, notices = saved.draft, saved.notices[:10]
    shown = {"to": _people(draft.to), "cc": _people(draft.cc), "bcc": _people(draft.bcc)}
    count = len(draft.to) + len(draft.cc) + len(draft.bcc)
    if unlisted := count - sum(map(len, shown.values())):
        notices.append(f"The draft has {unlisted} more recipients than there is room to list here.")
    return wire.filled(
        {
            "draftId": saved.draft_id,
            "accountId": saved.account,
            "folderAlias": saved.folder,
            "sender": str(draft.sender),
            **shown,
            "recipientCount": count,
            "subject": draft.subject,
            "bodyStart": Fence().around(wire.shortened(draft.body, 300)),
            **wire.some(
                "attachmentNames", [file.name for file in draft.files], "attachmentCount", 600
            ),
            "notices": notices,
        }
    )


def tag_emails(library: Library, request: tags.TagRequest) -> Json:
    """Add or remove tags on mail chosen by id or by filter: mark read or unread, flag, or set a
    keyword. This changes the user's real mailbox. It cannot delete or hide mail."""
    tagged = tags.tag(library, request)
    result: Json = {
        "changedCount": len(tagged.changed),
        "matchedCount": tagged.matched,
        "failedCount": len(tagged.failed),
        "notices": tagged.notices,
    }
    if tagged.failed:
        result |= {
            "changedIds": sorted(tagged.changed)[:_MOST_IDS],
            "failures": budget.fitting(
                [{"storedEmailId": id_, "reason": why} for id_, why in tagged.failed.items()], 2500
            ),
            "notices": [
                *tagged.notices,
                "Only some mails changed. Long lists are cut; list_emails with a tag: filter has"
                " them all.",
            ],
        }
    return result


class SaveRequest(attachments.AttachmentRequest):
    file_name: str = Field("", max_length=200)


class ExportRequest(Filters):
    thread_ids: list[str] = Field([], max_length=100)


class GourceRequest(Filters):
    file_name: str = Field("mail.gource", max_length=200)


class Exports:
    """The tools that write files, all of them into one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save_attachment(self, library: Library, request: SaveRequest) -> Json:
        """Save one attachment as a file in the export folder. Never overwrites."""
        part = attachments.attachment_part(library, request)
        name = export.given_name(request.file_name) if request.file_name else attachment_name(part)
        return {
            "path": str(export.write_new(self._folder, name, part.content)),
            "sizeBytes": len(part.content),
        }

    def export_emails(self, library: Library, request: ExportRequest) -> Json:
        """Save the original .eml files of some threads, or of all mail that passes the filters,
        in a new folder inside the export folder."""
        with library.view() as view:
            selection = select(view, request)
            chosen = selection.messages
            if request.thread_ids:
                threads = view.catalog.messages("thread")
                chosen = chosen & np.isin(
                    threads,
                    [threads[lookup.thread_rows(view, id_)[0]] for id_ in request.thread_ids],
                )
            notices = wire.notices(view, selection, has_mail_text=False)
        if not (rows := np.flatnonzero(chosen).tolist()):
            raise Refused(
                " ".join(["No mail passes these filters, so nothing was written.", *notices])
            )
        path, missing = export.export_mails(library, self._folder, rows)
        notices += [
            f"{len(missing)} mails are no longer at their source, and were not written."
        ] * bool(missing)
        return wire.filled(
            {
                "path": str(path),
                "exportedCount": len(rows) - len(missing),
                "missingIds": missing[:_MOST_IDS],
                "notices": notices,
            }
        )

    def export_gource(self, library: Library, request: GourceRequest) -> Json:
        """Write a log of the mail that passes the filters, for the Gource visualiser."""
        with library.view() as view:
            selection = select(view, request)
            lines = export.gource_log(view, selection)
            undated = int(selection.messages.sum()) - len(lines)
            notices = wire.notices(
                view, selection, [f"{undated} undated mails were left out."] * bool(undated), False
            )
        path = export.write_new(
            self._folder, export.given_name(request.file_name), "".join(lines).encode()
        )
        return {"path": str(path), "lineCount": len(lines), "notices": notices}
