"""Parses the raw bytes of a mail into a Message."""

from mailfathom.mail import headers, mailing_lists, mime
from mailfathom.mail.body import read_body
from mailfathom.mail.contents import contents_of
from mailfathom.mail.delivery import delivered_at
from mailfathom.mail.events import events_in
from mailfathom.mail.headers import Headers
from mailfathom.mail.identity import identify
from mailfathom.model.errors import UnreadableMail
from mailfathom.model.message import Attachment, Field, Message, Person

_RECIPIENT_FIELDS = {
    "to": Field.TO,
    "cc": Field.CC,
    "bcc": Field.BCC,
    "reply-to": Field.REPLY_TO,
    "delivered-to": Field.DELIVERED_TO,
    "x-original-to": Field.DELIVERED_TO,
}
_ROBOT_FIELDS = ("x-autoreply", "x-autorespond", "x-campaign", "x-campaignid")
_MOST_REFERENCES = 100


def parse(raw: bytes, arrived_at: int | None = None) -> Message:
    """Parse and clean a mail. The source's `arrived_at` is the last resort for its date."""
    fields, root = mime.open_mail(raw)
    charset = fields.charset() or root.leaves()[0].parameter("charset")
    subject = headers.text(fields.first("subject"), charset)
    sender, recipients = _people(fields, charset)
    if _is_exchange_stub(sender, subject):
        raise UnreadableMail("it is Exchange's stand-in for an item that IMAP cannot give")
    references = _references(fields)
    sent_at = headers.plausible(headers.timestamp(fields.first("date")))
    contents = contents_of(root)
    return Message(
        identity=identify(fields, root),
        internet_id="".join(_ids(fields.first("message-id"))[:1]),
        references=references,
        gmail_thread=fields.first("x-gm-thrid").lstrip("0"),
        subject=subject,
        sender=sender,
        recipients=recipients,
        sent_at=sent_at,
        received_at=delivered_at(fields, sent_at) or sent_at or headers.plausible(arrived_at),
        is_from_list=mailing_lists.is_from_list(fields),
        is_discussion=bool(mailing_lists.posting_address(fields)),
        is_automatic=sender.is_robot or _is_automatic(fields),
        attachments=[
            Attachment(mime.attachment_name(part), part.media_type, len(part.content), is_inline)
            for part, is_inline, _ in contents.files
        ],
        body=read_body(fields, contents, subject, charset),
        events=events_in(contents),
        unsubscribe=mailing_lists.unsubscribe_address(fields),
    )


def _is_exchange_stub(sender: Person, subject: str) -> bool:
    """Tell whether this is Exchange's stub for an appointment, contact, task or damaged mail."""
    has_stub_subject = subject.startswith("Retrieval using the IMAP4 protocol failed")
    return has_stub_subject and "Microsoft Exchange Server" in str(sender)


def _people(fields: Headers, charset: str) -> tuple[Person, list[tuple[Field, Person]]]:
    """Return the author, and everyone else whom the headers name."""
    senders = headers.people(fields.first("from") or fields.first("sender"), charset)
    sender = senders[0] if senders else Person("", "")
    others = [
        (field, person)
        for name, field in _RECIPIENT_FIELDS.items()
        for value in fields.all(name)
        for person in headers.people(value, charset)
    ]
    if mailing_list := mailing_lists.list_named(fields, charset):
        others.append((Field.LIST, mailing_list))
    if author := mailing_lists.author_behind(fields, sender, charset):
        # Anyone can write these headers, so the From that was really sent stays in sight.
        return author, [*others, (Field.VIA, Person(sender.address, ""))]
    return sender, others


def _ids(value: str) -> list[str]:
    return [
        id_ if id_.isascii() and id_.isprintable() else headers.text(id_)
        for id_ in headers.message_ids(value)
    ]


def _references(fields: Headers) -> list[str]:
    if fields.names.isdisjoint(("references", "in-reply-to")):
        return []
    ids = _ids(fields.first("references"))
    # Old mailers also put the parent's sender here, in brackets, before its id.
    parent_ids = _ids(fields.first("in-reply-to"))
    if parent_ids and parent_ids[-1] not in ids:
        ids.append(parent_ids[-1])
    root, descendants = ids[:1], ids[1:]
    return root + descendants[-_MOST_REFERENCES:]


def _is_automatic(fields: Headers) -> bool:
    return (
        not fields.names.isdisjoint(_ROBOT_FIELDS)
        or fields.first("precedence").lower() in ("junk", "auto_reply")
        or fields.first("auto-submitted").lower() not in ("", "no")
        or fields.first("return-path") == "<>"
    )
