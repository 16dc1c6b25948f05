"""The commands `show` and `reply`, which print a text in full.

A person reads this output, so it lacks the markers that warn a model of untrusted text.
"""

from argparse import Namespace

from mailfathom.api.mailbox import Mailbox
from mailfathom.api.tools.content import Email, EmailBody
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import sender_of, suggest, tell_notices
from mailfathom.cli.reading.options import print_json, thread_of
from mailfathom.cli.terminal import BOLD, CYAN, DIM, local_time, page, styled
from mailfathom.model.errors import NO_SUCH_MAIL, Refused
from mailfathom.model.ids import THREAD_ID
from mailfathom.model.links import numbers_in
from mailfathom.rendering.detailed.fields import all_fields

_DEEPEST = 12  # The tree of a thread is indented no further.


def run_show(arguments: Namespace) -> None:
    mailbox = mailbox_of(arguments)
    if arguments.position is not None:
        _show_attachment(mailbox, arguments)
    elif arguments.tree:
        _show_tree(mailbox, arguments)
    else:
        _show_mails(mailbox, arguments)


def _show_mails(mailbox: Mailbox, arguments: Namespace) -> None:
    if THREAD_ID.fullmatch(arguments.id.lower()):
        result = mailbox.get_email_content(thread_id=arguments.id, include_quoted=arguments.quoted)
    else:
        result = mailbox.get_email_content([arguments.id], include_quoted=arguments.quoted)
    if result.missing_ids:
        raise Refused(f"storedEmailId {arguments.id}: {NO_SUCH_MAIL}")
    if arguments.json:
        print_json(all_fields(result))
        return
    blocks = [
        "\n\n".join(filter(None, [_headers(email), styled(email.body.text), _notes(email.body)]))
        for email in result.emails
    ]
    page([f"\n\n{styled('─' * 72, DIM)}\n\n".join(blocks)])
    if email := next((email for email in result.emails if email.attachments), None):
        id_, position = email.summary.stored_email_id, email.attachments[0].position
        suggest(arguments, "Save a file by its number", "save", id_, position)


def _show_tree(mailbox: Mailbox, arguments: Namespace) -> None:
    result = mailbox.get_thread_overview(thread_of(mailbox, arguments.id))
    if arguments.json:
        print_json(all_fields(result))
        return
    lines = [styled(result.subject or "(no subject)", BOLD)]
    for line in result.lines:
        mail, indent = line.summary, "  " * min(line.depth, _DEEPEST)
        place = styled(f"{mail.stored_email_id}  {local_time(mail.received_at)}", DIM)
        lines.append(
            f"{place}  {indent}{styled(sender_of(mail), CYAN)}  {styled(line.first_words)}"
        )
    page(lines)
    suggest(arguments, "Read all of it", "show", result.thread_id)


def _show_attachment(mailbox: Mailbox, arguments: Namespace) -> None:
    result = mailbox.read_attachment(arguments.id, arguments.position)
    if arguments.json:
        print_json(all_fields(result))
        return
    if result.image:
        suggest(arguments, "This is a picture. Save it", "save", arguments.id, arguments.position)
        return
    page([styled(result.file_name, BOLD), "", styled(result.text)])
    tell_notices(result.notices)


def run_reply(arguments: Namespace) -> None:
    reply = mailbox_of(arguments).prepare_reply(arguments.id, mode=arguments.mode)
    if arguments.json:
        print_json(all_fields(reply))
        return
    headers = {
        "From": str(reply.sender or ""),
        "To": ", ".join(map(str, reply.to)),
        "Cc": ", ".join(map(str, reply.cc)),
        "Subject": reply.subject,
        "Attached": ", ".join(reply.attachment_names),
    }
    page([*_header_lines(headers), "", styled(reply.quoted_text)])
    if not reply.to and arguments.mode != "forward":
        tell_notices(["This mail names nobody to reply to."])


def _header_lines(headers: dict[str, str]) -> list[str]:
    return [styled(f"{name}: ", DIM) + styled(value) for name, value in headers.items() if value]


def _headers(email: Email) -> str:
    mail = email.summary

    def named(role: str) -> str:
        return ", ".join(str(person) for person in email.participants if person.role == role)

    def files(are_inline: bool) -> str:
        chosen = (file for file in email.attachments if file.is_inline == are_inline)
        return ", ".join(f"[{file.position}] {file.file_name}" for file in chosen)

    headers = {
        "From": f"{named('from')}, via {mail.sent_via}" if mail.sent_via else named("from"),
        "To": named("to"),
        "Cc": named("cc"),
        "Date": local_time(mail.received_at) + (", a draft" if mail.remote_flags.draft else ""),
        "Folder": f"{mail.account_id}/{mail.folder_alias}",
        "Attached": files(are_inline=False),
        "Pictures": files(are_inline=True),
        "Id": f"{mail.stored_email_id}, in thread {mail.thread_id}",
    }
    return "\n".join([styled(mail.subject or "(no subject)", BOLD), *_header_lines(headers)])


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
