"""The JSON of whole mails and of a thread's overview."""

from collections.abc import Sized

from mailfathom.api.tools.content import Email, EmailBody, Emails
from mailfathom.api.tools.threads import OverviewLine, ThreadOverview
from mailfathom.model.errors import NO_SUCH_MAIL
from mailfathom.model.links import numbers_in
from mailfathom.rendering import budget
from mailfathom.rendering.detailed.fields import (
    Json,
    detailed,
    filled,
    iso,
    item,
    more,
    notices,
    plain,
    shortened,
)
from mailfathom.rendering.detailed.summaries import place
from mailfathom.rendering.fence import Fence
from mailfathom.rendering.page_urls import page_url

_MOST_PARTICIPANTS = 300
_NOT_FOUND = {"code": 53002, "message": NO_SUCH_MAIL}
_ROOM_FOR_NOTICES = 150


@detailed.register
def _emails(result: Emails) -> Json:
    request, sentences = result.request, list(result.notices)
    rest = filled(
        {"messageCount": result.message_count, "unreadThreadMessages": result.following_ids}
    )
    if result.message_count:
        sentences += more(request.start_at + len(result.emails), result.message_count, "mail")
    failures = {id_: {"storedEmailId": id_, "failure": _NOT_FOUND} for id_ in result.missing_ids}
    urls = list(filter(None, (page_url(email.summary.stored_email_id) for email in result.emails)))
    room = budget.room_beside([rest, sentences, failures, urls]) - _ROOM_FOR_NOTICES
    contents = _sharing(result.emails, room, request.include_links)
    sentences += _on_what_is_missing(result, contents)
    found = (
        filled({"storedEmailId": email.summary.stored_email_id, "content": content})
        for email, content in zip(result.emails, contents, strict=True)
    )
    emails = [failures.get(id_) or next(found) for id_ in request.stored_email_ids or ()] or list(
        found
    )
    return {"emails": emails, **rest, "notices": notices(sentences, True)}


def _sharing(emails: list[Email], room: int, with_links: bool) -> list[Json]:
    """The mails share the room, and a short one leaves its share to the longer ones."""
    fence, contents = Fence(), dict[int, Json]()
    for number in sorted(range(len(emails)), key=lambda number: len(emails[number].body.text)):
        share = room // (len(emails) - len(contents))
        content = _without_body(emails[number], share // 5)
        left = share - budget.tokens_in(content) - 170
        contents[number] = content | {"body": _body(emails[number].body, left, with_links, fence)}
        room -= budget.tokens_in(contents[number]) + 20
    return [contents[number] for number in range(len(emails))]


def _on_what_is_missing(result: Emails, contents: list[Json]) -> list[str]:
    sentences, bodies = [], [email.body for email in result.emails]
    cut = [n for n, content in enumerate(contents) if "nextOffset" in content["body"]["plainText"]]
    if cut:
        # A mail reads differently in its thread, so its offsets hold only there.
        in_thread = f"this threadId and startAt {result.request.start_at + cut[0]}"
        way = in_thread if result.request.thread_id else "that mail alone"
        sentences.append(f"A body was cut: call again with {way}, and its nextOffset as offset.")
    if any("attachmentCount" in one or "participantCount" in one["headers"] for one in contents):
        sentences.append(
            "A list was cut. A mail read alone has more room, and count_emails and"
            " find_attachments with filter id:… have it all."
        )
    shown = sum(len(content["body"].get("links", ())) for content in contents)
    if result.request.include_links and shown < sum(len(body.links) for body in bodies):
        sentences.append("Not all links fit. Each part of a text comes with the links in it.")
    if any(body.quoted_characters_omitted or body.signature_characters_omitted for body in bodies):
        sentences.append(
            "Quoted mail, signatures and footers were left out; includeQuoted shows them."
        )
    return sentences


def _without_body(email: Email, room: int) -> Json:
    """Each list whose length the mail's sender decides may take `room` tokens."""
    mail = email.summary
    participants = budget.fitting(plain(email.participants[:_MOST_PARTICIPANTS]), room)
    listed = [
        item(file, file_name=_within(file.file_name, room // 2)) for file in email.attachments
    ]
    files = budget.fitting(listed, room)
    headers = {
        "subject": _within(mail.subject, room // 2),
        "sentAt": iso(email.sent_at),
        "receivedAt": iso(mail.received_at),
        "messageId": _within(mail.internet_message_id, room // 2),
        "listId": email.list_id,
        "participants": participants,
        "participantCount": _count_if_cut(email.participants, participants),
    }
    content = {
        "threadId": mail.thread_id,
        **place(mail),
        "sizeBytes": email.size_bytes,
        "headers": filled(headers),
        "attachmentCount": _count_if_cut(listed, files),
    }
    return filled(content) | {"attachments": files}


def _count_if_cut(whole: Sized, shown: Sized) -> int | None:
    return len(whole) if len(whole) > len(shown) else None


def _within(text: str, tokens: int) -> str:
    if len(text) < tokens // 4:
        return text
    return shortened(text, len(budget.fitting_text(text, tokens)))


def _body(body: EmailBody, room: int, with_links: bool, fence: Fence) -> Json:
    text, links = budget.fitting_text(body.text, room), list[Json]()
    if with_links and body.links:
        text, links = _with_links(text, body.links, room)
    end = body.offset + len(text)
    is_cut = end < body.original_character_count
    reason = "bodyCharacterLimit" if text == body.text else "readCharacterBudget"
    plain_text = {
        "text": fence.around(text),
        "originalCharacterCount": body.original_character_count,
        "truncatedBy": reason if is_cut else "none",
        "nextOffset": end if is_cut else None,
    }
    return filled(
        {
            "plainText": filled(plain_text),
            "availability": "encryptedNotReadableLocally" if body.is_encrypted else "readable",
            "hiddenTextRemoved": body.hidden_text_removed or None,
            "quotedCharactersOmitted": body.quoted_characters_omitted or None,
            "signatureCharactersOmitted": body.signature_characters_omitted or None,
            "linkCount": len(body.links) or None,
            "links": links,
        }
    )


def _with_links(text: str, targets: list[str], room: int) -> tuple[str, list[Json]]:
    """Return as much of the text as fits together with its links, and further links that fit."""
    links: list[Json] = [{"number": number, "url": url} for number, url in enumerate(targets, 1)]

    def links_in(length: int) -> list[Json]:
        numbers = numbers_in(text[:length])
        return [link for link in links if link["number"] in numbers]

    length = budget.largest(len(text), lambda n: budget.tokens_in([text[:n], links_in(n)]) <= room)
    # The cut must not fall inside a link's marker, or no part of the text would name that link.
    if length < len(text) and (opening := text.rfind("[link", 0, length + 4)) > text.rfind(
        "]", 0, length
    ):
        length = opening or text.find("]") + 1
    own = links_in(length)
    others = [link for link in links if link not in own]
    count = budget.largest(
        len(others), lambda n: budget.tokens_in([text[:length], own, others[:n]]) <= room
    )
    return text[:length], own + others[:count]


@detailed.register
def _overview(result: ThreadOverview) -> Json:
    head = {
        "threadId": result.thread_id,
        "subject": shortened(result.subject, 300),
        "messageCount": result.message_count,
    }
    lines = budget.fitting(
        list(map(_line, result.lines)), budget.room_beside([head, result.notices]) - 100
    )
    sentences = result.notices + more(result.start_at + len(lines), result.message_count, "mail")
    return head | {
        "overview": Fence().around("\n".join(lines)),
        "notices": notices(sentences, True),
    }


def _line(line: OverviewLine) -> str:
    mail = line.summary
    marks = " [draft]" if mail.remote_flags.draft else ""
    if mail.attachment_names:
        marks += f" [{len(mail.attachment_names)} attached]"
    return (
        f"{'  ' * min(line.depth, 12)}{mail.stored_email_id}"
        f" {iso(mail.received_at, 'minutes') or 'undated'}"
        f" {shortened(mail.sender_display_name or mail.sender_address, 40)}:"
        f" {line.first_words}{marks}"
    )
