"""Who a reply goes to and comes from, and how it quotes the original."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from mailfathom.actions.compose import File
from mailfathom.errors import Refused, UnreadableMail
from mailfathom.ingest.originals import Originals
from mailfathom.library import Library
from mailfathom.mail import headers, links, mime, subjects
from mailfathom.mail.headers import Headers
from mailfathom.mail.message import Field, Message, Person
from mailfathom.mail.parse import open_mail, parse
from mailfathom.reading import lookup
from mailfathom.search.me import my_identities

Mode = Literal["reply", "replyAll", "forward"]


@dataclass
class Reply:
    account: str  # that holds the original
    sender: Person | None  # the address of mine that it went to
    to: list[Person]
    cc: list[Person]
    subject: str
    quotation: str
    references: list[str]
    files: list[File]


def prepare(library: Library, stored_id: str, mode: Mode) -> Reply:
    with library.view() as view:
        mail, _, folder, _ = lookup.find(view, stored_id)
        mine = {person.address: person for person in my_identities(view)}
    try:
        raw = Originals(library).read(mail)
    except UnreadableMail as error:
        raise Refused(f"The original cannot be read: {error}.") from None
    message, (fields, root) = parse(raw), open_mail(raw)
    addressed = _recipients(message, Field.TO, Field.CC)
    delivered = _named_in(fields, "delivered-to", "x-original-to")
    sender = next(
        (mine[p.address] for p in (message.sender, *addressed, *delivered) if p.address in mine),
        None,
    )
    if mode == "forward":
        files = [
            File(mime.attachment_name(p), p.media_type, p.content, p.parameter("charset"))
            for p in mime.attachment_parts(root)
        ]
        subject = (
            message.subject if subjects.is_forward(message.subject) else f"Fwd: {message.subject}"
        )
        return Reply(folder.account, sender, [], [], subject, _forwarded(message), [], files)
    to, cc = _audience(message, fields, mode, is_mine=message.sender.address in mine)
    to = _distinct(to, mine) or _distinct(to, ())[:1]  # a note to myself is answered to myself
    subject = message.subject if subjects.is_reply(message.subject) else f"Re: {message.subject}"
    references = [*message.references, message.internet_id] if message.internet_id else []
    cc = _distinct(cc, [*mine, *(person.address for person in to)])
    return Reply(folder.account, sender, to, cc, subject, _quoted(message), references, [])


def _audience(
    message: Message, fields: Headers, mode: Mode, is_mine: bool
) -> tuple[list[Person], list[Person]]:
    if is_mine:  # following up on my own mail
        return _recipients(message, Field.TO), _recipients(
            message, Field.CC
        ) if mode == "replyAll" else []
    author = (
        _named_in(fields, "mail-reply-to")
        or _recipients(message, Field.REPLY_TO)
        or [message.sender]
    )
    if mode == "reply":
        return author, []
    if followers := _named_in(fields, "mail-followup-to"):
        return followers, []
    the_list = [
        Person(address.lower(), "")
        for address in re.findall(r"<mailto:([^>?]+)", fields.first("list-post"))
    ]
    return author, [*_recipients(message, Field.TO, Field.CC), *the_list[:1]]


def _recipients(message: Message, *wanted: Field) -> list[Person]:
    return [person for field, person in message.recipients if field in wanted]


def _named_in(fields: Headers, *names: str) -> list[Person]:
    return [
        person for name in names for value in fields.all(name) for person in headers.people(value)
    ]


def _distinct(people: list[Person], but: Iterable[str]) -> list[Person]:
    found: dict[str, Person] = {}
    for person in people:
        found.setdefault(person.address, person)
    left_out = set(but)
    return [
        person for address, person in found.items() if "@" in address and address not in left_out
    ]


def _text(message: Message) -> str:
    return links.restored(message.body.text, message.body.links)


def _date(message: Message) -> str:
    moment = message.sent_at or message.received_at
    return (
        time.strftime("%a, %d %b %Y at %H:%M", time.localtime(moment))
        if moment
        else "an unknown date"
    )


def _quoted(message: Message) -> str:
    lines = (
        f">{line}" if line[:1] in (">", "") else f"> {line}" for line in _text(message).split("\n")
    )
    return "\n".join([f"On {_date(message)}, {message.sender} wrote:", *lines])


def _forwarded(message: Message) -> str:
    to = ", ".join(map(str, _recipients(message, Field.TO)))
    return (
        f"---------- Forwarded message ----------\nFrom: {message.sender}\nDate: {_date(message)}\n"
        f"Subject: {message.subject}\nTo: {to}\n\n{_text(message)}"
    )
