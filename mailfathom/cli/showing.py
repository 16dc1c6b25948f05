"""show: a mail or a thread in full, and without fences, since a person reads it."""

from argparse import Namespace

from mailfathom.cli.context import library_of
from mailfathom.cli.terminal import BOLD, DIM, local_time, styled
from mailfathom.mail import links
from mailfathom.model.ids import THREAD_ID, thread_id
from mailfathom.model.message import Field
from mailfathom.query.filter.selection import Shown, everything
from mailfathom.query.read import bodies, lookup
from mailfathom.workspace import View


def run_show(arguments: Namespace) -> None:
    blocks = []
    with library_of(arguments).view() as view:
        is_thread = THREAD_ID.fullmatch(arguments.id.lower())
        read = bodies.ThreadReader().read if is_thread else bodies.alone
        if is_thread:
            mails = everything(view).show(view, lookup.thread_rows(view, arguments.id).tolist())
        else:
            mails = [lookup.find(view, arguments.id)]
        for shown in mails:
            body = shown.mail.body
            reading = bodies.Reading(body.text) if arguments.quoted else read(body)
            parts = _headers(view, shown), styled(reading.text), _notes(shown, reading)
            blocks.append("\n\n".join(filter(None, parts)))
    print(f"\n\n{styled('─' * 72, DIM)}\n\n".join(blocks))


def _headers(view: View, shown: Shown) -> str:
    mail, recipients = shown.mail, view.reader.recipients(shown.mail.row)
    headers = {
        "From": f"{mail.sender}, via {mail.via}" if mail.via else str(mail.sender),
        "To": ", ".join(str(person) for field, person in recipients if field == Field.TO),
        "Cc": ", ".join(str(person) for field, person in recipients if field == Field.CC),
        "Date": local_time(mail.received_at) + (", a draft" if shown.is_draft else ""),
        "Folder": f"{shown.folder.account}/{shown.folder.path}",
        "Attached": ", ".join(file.name for file in mail.attachments if not file.is_inline),
        "Pictures": ", ".join(file.name for file in mail.attachments if file.is_picture_in_text),
        "Id": f"{mail.stored_id}, in thread {thread_id(mail.thread)}",
    }
    lines = (styled(f"{name}: ", DIM) + styled(value) for name, value in headers.items() if value)
    return "\n".join([styled(mail.subject or "(no subject)", BOLD), *lines])


def _notes(shown: Shown, reading: bodies.Reading) -> str:
    body, numbers = shown.mail.body, links.numbers_in(reading.text)
    notes = [f"[link {n}] {url}" for n, url in enumerate(body.links, 1) if n in numbers]
    if reading.quoted_omitted or reading.signature_omitted:
        notes.append("[Quoted mail, a signature or a footer is left out; --quoted shows it.]")
    if body.had_hidden_text:
        notes.append("[Hidden text was removed.]")
    if body.is_encrypted:
        notes.append("[This mail is encrypted.]")
    return styled("\n".join(notes), DIM) if notes else ""
