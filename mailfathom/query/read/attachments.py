"""Finding attachments by name, type and text, and opening one."""

import re
from contextlib import closing
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from mailfathom.backends.common.source import Flag
from mailfathom.index import attachments
from mailfathom.index.attachments import StoredAttachment
from mailfathom.index.database import Mask
from mailfathom.index.messages import StoredMail
from mailfathom.mail.documents.kinds import KINDS, Document, ending_of, kind_of
from mailfathom.mail.mime import Part
from mailfathom.model.errors import Refused, UnreadableMail
from mailfathom.model.message import Attachment
from mailfathom.model.request import Request
from mailfathom.query.filter.selection import Selection, Shown
from mailfathom.query.parsing import parse_query
from mailfathom.query.read import lookup
from mailfathom.query.read.attachment_words import attachment_scores
from mailfathom.query.read.cursors import Page, page_of
from mailfathom.query.read.listing import Paged
from mailfathom.query.snippets import Highlighter
from mailfathom.sync.extraction import Extractor
from mailfathom.sync.originals import Originals
from mailfathom.workspace import Library, View

_ONE_PAGE = 10_000  # A text of more characters may be read in several calls.
_MOST_REMEMBERED = 4
# The later pages of a long text come from here, so that the file is extracted only once.
_recently_read: dict[tuple[str, bytes, int], Document] = {}


class FindAttachmentsRequest(Paged):
    query_text: str = Field("", max_length=512, description="Words in the name or inside the file")
    type: str = Field(
        "",
        max_length=100,
        description="pdf, spreadsheet, document, image, calendar…, an extension or a media type",
    )
    sort: Literal["relevance", "newest", "oldest", "largest"] = "relevance"


class AttachmentRequest(Request):
    stored_email_id: str
    position: int = Field(
        0, ge=0, description="From 0, in the order of attachmentNames; pictures follow them"
    )


class Found(NamedTuple):
    attachment: StoredAttachment
    shown: Shown
    extracts: list[str]


class Findings(NamedTuple):
    found: list[Found]
    page: Page
    not_yet_read: int
    unreadable: int
    partly_read: int


def find_attachments(view: View, selection: Selection, request: FindAttachmentsRequest) -> Findings:
    catalog = view.catalog
    owners = catalog.attachments("message")
    # Pictures in the text are mostly logos, so they are found only when they are asked for.
    with_inline = bool(request.type.strip() or request.query_text.strip())
    chosen = selection.messages[owners] & catalog.until_mail_changes(
        ("type", request.type, with_inline), lambda: _of_type(view, request.type, with_inline)
    )
    pending, unreadable, cut = (
        int(chosen[attachments.in_state(view.database, state)].sum())
        for state in ("pending", "unreadable", "cut")
    )
    ids, query = np.flatnonzero(chosen), parse_query(request.query_text)
    scores = np.zeros(len(ids))
    if request.query_text.strip():
        ids, scores = attachment_scores(view, query, chosen)
    received = catalog.messages("received_at")[owners[ids]]
    order = {
        "relevance": -(scores.astype(np.int64) << 33) - received,
        "newest": -received,
        "oldest": received,
        "largest": -catalog.attachments("size")[ids],
    }[request.sort]
    page = page_of(request, request.cursor, request.page_size, order, ids)
    files = attachments.by_id(view.database, ids[page.positions].tolist())
    texts = attachments.texts(view.database, [file.id for file in files] if query.terms else [])
    highlighter = Highlighter(query.terms, [1] * len(query.terms))
    shown = selection.show(view, [file.message for file in files])
    found = [
        Found(file, mail, highlighter.snippets(texts.get(file.id, ""), 2))
        for file, mail in zip(files, shown, strict=True)
    ]
    return Findings(found, page, pending, unreadable, cut)


def _of_type(view: View, wanted: str, with_inline: bool) -> Mask:
    wanted = wanted.strip().lower().lstrip("*.").removesuffix("*")
    if (
        wanted
        and wanted not in KINDS
        and not re.fullmatch(r"[a-z0-9]{1,5}|[\w.+-]+/[\w.+-]*", wanted)
    ):
        raise Refused(
            f"Invalid argument 'type': give one of {', '.join(KINDS)}, an extension or a"
            " media type."
        )
    mask = np.zeros(len(view.catalog.attachments("message")), bool)
    for id_, name, media_type, is_inline in attachments.names_and_types(view.database):
        if is_inline and not (with_inline and media_type.startswith("image/")):
            continue
        mask[id_] = (
            wanted in ("", ending_of(name))
            or ("/" in wanted and media_type.startswith(wanted))
            or wanted == kind_of(name, media_type)
        )
    return mask


def attachment_part(library: Library, request: AttachmentRequest) -> Part:
    """Return the attachment as it is in the original mail."""
    return _part(library, _mail_with(library, request), request.position)


def _mail_with(library: Library, request: AttachmentRequest) -> StoredMail:
    with library.view() as view:
        mail, location, *_ = lookup.find(view, request.stored_email_id)
    if request.position >= len(mail.attachments):
        raise Refused(
            f"Invalid argument 'position': this mail has {len(mail.attachments)} attachments,"
            " counted from 0."
        )
    if not mail.attachments[request.position].size:
        is_large = location.flags & Flag.PARTIAL
        reason = (
            "the mail is larger than the account's max_message_mb"
            if is_large
            else "it is empty, or was never downloaded"
        )
        raise Refused(f"The attachment cannot be read: {reason}.")
    return mail


def _part(library: Library, mail: StoredMail, position: int) -> Part:
    try:
        with closing(Originals(library)) as originals:
            return originals.attachments(mail)[position]
    except UnreadableMail as error:
        raise Refused(f"The attachment cannot be read: {error}.") from None


def read_attachment(library: Library, request: AttachmentRequest) -> tuple[Attachment, Document]:
    mail = _mail_with(library, request)
    key = mail.stored_id, mail.parts, request.position
    if not (document := _recently_read.get(key)):
        part = _part(library, mail, request.position)
        try:
            with closing(Extractor()) as extractor:
                document = extractor.read(part)
        except UnreadableMail as error:
            raise Refused(f"The attachment cannot be read: {error}.") from None
        if len(document.text) > _ONE_PAGE:
            for oldest in list(_recently_read)[: 1 - _MOST_REMEMBERED]:
                _recently_read.pop(oldest, None)
            _recently_read[key] = document
    return mail.attachments[request.position], document
