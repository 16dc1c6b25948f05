"""Who a reply goes to and comes from, and how it quotes the original."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from mailfathom.api.writing.requests import ReplyMode
from mailfathom.mail import headers, mailing_lists, mime, subjects
from mailfathom.mail.contents import contents_of
from mailfathom.mail.headers import Headers
from mailfathom.mail.parse import parse
from mailfathom.model import addresses, links
from mailfathom.model.draft import File
from mailfathom.model.errors import Refused, UnreadableMail
from mailfathom.model.message import Field, Message, Person
from mailfathom.query.filter.me import my_identities
from mailfathom.query.read import lookup
from mailfathom.sync.originals import Originals
from mailfathom.workspace import Workspace


@dataclass
class Reply:
    account: str  # This account holds the original.
    sender: Person | None  # This is the user's address that the original names, if it names one.
    to: list[Person]
    cc: list[Person]
    subject: str
    quotation: str
    references: list[str]
    files: list[File]


def prepare(workspace: Workspace, stored_id: str, mode: ReplyMode) -> Reply:
    """Return what a reply or a forward takes from the original mail."""
    with workspace.snapshot() as snapshot:
        mail, _, folder, _ = lookup.find(snapshot, stored_id)
        mine = my_identities(snapshot)
    try:
        raw = Originals(workspace).read(mail)
    except UnreadableMail as error:
        raise Refused(f"The original cannot be read: {error}.") from None
    message = parse(raw)
    fields, root = mime.open_mail(raw)
    named = [message.sender, *_recipients(message, Field.TO, Field.CC, Field.DELIVERED_TO)]
    # The reply comes from the very address that was written to, with its +tag.
    aliases = {
        person.address: Person(person.address, me.name)
        for person in named
        for me in mine
        if addresses.reaches(person.address, me.address)
    }
    sender = next(iter(aliases.values()), None)
    own = [*aliases, *(me.address for me in mine)]
    if mode == "forward":
        files = [
            File(mime.attachment_name(p), p.media_type, p.content, p.parameter("charset"))
            for p in _files_to_forward(root)
        ]
        subject = (
            message.subject if subjects.is_forward(message.subject) else f"Fwd: {message.subject}"
        )
        return Reply(folder.account, sender, [], [], subject, _forwarded(message), [], files)
    to, cc = _audience(message, fields, mode, is_mine=message.sender.address in own)
    # The user is left out, unless the original is a note to themselves and no one else remains.
    to = _distinct(to, own) or _distinct(to, ())[:1]
    subject = message.subject if subjects.is_reply(message.subject) else f"Re: {message.subject}"
    references = [*message.references, message.internet_id] if message.internet_id else []
    cc = _distinct(cc, [*own, *(person.address for person in to)])
    return Reply(folder.account, sender, to, cc, subject, _quoted(message), references, [])


def _audience(
    message: Message, fields: Headers, mode: ReplyMode, is_mine: bool
) -> tuple[list[Person], list[Person]]:
    """Return the To and the Cc of a reply."""
    if is_mine:  # A follow-up to the user's own mail goes to that mail's recipients.
        cc = _recipients(message, Field.CC) if mode == "replyAll" else []
        return _recipients(message, Field.TO), cc
    author = (
        _named_in(fields, "mail-reply-to")
        or _recipients(message, Field.REPLY_TO)
        or [message.sender]
    )
    if mode == "reply":
        return author, []
    if followers := _named_in(fields, "mail-followup-to"):
        return followers, []
    the_list = Person(mailing_lists.posting_address(fields), "")
    return author, [*_recipients(message, Field.TO, Field.CC), the_list]


def _files_to_forward(root: mime.Part) -> list[mime.Part]:
    """Return the attachments and the inline pictures that a forward carries.

    The files inside an attached mail are left out, because that mail brings them along. A signed
    wrapper is left out, because its signature would no longer hold.
    """
    return [
        part
        for part, is_inline, is_enclosed in contents_of(root).files
        if not is_enclosed
        and (not is_inline or (part.media_type.startswith("image/") and part.content))
    ]


def _recipients(message: Message, *wanted: Field) -> list[Person]:
    return [person for field, person in message.recipients if field in wanted]


def _named_in(fields: Headers, *names: str) -> list[Person]:
    return [
        person for name in names for value in fields.all(name) for person in headers.people(value)
    ]


def _distinct(people: list[Person], but: Iterable[str]) -> list[Person]:
    """Return one person for each address, leaving out the addresses in `but`."""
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
    return "\n".join([f"On {_date(message)}, {str(message.sender) or 'someone'} wrote:", *lines])


def _forwarded(message: Message) -> str:
    to = ", ".join(map(str, _recipients(message, Field.TO)))
    return (
        f"---------- Forwarded message ----------\nFrom: {message.sender}\nDate: {_date(message)}\n"
        f"Subject: {message.subject}\nTo: {to}\n\n{_text(message)}"
    )
