"""The tools that read mail and threads."""

from typing import Self

from pydantic import Field, model_validator

from mailfathom.mail.links import numbers_in
from mailfathom.model import message
from mailfathom.model.ids import thread_id
from mailfathom.model.request import Request
from mailfathom.query.filter.filters import Scoped
from mailfathom.query.filter.selection import Shown, everything, select
from mailfathom.query.read import bodies, lookup, threads
from mailfathom.query.read.listing import Excerpts
from mailfathom.rendering import budget
from mailfathom.rendering.detailed import common as wire
from mailfathom.rendering.detailed.common import Json
from mailfathom.rendering.fence import Fence
from mailfathom.workspace import Library, View

_MOST_MAILS = 10
_MOST_PARTICIPANTS = 300
_EARLIER_MAILS = 30  # whose text a continued thread counts as read
_ROLES = {
    message.Field.TO: "to",
    message.Field.CC: "cc",
    message.Field.BCC: "bcc",
    message.Field.REPLY_TO: "replyTo",
    message.Field.VIA: "sender",
}


class ContentRequest(Request):
    stored_email_ids: list[str] | None = Field(None, min_length=1, max_length=_MOST_MAILS)
    thread_id: str = ""
    start_at: int = Field(0, ge=0, description="With threadId: the first mail to show, from 0")
    head_chars: int | None = Field(None, ge=0, description="Cut each body to this length")
    offset: int = Field(0, ge=0, description="Continue a cut body at its nextOffset")
    include_quoted: bool = Field(False, description="Also quotations, signatures and footers")
    include_links: bool = Field(False, description="Give each [link N] in full")

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        if bool(self.stored_email_ids) == bool(self.thread_id):
            raise ValueError("Give either storedEmailIds or threadId")
        if self.stored_email_ids and len(set(self.stored_email_ids)) < len(self.stored_email_ids):
            raise ValueError("storedEmailIds holds an id twice")
        if self.start_at and not self.thread_id:
            raise ValueError("startAt goes with threadId")
        return self


def get_email_content(library: Library, request: ContentRequest) -> Json:
    """Read up to 10 mails by id, or a whole thread in order without its repeated quotations.
    Returns headers, cleaned text and the list of attachments."""
    with library.view() as view:
        result: Json = {}
        selection, notices = everything(view), []
        reader = bodies.ThreadReader()
        if request.thread_id:
            rows = lookup.thread_rows(view, request.thread_id).tolist()
            for mail in view.reader.mails(
                rows[max(0, request.start_at - _EARLIER_MAILS) : request.start_at]
            ):
                reader.note(mail.body)
            wanted, rest = (
                rows[request.start_at :][:_MOST_MAILS],
                rows[request.start_at + _MOST_MAILS :],
            )
            if request.offset:  # it continues one mail
                wanted, rest = wanted[:1], wanted[1:] + rest
            result = {"messageCount": len(rows)}
            if rest:
                result["unreadThreadMessages"] = [
                    mail.stored_id for mail in view.reader.mails(rest[:50])
                ]
            notices += wire.more(request.start_at + len(wanted), len(rows), "mails")
        else:
            by_id = {id_: lookup.row_of(view, id_) for id_ in request.stored_email_ids or ()}
            wanted = list(dict.fromkeys(filter(None, by_id.values())))
        read = reader.read if request.thread_id else bodies.alone
        mails = selection.show(view, wanted)
        readings = [
            bodies.Reading(m.mail.body.text) if request.include_quoted else read(m.mail.body)
            for m in mails
        ]
        room = budget.room_beside([result, wire.notices(view, selection, notices)]) - 150
        room -= (
            60 * (len(request.stored_email_ids or ()) - len(wanted)) if not request.thread_id else 0
        )
        emails = _within_budget(view, request, mails, readings, notices, room)
        if not request.thread_id:
            found = dict(zip(wanted, emails, strict=True))
            failure = {"code": 53002, "message": lookup.GONE}
            emails = [
                found[row] if row else {"storedEmailId": id_[:40], "failure": failure}
                for id_, row in by_id.items()
            ]
        if any(reading.quoted_omitted or reading.signature_omitted for reading in readings):
            notices.append(
                "Quoted mail, signatures and footers were left out; includeQuoted shows them."
            )
        return {"emails": emails, **result, "notices": wire.notices(view, selection, notices)}


def _within_budget(
    view: View,
    request: ContentRequest,
    mails: list[Shown],
    readings: list[bodies.Reading],
    notices: list[str],
    left: int,
) -> list[Json]:
    """The mails share the budget, and a short one leaves its share to the longer ones."""
    fence = Fence()
    emails: dict[int, Json] = {}
    for i in sorted(range(len(mails)), key=lambda i: len(readings[i].text)):
        share = left // (len(mails) - len(emails))
        content = _content(view, mails[i], share // 5)
        content["body"] = _body(
            mails[i].mail.body, readings[i], request, fence, share - budget.tokens_in(content) - 150
        )
        emails[i] = {"storedEmailId": mails[i].mail.stored_id, "content": content}
        left -= budget.tokens_in(emails[i])
    contents = [emails[i]["content"] for i in range(len(mails))]
    cut = [i for i, content in enumerate(contents) if "nextOffset" in content["body"]["plainText"]]
    if cut:  # a mail reads differently in its thread, so its offsets hold only there
        way = (
            f"this threadId and startAt {request.start_at + cut[0]}"
            if request.thread_id
            else "that mail alone"
        )
        notices.append(f"A body was cut: call again with {way}, and its nextOffset as offset.")
    if any("attachmentCount" in c or "participantCount" in c["headers"] for c in contents):
        notices.append(
            "A list was cut. A mail read alone has more room, and count_emails and"
            " find_attachments with filter id:… have it all."
        )
    return [emails[i] for i in range(len(mails))]


def _content(view: View, shown: Shown, room: int) -> Json:
    """`room` is for each list whose length the mail's sender decides."""
    mail, recipients = shown.mail, view.reader.recipients(shown.mail.row)
    people = [
        ("from", mail.sender),
        *((_ROLES[field], person) for field, person in recipients if field in _ROLES),
    ]
    lists = [person.address for field, person in recipients if field == message.Field.LIST]
    participants = budget.fitting(
        [
            wire.filled({"role": role, "address": p.address, "displayName": p.name})
            for role, p in people[:_MOST_PARTICIPANTS]
        ],
        room,
    )
    listed = [
        {
            "position": position,
            "fileName": _within(file.name, room // 2),
            "mediaType": file.media_type,
            "sizeBytes": file.size,
        }
        | ({"isInline": True} if file.is_inline else {})
        for position, file in enumerate(mail.attachments)
        if file.is_picture_in_text or not file.is_inline
    ]
    files = budget.fitting(listed, room)
    headers = {
        "subject": _within(mail.subject, room // 2),
        "sentAt": wire.iso(mail.sent_at),
        "receivedAt": wire.iso(mail.received_at),
        "messageId": mail.internet_id and _within(f"<{mail.internet_id}>", room // 2),
        "listId": "".join(lists),
        "participants": participants,
        "participantCount": len(people) if len(people) > len(participants) else None,
    }
    return wire.filled(
        {
            "threadId": thread_id(mail.thread),
            **wire.place(view, shown),
            "sizeBytes": shown.location.size,
            "headers": wire.filled(headers),
            "attachmentCount": len(listed) if len(listed) > len(files) else None,
        }
    ) | {"attachments": files}


def _within(text: str, tokens: int) -> str:
    if len(text) < tokens // 4:
        return text
    return wire.shortened(text, len(budget.fitting_text(text, tokens)))


def _body(
    body: message.Body, reading: bodies.Reading, request: ContentRequest, fence: Fence, room: int
) -> Json:
    text, start = reading.text, request.offset
    asked = text[start : None if request.head_chars is None else start + request.head_chars]
    links = (
        [{"number": number, "url": url} for number, url in enumerate(body.links, 1)]
        if request.include_links
        else []
    )
    shown = budget.fitting_text(asked, room * 2 // 3 if links else room)
    # The links that stand in this part of the text come first.
    numbers = numbers_in(shown)
    links.sort(key=lambda link: link["number"] not in numbers)
    links = links[
        : budget.largest(len(links), lambda n: budget.tokens_in([shown, links[:n]]) <= room)
    ]
    is_cut = start + len(shown) < len(text)
    plain_text = {
        "text": fence.around(shown),
        "originalCharacterCount": len(text),
        "truncatedBy": "readCharacterBudget"
        if shown != asked
        else "bodyCharacterLimit"
        if is_cut
        else "none",
        "nextOffset": start + len(shown) if is_cut else None,
    }
    return wire.filled(
        {
            "plainText": wire.filled(plain_text),
            "availability": "encryptedNotReadableLocally" if body.is_encrypted else "readable",
            "hiddenTextRemoved": body.had_hidden_text or None,
            "quotedCharactersOmitted": reading.quoted_omitted or None,
            "signatureCharactersOmitted": reading.signature_omitted or None,
            "linkCount": len(body.links) or None,
            "links": links,
        }
    )


class OverviewRequest(Request):
    thread_id: str
    start_at: int = Field(0, ge=0)


def get_thread_overview(library: Library, request: OverviewRequest) -> Json:
    """The reply tree of a thread, one line a mail: id, date, sender and first words. Cheaper than
    reading a long thread."""
    with library.view() as view:
        rows = lookup.thread_rows(view, request.thread_id)
        tree = threads.reply_tree(view, rows)[request.start_at :][:200]
        mails = everything(view).show(view, [row for row, _ in tree])
        lines = budget.fitting(
            [_overview_line(shown, depth) for shown, (_, depth) in zip(mails, tree, strict=True)],
            budget.room_beside(wire.notices(view, everything(view))) - 1300,
        )
        more = wire.more(request.start_at + len(lines), len(rows), "mails")
        (first,) = view.reader.mails(rows[:1].tolist())
        return {
            "threadId": thread_id(first.thread),
            "subject": wire.shortened(first.subject, 300),
            "messageCount": len(rows),
            "overview": Fence().around("\n".join(lines)),
            "notices": wire.notices(view, everything(view), more),
        }


def _overview_line(shown: Shown, depth: int) -> str:
    mail = shown.mail
    marks = " [draft]" if shown.is_draft else ""
    if mail.attachment_names:
        marks += f" [{len(mail.attachment_names)} attached]"
    return (
        f"{'  ' * min(depth, 12)}{mail.stored_id}"
        f" {wire.iso(mail.received_at, 'minutes') or 'undated'}"
        f" {wire.shortened(mail.sender.name or mail.sender.address, 40)}:"
        f" {Excerpts(mail.body).of_length(80)}{marks}"
    )


class RelatedRequest(Scoped):
    thread_id: str
    result_limit: int = Field(10, ge=1, le=50)


def find_related_threads(library: Library, request: RelatedRequest) -> Json:
    """Other threads on the same matter as this one, judged by content, subject and people."""
    with library.view() as view:
        selection = select(view, request)
        rows = lookup.thread_rows(view, request.thread_id)
        related = threads.related_threads(view, rows, selection.messages, request.result_limit)
        found = [
            wire.filled(
                {
                    "threadId": thread_id(shown.mail.thread),
                    "storedEmailId": shown.mail.stored_id,
                    "subject": budget.fitting_text(shown.mail.subject, 60),
                    "senderAddress": budget.fitting_text(shown.mail.sender.address, 40),
                    "receivedAt": wire.iso(shown.mail.received_at),
                    "relevanceRank": round(match.score, 3),
                    "alikeIn": match.reasons,
                }
            )
            for match, shown in zip(
                related, selection.show(view, [match.row for match in related]), strict=True
            )
        ]
        return {
            "threads": found,
            "notices": wire.notices(view, selection, has_mail_text=bool(found)),
        }
