"""The one composer: a draft as a correct plain-text message."""

import re
from dataclasses import dataclass, field
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import default
from email.utils import formatdate, make_msgid
from typing import NamedTuple

from mailfathom.errors import Refused
from mailfathom.mail import headers
from mailfathom.mail.message import Person

MAX_ATTACHED_BYTES = 25 * 1024 * 1024
_ADDRESS = re.compile(
    r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+(\.[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+)*@[^\s@<>(),;:\"\[\]\\]+"
)
_POLICY = default.clone(linesep="\r\n", cte_type="7bit", refold_source="none")


class File(NamedTuple):
    name: str
    media_type: str
    content: bytes
    charset: str = ""


@dataclass
class Draft:
    sender: Person
    to: list[Person] = field(default_factory=list)
    cc: list[Person] = field(default_factory=list)
    bcc: list[Person] = field(default_factory=list)
    subject: str = ""
    body: str = ""
    references: list[str] = field(default_factory=list)  # the parent last
    files: list[File] = field(default_factory=list)


def single_line(text: str, argument: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]", text):
        raise Refused(
            f"Invalid argument {argument!r}: it holds a line break or a control character."
        )
    return text


def people_in(text: str, argument: str) -> list[Person]:
    """Addresses as they are typed: "Kim <kim@example.org>", and several with commas."""
    found = headers.people(single_line(text, argument).encode().decode("latin-1"))
    if not found or text.count("@") > sum(str(person).count("@") for person in found) + len(found):
        raise Refused(
            f"Invalid argument {argument!r}: it must be an address such as kim@example.org."
        )
    return [checked(person, argument) for person in found]


def checked(person: Person, argument: str) -> Person:
    if not _ADDRESS.fullmatch(person.address) or "@" in person.name.replace(person.address, ""):
        raise Refused(
            f"Invalid argument {argument!r}: {str(person)[:80]!r} is not one address. find_people"
            " looks addresses up."
        )
    return person


def compose(draft: Draft) -> tuple[bytes, str]:
    """The message with CRLF line ends, and its Message-ID without brackets."""
    if sum(len(file.content) for file in draft.files) > MAX_ATTACHED_BYTES:
        raise too_much_attached()
    message = EmailMessage(_POLICY)
    message_id = make_msgid(domain=_address(draft.sender).domain)
    for name, people in (
        ("From", [draft.sender]),
        ("To", draft.to),
        ("Cc", draft.cc),
        ("Bcc", draft.bcc),
    ):
        if people:
            message[name] = list(map(_address, people))
    message["Subject"] = _literal(draft.subject)
    message["Date"] = formatdate(localtime=True)
    # Raw, since folding would turn a long id into encoded words.
    message.set_raw("Message-ID", message_id)
    if references := [
        f"<{id_}>" for id_ in draft.references if re.fullmatch(r"[!-;=?-~]{1,900}", id_)
    ]:
        message.set_raw("In-Reply-To", references[-1])
        message.set_raw("References", "\r\n ".join(references))
    message.set_content(draft.body, cte=None if draft.body.isascii() else "quoted-printable")
    for file in draft.files:
        _attach(message, file)
    return message.as_bytes(), message_id.strip("<>")


def _attach(message: EmailMessage, file: File) -> None:
    is_container = file.media_type.startswith(("multipart/", "message/"))
    main, _, sub = ("application/octet-stream" if is_container else file.media_type).partition("/")
    charset = {"charset": file.charset} if re.fullmatch(r"[\w.:-]+", file.charset, re.ASCII) else {}
    message.add_attachment(file.content, main, sub, filename=_literal(file.name), params=charset)
    # A mail may not be encoded, so one with 8-bit bytes stays an opaque file, and exact.
    if file.media_type == "message/rfc822" and file.content.isascii():
        *_, part = message.iter_parts()
        part.replace_header("Content-Type", file.media_type)
        part.replace_header("Content-Transfer-Encoding", "7bit")
        part.set_payload(re.sub(r"\r?\n", "\r\n", file.content.decode()))


def too_much_attached() -> Refused:
    return Refused(f"The attachments are over the limit of {MAX_ATTACHED_BYTES >> 20} MB together.")


def _literal(text: str) -> str:
    """The standard library decodes what looks like an encoded word, line breaks and all."""
    return text.replace("=?", "=\u200b?")


def _address(person: Person) -> Address:
    local, _, domain = person.address.rpartition("@")
    if not _ADDRESS.fullmatch(person.address):
        raise Refused(
            f"{person.address[:80]!r} cannot be written as a plain address. Give to and cc"
            " yourself."
        )
    try:
        return Address(_literal(person.name), local, domain.encode("idna").decode())
    except UnicodeError:
        raise Refused(f"{person.address[:80]!r} has no valid domain.") from None
