"""The tools that write files. All go into one folder, and none overwrites anything."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.tool import Effects, tool
from mailfathom.api.tools.attachments import AttachmentRequest, mail_with_attachment, original_part
from mailfathom.api.writing import export
from mailfathom.model.errors import Refused
from mailfathom.model.request import request
from mailfathom.model.wording import counted
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.selection import select
from mailfathom.query.read import lookup
from mailfathom.system.files import write_new

_WRITES_FILES = Effects("export", is_read_only=False, is_idempotent=False)


@request
class SaveRequest(AttachmentRequest):
    file_name: Annotated[str, Field(max_length=200)] = ""


@dataclass(frozen=True)
class SavedFile:
    path: Path
    size_bytes: int


@tool(SaveRequest, _WRITES_FILES)
def save_attachment(context: Context, request: SaveRequest) -> SavedFile:
    """Save one attachment as a file in the export folder. Never overwrites."""
    mail = mail_with_attachment(context, request)
    own_name = mail.attachments[request.position].name
    name = export.given_name(request.file_name) if request.file_name else own_name
    content = original_part(context, mail, request.position).content
    return SavedFile(write_new(context.export_folder, name, content), len(content))


@request
class ExportRequest(Filters):
    thread_ids: Annotated[list[str], Field(max_length=100)] = field(default_factory=list)


@dataclass(frozen=True)
class ExportedEmails:
    path: Path
    exported_count: int
    missing_ids: list[str]  # These mails are no longer at their source.
    notices: list[str]


@tool(ExportRequest, _WRITES_FILES)
def export_emails(context: Context, request: ExportRequest) -> ExportedEmails:
    """Save the original .eml files of some threads, or of all mail that passes the filters,
    in a new folder inside the export folder."""
    with context.snapshot() as snapshot:
        selection, threads = select(snapshot, request), snapshot.messages.thread
        chosen = selection.messages
        if request.thread_ids:
            wanted = [threads[lookup.thread_rows(snapshot, id_)[0]] for id_ in request.thread_ids]
            chosen = chosen & np.isin(threads, wanted)
        notices = notices_for(context, snapshot, selection)
    if not (rows := np.flatnonzero(chosen).tolist()):
        raise Refused(" ".join(["No mail passes these filters, so nothing was written.", *notices]))
    path, missing = export.export_mails(context, context.export_folder, rows)
    if missing:
        notices.append(f"{counted(len(missing), 'mail')} could no longer be found at the source.")
    return ExportedEmails(path, len(rows) - len(missing), missing, notices)


@request
class GourceRequest(Filters):
    file_name: Annotated[str, Field(max_length=200)] = "mail.gource"


@dataclass(frozen=True)
class GourceLog:
    path: Path
    line_count: int
    notices: list[str]


@tool(GourceRequest, _WRITES_FILES)
def export_gource(context: Context, request: GourceRequest) -> GourceLog:
    """Write a log of the mail that passes the filters, for the Gource visualiser."""
    with context.snapshot() as snapshot:
        selection = select(snapshot, request)
        lines = export.gource_log(snapshot, selection)
        notices = notices_for(context, snapshot, selection)
    if undated := int(selection.messages.sum()) - len(lines):
        notices.append(f"{undated} undated mails were left out.")
    name = export.given_name(request.file_name)
    return GourceLog(
        write_new(context.export_folder, name, "".join(lines).encode()), len(lines), notices
    )
