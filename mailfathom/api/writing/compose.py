"""Turns a draft into a plain-text MIME message, in the same way for every backend."""

import email
import re
from email.message import EmailMessage
from email.policy import default
from email.utils import formatdate, getaddresses, make_msgid

from mailfathom.api.writing.recipients import address_list, literal, wire_address
from mailfathom.mail import headers, mime
from mailfathom.model.draft import Draft, File
from mailfathom.model.errors import Refused

_POLICY = default.clone(linesep="\r\n", cte_type="7bit", refold_source="none")


def compose(draft: Draft) -> tuple[bytes, str]:
    """Return the message with CRLF line ends, and its Message-ID without brackets."""
    message = EmailMessage(_POLICY)
    message_id = make_msgid(domain=wire_address(draft.sender).rpartition("@")[2])
    for name, people in draft.people.items():
        if people:
            message.set_raw(name, address_list(people))
    message["Subject"] = literal(draft.subject)
    message["Date"] = formatdate(localtime=True)
    # Ids are set raw, because folding would turn a long one into encoded words.
    message.set_raw("Message-ID", message_id)
    references = [f"<{id_}>" for id_ in draft.references if re.fullmatch(r"[!-;=?-~]{1,900}", id_)]
    if references:
        message.set_raw("In-Reply-To", references[-1])
        message.set_raw("References", "\r\n ".join(references))
    message.set_content(draft.body, cte=None if draft.body.isascii() else "quoted-printable")
    for file in draft.files:
        _attach(message, file)
    raw = message.as_bytes()
    _check_people(raw, draft)
    return raw, message_id.strip("<>")


def _check_people(raw: bytes, draft: Draft) -> None:
    """Parse the bytes back, with a strict parser and a lenient one, and refuse any difference."""
    block = headers.header_block(raw)
    strict, lenient = email.message_from_bytes(block, policy=default), headers.Headers(block)
    for name, people in draft.people.items():
        values = lenient.all(name.lower())
        readings = (
            [found.addr_spec for value in strict.get_all(name, ()) for found in value.addresses],
            [address for value in values for _, address in getaddresses([value])],
            [person.address for value in values for person in headers.people(value)],
        )
        wanted = [wire_address(person).lower() for person in people]
        if any([address.lower() for address in reading] != wanted for reading in readings):
            raise Refused(
                f"The draft was not saved, since a mail program could read other addresses in its"
                f" {name} than were meant. Give these as plain addresses, without names."
            )


def read_back(raw: bytes) -> Draft:
    """Return the sender, the body and the files of a draft that `compose` made."""
    fields, root = mime.open_mail(raw)
    text, *parts = root.leaves()
    return Draft(
        sender=headers.people(fields.first("from"))[0],
        body=text.content.decode().replace("\r\n", "\n").rstrip("\n"),
        files=[File(p.name, p.media_type, p.content, p.parameter("charset")) for p in parts],
    )


def _attach(message: EmailMessage, file: File) -> None:
    is_container = file.media_type.startswith(("multipart/", "message/"))
    main, _, sub = ("application/octet-stream" if is_container else file.media_type).partition("/")
    charset = {"charset": file.charset} if re.fullmatch(r"[\w.:-]+", file.charset, re.ASCII) else {}
    message.add_attachment(file.content, main, sub, filename=literal(file.name), params=charset)
    # MIME forbids base64 for message/rfc822, so only an ASCII mail gets that type. A mail with
    # 8-bit bytes stays an opaque file, which keeps those bytes exact.
    if file.media_type == "message/rfc822" and file.content.isascii():
        *_, part = message.iter_parts()
        part.replace_header("Content-Type", file.media_type)
        part.replace_header("Content-Transfer-Encoding", "7bit")
        part.set_payload(re.sub(r"\r?\n", "\r\n", file.content.decode()))
