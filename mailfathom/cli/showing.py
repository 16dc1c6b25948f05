"""The command `show`, which prints a mail or a thread in full.

A person reads this output, so it lacks the markers that warn a model of untrusted text.
"""

from argparse import Namespace

from mailfathom.api.tools.content import Email, EmailBody
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.terminal import BOLD, DIM, local_time, styled
from mailfathom.model.errors import NO_SUCH_MAIL, Refused
from mailfathom.model.ids import THREAD_ID
from mailfathom.model.links import numbers_in


def run_show(arguments: Namespace) -> None:
    read = mailbox_of(arguments).get_email_content
    if THREAD_ID.fullmatch(arguments.id.lower()):
        result = read(thread_id=arguments.id, include_quoted=arguments.quoted)
    else:
        result = read([arguments.id], include_quoted=arguments.quoted)
    if result.missing_ids:
        raise Refused(f"storedEmailId {arguments.id}: {NO_SUCH_MAIL}")
    blocks = []
    for email in result.emails:
        sections = [_headers(email), styled(email.body.text), _notes(email.body)]
        blocks.append("\n\n".join(section for section in sections if section))
    print(f"\n\n{styled('─' * 72, DIM)}\n\n".join(blocks))


def _headers(email: Email) -> str:
    mail = email.summary

    def named(role: str) -> str:
        return ", ".join(str(person) for person in email.participants if person.role == role)

    headers = {
        "From": f"{named('from')}, via {mail.sent_via}" if mail.sent_via else named("from"),
        "To": named("to"),
        "Cc": named("cc"),
        "Date": local_time(mail.received_at) + (", a draft" if mail.remote_flags.draft else ""),
        "Folder": f"{mail.account_id}/{mail.folder_alias}",
        "Attached": ", ".join(file.file_name for file in email.attachments if not file.is_inline),
        "Pictures": ", ".join(file.file_name for file in email.attachments if file.is_inline),
        "Id": f"{mail.stored_email_id}, in thread {mail.thread_id}",
    }
    lines = (styled(f"{name}: ", DIM) + styled(value) for name, value in headers.items() if value)
    return "\n".join([styled(mail.subject or "(no subject)", BOLD), *lines])


def _notes(body: EmailBody) -> str:
    numbers = numbers_in(body.text)
    notes = [f"[link {n}] {url}" for n, url in enumerate(body.links, 1) if n in numbers]
    if body.quoted_characters_omitted or body.signature_characters_omitted:
        notes.append("[Quoted mail, a signature or a footer is left out; --quoted shows it.]")
    if body.hidden_text_removed:
        notes.append("[Hidden text was removed.]")
    if body.is_encrypted:
        notes.append("[This mail is encrypted.]")
    return styled("\n".join(notes), DIM)
