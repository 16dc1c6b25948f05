"""The tools that find and read attachments."""

from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import PagedResult, local_time
from mailfathom.api.tool import tool
from mailfathom.index.memo import Memo
from mailfathom.mail.documents.kinds import Document
from mailfathom.model.errors import Refused, UnreadableMail
from mailfathom.model.location import Flag
from mailfathom.model.request import request
from mailfathom.model.snippet import Snippet
from mailfathom.model.stored import StoredMail
from mailfathom.model.wording import counted
from mailfathom.query.filter.selection import select
from mailfathom.query.operators import separate_operators
from mailfathom.query.read import lookup
from mailfathom.query.read.attachments import FindAttachmentsRequest, find_files

if TYPE_CHECKING:
    from mailfathom.mail.mime import Part


# The later pages of a long text come from here, so that its file is extracted only once.
_recently_read = Memo(capacity=4)


@dataclass(frozen=True, kw_only=True)
class FoundAttachment:
    stored_email_id: str
    position: int
    file_name: str
    media_type: str
    size_bytes: int
    is_inline: bool = False
    subject: str
    sender_address: str
    received_at: datetime | None
    extracts: list[Snippet]


@dataclass(frozen=True, kw_only=True)
class FoundAttachments(PagedResult):
    attachments: list[FoundAttachment]
    not_yet_read_count: int
    unreadable_count: int
    partly_read_count: int
    understood: str  # These are the operators that were found in the query's text.


@tool(FindAttachmentsRequest)
def find_attachments(context: Context, request: FindAttachmentsRequest) -> FoundAttachments:
    """Find attached files by name, type or the text inside them (PDF, Office, invitations)."""
    with context.snapshot() as snapshot:
        typed = separate_operators(snapshot, request.query_text)
        selection = select(snapshot, request, typed.filter)
        files, page, unsearched = find_files(snapshot, selection, request, typed)
        notices = notices_for(context, snapshot, selection, typed.problems)
    if count := unsearched["pending"]:
        notices.append(f"The text of {counted(count, 'attachment')} is not indexed yet; names are.")
    if (count := unsearched["cut"]) and request.query_text:
        notices.append(
            f"{counted(count, 'attachment')} could be searched only in part, as text has a limit."
        )
    found = [
        FoundAttachment(
            stored_email_id=mail.stored_id,
            position=file.position,
            file_name=file.name,
            media_type=file.media_type,
            size_bytes=file.size,
            is_inline=bool(file.is_inline),
            subject=mail.subject,
            sender_address=mail.sender.address,
            received_at=local_time(mail.received_at),
            extracts=extracts,
        )
        for file, mail, extracts in files
    ]
    return FoundAttachments(
        attachments=found,
        not_yet_read_count=unsearched["pending"],
        unreadable_count=unsearched["unreadable"],
        partly_read_count=unsearched["cut"],
        understood=typed.filter,
        total_count=page.total,
        cursors=page.cursors,
        notices=notices,
    )


@request
class AttachmentRequest:
    stored_email_id: str = field(kw_only=False)
    position: Annotated[
        int,
        Field(ge=0, description="From 0, in the order of attachmentNames; pictures follow them"),
    ] = field(default=0, kw_only=False)


@request
class ReadRequest(AttachmentRequest):
    offset: Annotated[int, Field(ge=0, description="Continue at nextOffset")] = 0


@dataclass(frozen=True)
class AttachmentContent:
    file_name: str
    media_type: str
    size_bytes: int
    text: str  # It runs from `offset` to the end.
    offset: int
    original_character_count: int
    image: bytes | None = field(repr=False)  # A picture comes as a JPEG, in place of any text.
    hidden_text_removed: bool
    notices: list[str]


@tool(ReadRequest)
def read_attachment(context: Context, request: ReadRequest) -> AttachmentContent:
    """Read one attachment: a document's text in pages, or a picture."""
    mail = mail_with_attachment(context, request)
    key = mail.stored_id, mail.parts, request.position
    if not request.offset:
        _recently_read.forget(key)
    document = _recently_read.get(key, lambda: _extracted(context, mail, request.position))
    file, length = mail.attachments[request.position], len(document.text)
    return AttachmentContent(
        file_name=file.name,
        media_type=file.media_type,
        size_bytes=file.size,
        text=document.text[request.offset :],
        offset=request.offset,
        original_character_count=length,
        image=document.image,
        hidden_text_removed=document.had_hidden_text,
        notices=[f"Only the first {length:,} characters of this file can be read."]
        if document.is_cut
        else [],
    )


def mail_with_attachment(context: Context, request: AttachmentRequest) -> StoredMail:
    """Return the mail, after checking that the attachment is there to be read."""
    with context.snapshot() as snapshot:
        mail, location, *_ = lookup.find(snapshot, request.stored_email_id)
    if request.position >= len(mail.attachments):
        raise Refused(
            "Invalid argument 'position': this mail has"
            f" {counted(len(mail.attachments), 'attachment')}, counted from 0."
        )
    if mail.attachments[request.position].size:
        return mail
    if location.flags & Flag.PARTIAL:
        raise _unreadable("the mail is larger than the account's max_message_mb")
    raise _unreadable("it is empty, or was never downloaded")


def original_part(context: Context, mail: StoredMail, position: int) -> "Part":
    from mailfathom.sync.originals import Originals  # It brings the whole parser along.

    try:
        with closing(Originals(context)) as originals:
            return originals.attachments(mail)[position]
    except UnreadableMail as error:
        raise _unreadable(error) from None


def _extracted(context: Context, mail: StoredMail, position: int) -> Document:
    from mailfathom.sync.extraction import Extractor

    try:
        with context.extractor.borrowed(Extractor) as extractor:
            return extractor.read(original_part(context, mail, position))
    except UnreadableMail as error:
        raise _unreadable(error) from None


def _unreadable(reason: object) -> Refused:
    return Refused(f"The attachment cannot be read: {reason}.")
