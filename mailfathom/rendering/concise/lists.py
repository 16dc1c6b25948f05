"""Lists of mail, threads, groups, people and events, as tables."""

from datetime import datetime

from mailfathom.api.summaries import Summary
from mailfathom.api.tools.counts import Counts
from mailfathom.api.tools.events import CalendarEvent, Events
from mailfathom.api.tools.listing import EmailList, PendingThreads, Triage, TriagedEmail
from mailfathom.api.tools.people import Card, People
from mailfathom.api.tools.threads import RelatedThreads
from mailfathom.model.wording import counted
from mailfathom.rendering import budget
from mailfathom.rendering.concise import sheet
from mailfathom.rendering.concise.sheet import Sheet, indented, lines, row, sheet_of, with_cursor
from mailfathom.rendering.detailed.fields import shortened

_MAIL_COLUMNS = "id | threadId | time | sender | subject"
_HEAD_LENGTHS = range(600, 50, -100)
_LONGEST_TEXT = 6000  # One mail of a triage has at most so many tokens.


def _mail_row(mail: Summary, *further: object) -> str:
    return row(
        mail.stored_email_id,
        mail.thread_id,
        sheet.minute(mail.received_at),
        sheet.sender(mail),
        sheet.subject(mail),
        *further,
    )


@sheet_of.register
def _emails(result: EmailList) -> Sheet:
    searched = sheet.searched(result.folder_freshness, result.included_junk_mail)
    return Sheet(
        f"{counted(result.total_count, 'mail')}; {searched}\n{_MAIL_COLUMNS} | folder",
        [_mail_row(mail, mail.folder_alias, sheet.marks(mail)) for mail in result.emails],
        [*result.notices, *sheet.on_stale(result.folder_freshness)],
        with_cursor(result),
    )


@sheet_of.register
def _triage(result: Triage) -> Sheet:
    heading = f"{counted(result.total_count, 'mail')}: id | day | sender | subject, and its text"
    room = sheet.room_beside(heading, result.notices)
    # Unless a length was asked for, shorter texts are better than a second call.
    for length in [result.head_chars] if result.is_length_chosen else _HEAD_LENGTHS:
        items = [_triaged(email, length) for email in result.emails]
        if budget.tokens_in(items) <= room:
            break
    return Sheet(heading, items, result.notices, with_cursor(result))


def _triaged(email: TriagedEmail, length: int) -> str:
    mail, text = email.summary, email.excerpts.of_length(length) if length else ""
    remarks = [
        sheet.marks(mail),
        "lacks the word" if email.around_found is False else "",
        "hidden text removed" if email.hidden_text_removed else "",
    ]
    line = row(
        mail.stored_email_id,
        sheet.day(mail.received_at),
        sheet.sender(mail),
        sheet.subject(mail),
        ", ".join(filter(None, remarks)),
    )
    fitted = budget.fitting_text(text, _LONGEST_TEXT) if length > 1000 else text
    return lines(line, indented(text if fitted == text else f"{fitted}…"))


@sheet_of.register
def _pending(result: PendingThreads) -> Sheet:
    items = [
        lines(
            _mail_row(thread.summary, sheet.some(thread.summary.to_addresses), thread.days_ago),
            indented(thread.snippet),
        )
        for thread in result.threads
    ]
    heading = f"{counted(result.total_count, 'thread')}: {_MAIL_COLUMNS} | to | days ago"
    return Sheet(heading, items, result.notices, with_cursor(result))


@sheet_of.register
def _related(result: RelatedThreads) -> Sheet:
    items = [_mail_row(thread.summary, ", ".join(thread.alike_in)) for thread in result.threads]
    heading = f"{counted(len(items), 'thread')}: {_MAIL_COLUMNS} | alike in"

    def way_on(shown: int) -> str:
        return f"Only the first {shown} fit." if shown < len(items) else ""

    return Sheet(heading, items, result.notices, way_on)


@sheet_of.register
def _counts(result: Counts) -> Sheet:
    heading, by = counted(result.total_count, "mail"), result.group_by
    if not by:
        return Sheet(heading, [], result.notices)
    label = {"folder": " | account", "thread": " | subject", "month": "", "domain": ""}
    heading += f" in all; {counted(result.group_count, 'group')}: count | {by}"
    heading += label.get(by, " | name")
    if by == "list":
        heading += " | unread | last mail | unsubscribe (never visited by this server)"
    items = []
    for group in result.groups:
        cells = [group.count, group.key, shortened(group.label, 120)]
        if group.unread_share is not None:
            cells += [f"{group.unread_share:.0%}", sheet.day(group.last_received_at)]
        items.append(row(*cells, group.unsubscribe.replace("|", "%7C")))
    has_mail_text = by not in ("month", "folder")
    return Sheet(heading, items, result.notices, with_cursor(result), has_mail_text)


@sheet_of.register
def _people(result: People) -> Sheet:
    items = [
        row(
            person.address,
            ", ".join(person.names),
            person.from_count,
            person.to_count,
            sheet.day(person.last_contact_at),
        )
        for person in result.people
    ]
    if result.card:
        items[0] = lines(
            _card(result.card), "address | names | mails from | mails to | last", items[0]
        )

    def way_on(shown: int) -> str:
        hint = "More people fit: give more of the name, or raise resultLimit."
        return hint if shown < result.total_count else ""

    return Sheet(counted(result.total_count, "address", "addresses"), items, result.notices, way_on)


def _card(card: Card) -> str:
    return lines(
        row(f"best match: {card.name}", sheet.some(card.addresses, 10)),
        f"wrote {card.from_count}, got {card.to_count} ({card.from_me_count} from the user);"
        f" first {sheet.day(card.first_contact_at)}, last {sheet.day(card.last_contact_at)}",
        lines("signature:", indented(card.signature)) if card.signature else "",
        *(
            row(f"thread {t.thread_id}", sheet.day(t.last_received_at), shortened(t.subject, 120))
            for t in card.recent_threads
        ),
    )


@sheet_of.register
def _events(result: Events) -> Sheet:
    heading = (
        f"{counted(result.total_count, 'event')} from {result.start:%a %Y-%m-%d} until before"
        f" {result.end:%a %Y-%m-%d}, in the user's time\nmail id | when | what | where | organizer"
    )
    items = [
        row(
            event.stored_email_id,
            when(event),
            event.summary,
            event.location,
            event.organizer,
        )
        for event in result.events
    ]
    return Sheet(heading, items, result.notices, with_cursor(result))


def when(event: CalendarEvent) -> str:
    start, end = event.start, event.end
    layout = "%a %Y-%m-%d %H:%M" if isinstance(start, datetime) else "%a %Y-%m-%d"
    text = format(start, layout)
    if end != start:
        text += f"-{end:%H:%M}" if sheet.day(start) == sheet.day(end) else f" to {end:{layout}}"
    remarks = [
        "repeats" if event.repeats else "",
        "" if event.status == "confirmed" else event.status.upper(),
        f"changed by {event.changed_by}" if event.changed_by else "",
    ]
    return ", ".join(filter(None, [text, *remarks]))
