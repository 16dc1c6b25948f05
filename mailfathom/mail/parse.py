"""Raw bytes to a Message."""

import codecs

from mailfathom.errors import UnreadableMail
from mailfathom.mail import headers, mime
from mailfathom.mail.cleaning import clean_body
from mailfathom.mail.headers import Headers
from mailfathom.mail.identity import identify
from mailfathom.mail.message import Attachment, Field, Message, Person

_MAIL_FIELDS = ("from", "to", "subject", "date", "message-id", "received", "content-type")
_RECIPIENT_FIELDS = {Field.TO: "to", Field.CC: "cc", Field.BCC: "bcc", Field.REPLY_TO: "reply-to"}
_LIST_FIELDS = ("list-id", "list-unsubscribe", "list-post", "mailing-list", "x-mailing-list")
_ROBOT_FIELDS = ("x-autoreply", "x-autorespond", "x-campaign", "x-campaignid")
_MOST_REFERENCES = 100


def open_mail(raw: bytes) -> tuple[Headers, mime.Part]:
    """The header block and the MIME tree of a mail as people save it."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = raw.decode("utf-16", "replace").encode()
    raw = raw.removeprefix(codecs.BOM_UTF8).lstrip()
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\n")
    fields = Headers(raw)
    if fields.names.isdisjoint(_MAIL_FIELDS):
        raise UnreadableMail("it has no mail headers" if raw else "it is empty")
    return fields, mime.parse_tree(raw, fields.first("content-type"))


def parse(raw: bytes, arrived_at: int | None = None) -> Message:
    """Parse and clean a mail. `arrived_at` is the source's word, the last resort for a date."""
    fields, root = open_mail(raw)
    charset = fields.charset() or root.leaves()[0].parameter("charset")
    subject = headers.text(fields.first("subject"), charset)
    senders = headers.people(fields.first("from") or fields.first("sender"), charset)
    sender = senders[0] if senders else Person("", "")
    references = _references(fields)
    sent_at = headers.plausible(headers.timestamp(fields.first("date")))
    stored_id, copy_key = identify(fields, root)
    return Message(
        stored_id=stored_id,
        copy_key=copy_key,
        internet_id="".join(_ids(fields.first("message-id"))[:1]),
        references=references,
        subject=subject,
        sender=sender,
        recipients=[
            (field, person)
            for field, name in _RECIPIENT_FIELDS.items()
            for value in fields.all(name)
            for person in headers.people(value, charset)
        ],
        sent_at=sent_at,
        received_at=_last_hop(fields) or sent_at or headers.plausible(arrived_at),
        is_from_list=not fields.names.isdisjoint(_LIST_FIELDS)
        or fields.first("precedence").lower() in ("list", "bulk"),
        is_automatic=sender.is_robot or _is_automatic(fields),
        attachments=[
            Attachment(mime.attachment_name(part), part.media_type, len(part.content))
            for part in mime.attachment_parts(root)
        ],
        body=clean_body(root, subject, bool(references), charset),
    )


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
    ids += [id_ for id_ in _ids(fields.first("in-reply-to"))[-1:] if id_ not in ids]
    return ids[:1] + ids[1:][-_MOST_REFERENCES:]


def _last_hop(fields: Headers) -> int | None:
    """Each server adds its Received field on top, so the first is the newest."""
    dates = (headers.timestamp(hop.rpartition(";")[2].strip()) for hop in fields.all("received"))
    return next(filter(headers.plausible, dates), None)


def _is_automatic(fields: Headers) -> bool:
    return (
        not fields.names.isdisjoint(_ROBOT_FIELDS)
        or fields.first("precedence").lower() in ("junk", "auto_reply")
        or fields.first("auto-submitted").lower() not in ("", "no")
        or fields.first("return-path") == "<>"
    )
