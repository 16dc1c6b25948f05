"""The commands `attachments` and `save`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from mailfathom.api.tools.attachments import FoundAttachment
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import excerpt, suggest, tell_rest
from mailfathom.cli.reading.options import Pages
from mailfathom.cli.terminal import BOLD, CYAN, DIM, local_time, page, styled
from mailfathom.model.errors import Refused
from mailfathom.model.wording import counted
from mailfathom.rendering.concise.sheet import size
from mailfathom.system.files import write_new


def run_attachments(arguments: Namespace) -> None:
    pages = Pages(arguments, "attachments")
    tool = partial(
        mailbox_of(arguments).find_attachments,
        " ".join(arguments.text),
        alternatives=arguments.also,
        type=arguments.type,
        sort=arguments.sort,
    )
    if arguments.json:
        pages.print_json(tool)
        return
    result = pages.joined(tool)
    page(_entry(number, file) for number, file in enumerate(result.attachments, 1))
    tell_rest(result, len(result.attachments), counted(result.total_count, "attachment"))
    if result.attachments:
        first = result.attachments[0]
        suggest(arguments, "Read its text", "show", first.stored_email_id, first.position)
        suggest(arguments, "Save it", "save", first.stored_email_id, first.position)


def _entry(number: int, file: FoundAttachment) -> str:
    details = f"· {local_time(file.received_at)} · {file.subject or '(no subject)'}"
    lines = [
        f"{number:2}. {styled(file.file_name, BOLD)} {styled(size(file.size_bytes), DIM)}",
        f"    {styled(file.sender_address, CYAN)} {styled(details, DIM)}",
        *map(excerpt, file.extracts),
        styled(f"    mail {file.stored_email_id} · position {file.position}", DIM),
    ]
    return "\n".join(lines) + "\n"


def run_save(arguments: Namespace) -> None:
    folder, browse = Path(arguments.to).expanduser().absolute(), mailbox_of(arguments).browse
    if folder.exists() and not folder.is_dir():
        raise Refused(f"--to needs a folder, and {folder} is a file.")
    if arguments.position is None:
        file = browse.original(arguments.id)
    else:
        file = browse.attachment(arguments.id, arguments.position)
    print(styled(str(write_new(folder, file.name, file.content))))
