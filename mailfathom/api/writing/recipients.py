"""Reads the addresses that a caller types, and writes them so that no parser finds others."""

import re
from email.header import Header

import idna

from mailfathom.mail import headers
from mailfathom.model.errors import Refused
from mailfathom.model.message import Person

_LOCAL_PART = re.compile(r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+(\.[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+)*")
_ASCII_DOMAIN = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)
_PLAIN_NAME = re.compile(r"[A-Za-z0-9'_-]+( [A-Za-z0-9'_-]+)*")
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|\([^()]*\)')
_AFTER_ADDRESS = re.compile(r">\s*([^\s,;][^,;]*)")
_LONGEST_NAME = 200


def single_line(text: str, argument: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]", text):
        raise Refused(
            f"Invalid argument {argument!r}: it holds a line break or a control character."
        )
    return text


def people_in(text: str, argument: str, notices: list[str]) -> list[Person]:
    """Return the people in "Kim <kim@example.org>", or in several of those with commas."""
    pieces = headers.pieces_of(single_line(text, argument))
    if trailing := _AFTER_ADDRESS.search(_QUOTED_OR_COMMENT.sub("", text)):
        raise Refused(
            f"Invalid argument {argument!r}: {trailing[1].strip()[:80]!r} must be an address"
            " such as kim@example.org, after a comma."
        )
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        if piece.address or not piece.name:
            continue
        if " " in piece.name or not (following and following.address and following.name):
            raise Refused(
                f"Invalid argument {argument!r}: {piece.name[:80]!r} must be an address such as"
                " kim@example.org. A name with a comma needs quotation marks; find_people looks"
                " addresses up."
            )
        notices.append(
            f"{piece.name[:80]!r} was taken for the surname of {following.address}. If it is"
            " another recipient, give that address."
        )
    return _all_people(text, argument)


def one_person(text: str, argument: str) -> Person:
    first, *others = _all_people(single_line(text, argument), argument)
    if others:
        raise Refused(f"Invalid argument {argument!r}: it must be one address.")
    return first


def _all_people(text: str, argument: str) -> list[Person]:
    found = headers.people_in_text(text)
    if not found or text.count("@") > sum(str(person).count("@") for person in found) + len(found):
        raise Refused(
            f"Invalid argument {argument!r}: it must be an address such as kim@example.org."
        )
    return [checked(person, argument) for person in found]


def checked(person: Person, argument: str) -> Person:
    """Return the person unchanged, or raise Refused if the address or the name is unusable."""
    if not _encoded(person.address) or "@" in person.name.replace(person.address, ""):
        raise Refused(
            f"Invalid argument {argument!r}: {str(person)[:80]!r} is not one address. find_people"
            " looks addresses up."
        )
    if len(person.name) > _LONGEST_NAME:
        raise Refused(
            f"Invalid argument {argument!r}: a name has at most {_LONGEST_NAME} characters."
        )
    return person


def wire_address(person: Person) -> str:
    """Return the address in the ASCII form that a header needs."""
    if not (address := _encoded(person.address)):
        raise Refused(
            f"{person.address[:80]!r} cannot be written as a plain address. Give to and cc"
            " yourself."
        )
    return address


def _encoded(address: str) -> str | None:
    local, _, domain = address.rpartition("@")
    if not domain.isascii():
        try:  # Python's own codec is IDNA 2003, which turns straße.de into another domain.
            domain = idna.encode(domain, uts46=True).decode()
        except UnicodeError:
            return None
    is_valid = _LOCAL_PART.fullmatch(local) and _ASCII_DOMAIN.fullmatch(domain)
    return f"{local}@{domain}" if is_valid and len(local + domain) < 254 else None


def address_list(people: list[Person]) -> str:
    """Return the value of an address header, with one person on each line.

    It is folded here because the standard library drops a name's quotes when it folds a line.
    """
    return ",\r\n ".join(map(_mailbox, people))


def _mailbox(person: Person) -> str:
    name, address = person.name.strip(), wire_address(person)
    if not name:
        return address
    if not (name.isascii() and name.isprintable()) or "=?" in name:
        name = Header(literal(name), "utf-8", header_name="From").encode(linesep="\r\n")
    elif not _PLAIN_NAME.fullmatch(name):
        escaped = re.sub(r'(["\\])', r"\\\1", name)
        name = f'"{escaped}"'
    return f"{name} <{address}>"


def literal(text: str) -> str:
    """Keep the standard library from decoding what looks like an encoded word."""
    return text.replace("=?", "=\u200b?")
