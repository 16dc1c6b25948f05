"""Whole mails and threads as a transcript, and a thread's overview."""

import re

from mailfathom.api.tools.content import Email, Emails, Participant
from mailfathom.api.tools.drafts import PreparedReply
from mailfathom.api.tools.threads import ThreadOverview
from mailfathom.model.errors import NO_SUCH_MAIL
from mailfathom.model.links import numbers_in
from mailfathom.model.wording import counted
from mailfathom.rendering import budget
from mailfathom.rendering.concise import sheet
from mailfathom.rendering.concise.sheet import Sheet, indented, lines, row, sheet_of
from mailfathom.rendering.detailed.fields import more, shortened

_MOST_PEOPLE, _MOST_FILES = 8, 30
_LEAST_OF_A_CUT_MAIL = 2000  # With fewer tokens left, a mail of a thread waits for the next call.
_ROOM_FOR_NOTES = 200
_ROLES = ("to", "cc", "bcc")
_REPLY_MARKS = re.compile(r"\b(?:re|aw|sv|fwd?|wg):|\[[^\]]*\]|\s", re.I)


@sheet_of.register
def _emails(result: Emails) -> Sheet:
    notes = [*result.notices, *(f"{id_}: {NO_SUCH_MAIL}" for id_ in result.missing_ids)]
    bodies = [email.body for email in result.emails]
    if any(body.quoted_characters_omitted or body.signature_characters_omitted for body in bodies):
        notes.append("includeQuoted adds quotations and signatures.")
    room = sheet.room_beside("", notes) - _ROOM_FOR_NOTES
    if result.message_count is None:
        return _separate_mails(result, notes, room)
    return _transcript(result, result.message_count, notes, room)


def _separate_mails(result: Emails, notes: list[str], room: int) -> Sheet:
    """The mails share the room, and a short one leaves its share to the longer ones."""
    entries: dict[int, str] = {}
    with_links = result.request.include_links
    for number, email in sorted(enumerate(result.emails), key=lambda pair: len(pair[1].body.text)):
        share, mail = room // (len(result.emails) - len(entries)), email.summary
        title = row(f"thread {mail.thread_id}", sheet.subject(mail), f"in {mail.folder_alias}")
        head = budget.fitting_text(lines(title, _headers(email, _Known())), share // 2)
        entries[number], rest = _entry(email, head, share - 50, with_links)
        room -= budget.tokens_in(entries[number]) + 50
        if rest is not None:
            notes.append(f"{mail.stored_email_id} was cut: read it alone with offset {rest}.")
    in_order = [entries[number] for number in sorted(entries)]
    return Sheet(counted(len(in_order), "mail"), in_order, notes)


def _transcript(result: Emails, total: int, notes: list[str], room: int) -> Sheet:
    start, known = result.request.start_at, _Known()
    heading = f"{counted(total, 'mail')}, oldest first"
    if result.request.head_chars is not None:
        notes.append("A text that ends in […] was cut at headChars.")
    entries: list[str] = []
    for email in result.emails:
        head = _headers(email, known)
        if not entries:
            head = lines(
                row(f"thread {email.summary.thread_id}", sheet.subject(email.summary)), head
            )
        entry, rest = _entry(email, head, room, result.request.include_links)
        is_cut_to_fit = rest is not None and rest < email.body.offset + len(email.body.text)
        if entries and (is_cut_to_fit or room < 0) and room < _LEAST_OF_A_CUT_MAIL:
            break
        entries.append(entry)
        room -= budget.tokens_in(entry)
        if is_cut_to_fit:
            position = start + len(entries) - 1
            notes.append(
                f"The last mail was cut: call again with startAt {position} and offset {rest}."
            )
            return Sheet(heading, entries, notes)

    def way_on(shown: int) -> str:
        hint = "".join(more(start + shown, total, "mail"))
        return f"{hint} Leave out offset." if hint and result.request.offset else hint

    return Sheet(heading, entries, notes, way_on)


class _Known:
    """What a transcript has already said, and so need not say for each mail."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # The keys are the addresses that have written.
        self.addresses: set[str] = set()
        self.audience: set[str] = set()  # These wrote or got the mail before.
        self.day = self.subject = ""


def _headers(email: Email, known: _Known) -> str:
    mail, author = email.summary, email.participants[0]
    when = sheet.minute(mail.received_at).removeprefix(f"{known.day} ")
    cells = [mail.stored_email_id, when, _author(email, known), *_recipients(email, known)]
    subject = _REPLY_MARKS.sub("", mail.subject)
    if known.names and subject != known.subject:
        cells.append(f"subject: {sheet.subject(mail)}")
    known.day, known.subject = sheet.day(mail.received_at), subject
    known.names[author.address] = sheet.plain_name(author.display_name)
    return row(*cells, *_remarks(email))


def _author(email: Email, known: _Known) -> str:
    """A name stands alone only if it has been seen with this address, and with no other."""
    author, via = email.participants[0], email.summary.sent_via
    name = sheet.plain_name(author.display_name)
    if name and [address for address, one in known.names.items() if one == name] == [
        author.address
    ]:
        return name
    return f"{_named(author)} via {via}" if via and not known.names else _named(author)


def _recipients(email: Email, known: _Known) -> list[str]:
    """Name those who are new. If a mail goes to fewer people than the one before, say to whom."""
    author = email.participants[0]
    people = [person for person in email.participants if person.role in _ROLES]
    audience = {author.address, *(person.address for person in people)}
    is_narrower = bool(known.audience - audience) and not email.list_id
    cells = []
    for role in _ROLES:
        named = [one for one in people if one.role == role]
        named = named if is_narrower else [p for p in named if p.address not in known.addresses]
        if named:
            how = "only " if is_narrower else "also " if known.names else ""
            cells.append(f"{how}{role} {sheet.some(map(_named, named), _MOST_PEOPLE)}")
    known.audience = audience
    known.addresses |= audience
    return cells


def _named(person: Participant) -> str:
    name, address = sheet.plain_name(person.display_name), shortened(person.address, 100)
    return f"{name} <{address}>" if name and address else name or address


def _remarks(email: Email) -> list[str]:
    body = email.body
    states = {
        "draft": email.summary.remote_flags.draft,
        "encrypted": body.is_encrypted,
        "its text ends before this offset": body.offset > body.original_character_count,
        "hidden text removed": body.hidden_text_removed,
        "too large, so only its text was downloaded": email.summary.is_partial,
    }
    remarks = [state for state, holds in states.items() if holds]
    files = [
        f"{file.position} {shortened(file.file_name, 60)} ({sheet.size(file.size_bytes)})"
        for file in email.attachments
        if not file.is_inline
    ]
    return [*remarks, f"files by position: {sheet.some(files, _MOST_FILES)}"] if files else remarks


def _entry(email: Email, head: str, room: int, with_links: bool) -> tuple[str, int | None]:
    """Return as much of a mail as fits, and the offset of the rest if there is any."""
    body = email.body

    def with_text(length: int) -> str:
        text = body.text[:length]
        numbers = numbers_in(text) if with_links else ()
        links = [f"[link {n}] {url}" for n, url in enumerate(body.links, 1) if n in numbers]
        is_cut = body.offset + length < body.original_character_count
        return lines(head, indented(lines(f"{text} […]" if is_cut else text, *links)))

    most = min(len(body.text), max(0, 5 * room))
    length = budget.largest(most, lambda length: budget.tokens_in(with_text(length)) <= room)
    end = body.offset + length
    return with_text(length), end if end < body.original_character_count else None


@sheet_of.register
def _overview(result: ThreadOverview) -> Sheet:
    items = [
        row(
            line.summary.stored_email_id,
            line.depth,
            sheet.minute(line.summary.received_at),
            sheet.sender(line.summary),
            line.first_words,
            sheet.marks(line.summary),
        )
        for line in result.lines
    ]
    if items:
        items[0] = lines(
            row(f"thread {result.thread_id}", shortened(result.subject, 200)), items[0]
        )
    heading = f"{counted(result.message_count, 'mail')}: id | depth | time | sender | first words"

    def way_on(shown: int) -> str:
        return "".join(more(result.start_at + shown, result.message_count, "mail"))

    return Sheet(heading, items, result.notices, way_on)


@sheet_of.register
def _reply(result: PreparedReply) -> Sheet:
    quotation = budget.fitting_text(result.quoted_text, 3000)
    headers = {
        "from": str(result.sender or ""),
        "to": sheet.some((shortened(str(person), 100) for person in result.to), 30),
        "cc": sheet.some((shortened(str(person), 100) for person in result.cc), 30),
        "subject": shortened(result.subject, 300),
        "files": sheet.some((shortened(name, 60) for name in result.attachment_names), _MOST_FILES),
    }
    text = lines(*(row(f"{name}: {value}") for name, value in headers.items() if value))
    notes = (
        ["The quotation is cut here; a draft gets all of it."]
        if quotation != result.quoted_text
        else []
    )
    return Sheet(f"Account {result.account_id}", [lines(text, indented(quotation))], notes)
