"""A mail, its body and its attachments as they were sent. None of it is cleaned or safe."""

from contextlib import closing
from dataclasses import dataclass, field

from mailfathom.api.context import Context
from mailfathom.api.tool import tool
from mailfathom.api.tools.attachments import AttachmentRequest, mail_with_attachment, original_part
from mailfathom.api.writing.export import file_name_of
from mailfathom.model.errors import Refused, UnreadableMail
from mailfathom.model.request import request
from mailfathom.query.read import lookup


@request
class OriginalRequest:
    stored_email_id: str = field(kw_only=False)


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class OriginalBody:
    html: str  # Plain text is escaped, and stands in <pre>.
    pictures: dict[str, File]  # Each is under its Content-ID, in lower case.


@tool(OriginalRequest)
def original(context: Context, request: OriginalRequest) -> File:
    """Give the mail as an .eml file."""
    from mailfathom.sync.originals import Originals  # It brings the whole parser along.

    with context.snapshot() as snapshot:
        mail = lookup.find(snapshot, request.stored_email_id).mail
    try:
        with closing(Originals(context)) as originals:
            return File(file_name_of(mail), "message/rfc822", originals.read(mail))
    except UnreadableMail as error:
        raise Refused(f"The original cannot be read: {error}.") from None


@tool(OriginalRequest)
def original_body(context: Context, request: OriginalRequest) -> OriginalBody:
    """Give the body that a mail program would show."""
    from mailfathom.mail.as_sent import as_sent

    html, pictures = as_sent(original.run(context, request).content)
    files = {id_: File(part.name, part.media_type, part.content) for id_, part in pictures.items()}
    return OriginalBody(html, files)


@tool(AttachmentRequest)
def attachment(context: Context, request: AttachmentRequest) -> File:
    """Give one attachment."""
    mail = mail_with_attachment(context, request)
    name, media_type, *_ = mail.attachments[request.position]
    return File(name, media_type, original_part(context, mail, request.position).content)
