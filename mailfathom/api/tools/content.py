"""get_email_content."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import Summary, local_time, summary_of
from mailfathom.api.tool import tool
from mailfathom.index.snapshot import Snapshot
from mailfathom.model import message
from mailfathom.model.request import request
from mailfathom.query.filter.selection import everything
from mailfathom.query.located import LocatedMail, locate
from mailfathom.query.read import bodies, lookup

_MOST_IDS = 10
_MOST_IN_A_TRANSCRIPT = 120
_EARLIER_MAILS = 30  # A thread that is continued counts the text of so many mails as read.
_ROLES = {
    message.Field.TO: "to",
    message.Field.CC: "cc",
    message.Field.BCC: "bcc",
    message.Field.REPLY_TO: "replyTo",
    message.Field.VIA: "sender",
}


@request
class ContentRequest:
    stored_email_ids: Annotated[list[str] | None, Field(min_length=1, max_length=_MOST_IDS)] = (
        field(default=None, kw_only=False)
    )
    thread_id: str = ""
    start_at: Annotated[
        int, Field(ge=0, description="With threadId: the first mail to show, from 0")
    ] = 0
    head_chars: Annotated[int | None, Field(ge=0, description="Cut each body to this length")] = (
        None
    )
    offset: Annotated[int, Field(ge=0, description="Continue a cut body at its nextOffset")] = 0
    include_quoted: Annotated[
        bool, Field(description="Also quotations, signatures and footers")
    ] = False
    include_links: Annotated[bool, Field(description="Give each [link N] in full")] = False
    limit: Annotated[int | None, Field(ge=1)] = None  # This is the most mails of a thread.

    def __post_init__(self) -> None:
        if bool(self.stored_email_ids) == bool(self.thread_id):
            raise ValueError("Give either storedEmailIds or threadId")
        if self.stored_email_ids and len(set(self.stored_email_ids)) < len(self.stored_email_ids):
            raise ValueError("storedEmailIds holds an id twice")
        if self.start_at and not self.thread_id:
            raise ValueError("startAt goes with threadId")


@dataclass(frozen=True)
class Participant:
    role: str  # It is "from", "to", "cc", "bcc", "replyTo" or "sender".
    address: str
    display_name: str

    def __str__(self) -> str:
        return str(message.Person(self.address, self.display_name))


@dataclass(frozen=True)
class AttachedFile:
    position: int
    file_name: str
    media_type: str
    size_bytes: int
    is_inline: bool = False


@dataclass(frozen=True)
class EmailBody:
    text: str  # It starts at `offset`, and has at most `head_chars` characters.
    offset: int
    original_character_count: int
    is_encrypted: bool
    hidden_text_removed: bool
    quoted_characters_omitted: int
    signature_characters_omitted: int
    links: list[str]  # These are the targets of "[link 1]", "[link 2]" and so on.


@dataclass(frozen=True)
class Email:
    summary: Summary
    sent_at: datetime | None
    size_bytes: int
    list_id: str
    participants: list[Participant]
    attachments: list[AttachedFile]
    body: EmailBody


@dataclass(frozen=True)
class Emails:
    emails: list[Email]
    missing_ids: list[str]  # No mail has these ids.
    message_count: int | None  # This is the length of the whole thread, if one was asked for.
    following_ids: list[str]  # These are the next mails of the thread, up to 50.
    notices: list[str]
    request: ContentRequest = field(repr=False)


@tool(ContentRequest, limit=_MOST_IDS, if_concise={"limit": _MOST_IN_A_TRANSCRIPT})
def get_email_content(context: Context, request: ContentRequest) -> Emails:
    """Read up to 10 mails by id, or a whole thread in order without its repeated quotations.
    [picture N] in a text is the attachment at position N."""
    with context.snapshot() as snapshot:
        notices = notices_for(context, snapshot)
        if request.thread_id:
            return _thread(snapshot, request, notices)
        rows = {id_: lookup.row_of(snapshot, id_) for id_ in request.stored_email_ids or ()}
        mails = locate(snapshot, everything(snapshot), [row for row in rows.values() if row])
        emails = [
            email_of(snapshot, located, bodies.alone(located.mail.body), request)
            for located in mails
        ]
        return Emails(
            emails, [id_ for id_, row in rows.items() if not row], None, [], notices, request
        )


def _thread(snapshot: Snapshot, request: ContentRequest, notices: list[str]) -> Emails:
    rows, start = lookup.thread_rows(snapshot, request.thread_id).tolist(), request.start_at
    count = 1 if request.offset else request.limit or len(rows)  # An offset continues one mail.
    reader = bodies.ThreadReader()
    for mail in snapshot.messages.load(rows[max(0, start - _EARLIER_MAILS) : start]):
        reader.note(mail.body, mail.sender.address)
    mails = locate(snapshot, everything(snapshot), rows[start : start + count])
    emails = [
        email_of(
            snapshot, located, reader.read(located.mail.body, located.mail.sender.address), request
        )
        for located in mails
    ]
    following = [mail.stored_id for mail in snapshot.messages.load(rows[start + count :][:50])]
    return Emails(emails, [], len(rows), following, notices, request)


def email_of(
    snapshot: Snapshot, located: LocatedMail, reading: bodies.Reading, request: ContentRequest
) -> Email:
    mail, body = located.mail, located.mail.body
    if request.include_quoted:
        reading = bodies.Reading(body.text)
    end = None if request.head_chars is None else request.offset + request.head_chars
    recipients = snapshot.messages.recipients_of(mail.row)
    named = [Participant(_ROLES[kind], *person) for kind, person in recipients if kind in _ROLES]
    return Email(
        summary=summary_of(snapshot, located),
        sent_at=local_time(mail.sent_at),
        size_bytes=located.location.size,
        list_id="".join(
            person.address for kind, person in recipients if kind == message.Field.LIST
        ),
        participants=[Participant("from", *mail.sender), *named],
        attachments=[
            AttachedFile(position, file.name, file.media_type, file.size, bool(file.is_inline))
            for position, file in enumerate(mail.attachments)
            if file.is_picture_in_text or not file.is_inline
        ],
        body=EmailBody(
            text=reading.text[request.offset : end],
            offset=request.offset,
            original_character_count=len(reading.text),
            is_encrypted=body.is_encrypted,
            hidden_text_removed=body.had_hidden_text,
            quoted_characters_omitted=reading.quoted_omitted,
            signature_characters_omitted=reading.signature_omitted,
            links=body.links,
        ),
    )
