"""winmail.dat (TNEF), in which Outlook may send a mail's text and all its files."""

import logging
import mimetypes
from typing import Any

from mailfathom.mail.mime import Part, file_name
from mailfathom.model.errors import UnreadableMail

# The library's warnings may quote the mail, which must stay out of the logs.
logging.getLogger("tnefparse").disabled = True

_CONTENT_ID = 0x3712


def open_tnef(data: bytes) -> tuple[Part | None, list[Part]]:
    """Return the body, in the richest form that it has, and the files."""
    from tnefparse import TNEF  # It is slow to import, and such mail is rare.

    try:
        container = TNEF(data, do_checksum=False)
        return _body(container), [_file(file) for file in container.attachments]
    except Exception:  # On damaged input, tnefparse may raise any kind of exception.
        raise UnreadableMail("it is a damaged winmail.dat") from None


def _body(container: Any) -> Part | None:
    if container.htmlbody:
        return _text_part("text/html", container.htmlbody, container.codepage)
    if container.body:
        return _text_part("text/plain", container.body, container.codepage)
    if rtf := container.rtfbody:
        return Part("text/rtf", content=rtf)
    return None


def _text_part(media_type: str, text: str | bytes, codepage: str | None) -> Part:
    if isinstance(text, str):
        return Part(media_type, "charset=utf-8", content=text.encode("utf-8", "replace"))
    return Part(media_type, f"charset={codepage or ''}", content=text)


def _file(attachment: Any) -> Part:
    name = file_name(attachment.long_filename())
    content_ids = [str(found.data) for found in attachment.mapi_attrs if found.name == _CONTENT_ID]
    return Part(
        mimetypes.guess_type(name)[0] or "application/octet-stream",
        name=name,
        content_id=content_ids[0] if content_ids else "",
        content=attachment.data,
    )
