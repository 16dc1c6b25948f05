"""The one composer: a draft as a correct plain-text message."""

import re
from dataclasses import dataclass, field
from email import message_from_bytes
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


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))


def checked(person: Person, argument: str) -> Person:
    if not is_address(person.address) or "@" in person.name.replace(person.address, ""):
        raise Refused(
            f"Invalid argument {argument!r}: {str(person)[:80]!r} is not one address. find_people looks addresses up."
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
    for name, media_type, content in draft.files:
        if media_type == "message/rfc822":
            message.add_attachment(
                message_from_bytes(content, policy=_POLICY), filename=_literal(name)
            )
        else:
            is_container = media_type.startswith(("multipart/", "message/"))
            main, _, sub = ("application/octet-stream" if is_container else media_type).partition(
                "/"
            )
            message.add_attachment(content, main, sub, filename=_literal(name))
    return message.as_bytes(), message_id.strip("<>")


def too_much_attached() -> Refused:
    return Refused(f"The attachments are over the limit of {MAX_ATTACHED_BYTES >> 20} MB together.")


def _literal(text: str) -> str:
    """The standard library decodes what looks like an encoded word, line breaks and all."""
    return text.replace("=?", "=\u200b?")


def _address(person: Person) -> Address:
    local, _, domain = person.address.rpartition("@")
    try:
        return Address(_literal(person.name), local, domain.encode("idna").decode())
    except UnicodeError:
        raise Refused(f"{person.address[:80]!r} has no valid domain.") from None
