"""Reads text, people, dates and message ids from header fields.

A raw value is a string with one character for each byte (Latin-1), so that identity can be
computed before any charset is guessed.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache

from mailfathom.mail.charsets import decode
from mailfathom.model.message import Person
from mailfathom.text.invisible import one_line

_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIELD = re.compile(r"\n([!-9;-~]++)[ \t]*+:[ \t]*+(.*+)")
_ENCODED_WORD = r"=\?[^?\s]{1,60}\?[bBqQ]\?[^?]{0,2000}\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:[ \t]*{_ENCODED_WORD}){{0,200}}")
_CHARSET = re.compile(
    r"""charset\s*=\s*["']?([\w.:-]+)|=\?([\w.:-]++)[^?\s]{0,20}+\?[bq]\?""", re.I
)
_QUOTED = r'"(?:[^"\\]|\\.){0,300}+"'
_MAILBOX = re.compile(
    rf'(?:[^,;"(<=]++|{_QUOTED}|\([^()]{{0,300}}\)|<[^<>]{{0,300}}>|{_ENCODED_WORD}|[^,;])++'
)
_GROUP_NAME = re.compile(r'^[^"<(@:=]*:')
_BRACKETED = re.compile(r"<([^<>]*)>")
_BARE_ADDRESS = re.compile(r"[^\s<>()]+@[^\s<>()]+")
# List archives write "jo at example.org (Jo)", with "at" in any language.
_OBFUSCATED = re.compile(r'^([^\s"<]+) [^"<>().]{2,15} ([^\s"<]*[.@][^\s"<]+)(?= \()')
# Broken clocks say 1970, or 1980 under DOS.
_EARLIEST = 315_792_000  # This is 4 January 1980.
_CLOCK_SKEW = 2 * 86_400


def header_block(raw: bytes) -> bytes:
    """Return the start of a mail, up to and including the first blank line."""
    end = _BLANK_LINE.search(raw)
    return raw[: end.end() if end else None]


class Headers:
    """The header block of a mail, unfolded and looked up by lower-case name."""

    def __init__(self, raw: bytes) -> None:
        block = "\n" + header_block(raw).decode("latin-1").replace("\r", "")
        fields = _FIELD.findall(block.replace("\n\t", "\t").replace("\n ", " "))
        self._fields: list[tuple[str, str]] = [(name.lower(), value) for name, value in fields]
        self._firsts = dict(reversed(self._fields))
        self.names = self._firsts.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._firsts

    def all(self, name: str) -> list[str]:
        if name not in self._firsts:
            return []
        return [value.rstrip(" \t") for found, value in self._fields if found == name]

    def first(self, name: str) -> str:
        return self._firsts.get(name, "").rstrip(" \t")

    def charset(self) -> str:
        """Return the charset that the headers name, as a hint for text that names none."""
        found = _CHARSET.search(f"{self.first('content-type')} {self.first('subject')}")
        return (found[1] or found[2]) if found else ""


def decode_words(value: str, to_text: Callable[[bytes, str], str] = decode) -> str:
    """Replace RFC 2047 encoded words. Damaged ones stay as they are."""

    def decoded(words: re.Match[str]) -> str:
        try:
            pieces = decode_header(words[0])
        except HeaderParseError:
            return words[0]
        return "".join(
            to_text(data, charset or "") if isinstance(data, bytes) else data
            for data, charset in pieces
        )

    return _ENCODED_WORDS.sub(decoded, value) if "=?" in value else value


def text(value: str, charset: str = "") -> str:
    """Return a raw value as one readable line."""
    return one_line(decode_words(_decode_eight_bit(value, charset)))


def _decode_eight_bit(value: str, charset: str) -> str:
    return value if value.isascii() else decode(value.encode("latin-1"), charset)


def people(value: str, charset: str = "") -> list[Person]:
    """Return the people in a raw address list."""
    return people_in_text(_decode_eight_bit(value, charset)) if value else []


def pieces_of(addresses: str) -> list[Person]:
    """Return what stands between the commas of an address list. A piece may have no address."""
    return list(map(_person, _MAILBOX.findall(addresses)))


def people_in_text(addresses: str) -> list[Person]:
    """Return the people in an address list, however loosely it is written."""
    if len(addresses) < 1000 and "," not in addresses and ";" not in addresses:  # Most have one.
        person = _person(addresses)
        return [person] if any(person) else []
    found = []
    surname = ""
    for person in pieces_of(addresses):
        if not person.address:  # It may be the first half of `Doe, Jo <jo@example.org>`.
            surname = person.name
            continue
        if surname and person.name:
            person = Person(person.address, f"{surname}, {person.name}")
        found.append(person)
        surname = ""
    return [*found, Person("", surname)] if surname else found


@lru_cache(maxsize=65_536)
def _person(mailbox: str) -> Person:
    mailbox = _OBFUSCATED.sub(r"\1@\2", _GROUP_NAME.sub("", mailbox[:1000]).strip())
    # The last bracketed address is the real one; a display name may imitate another.
    brackets = list(_BRACKETED.finditer(mailbox))
    found = brackets[-1] if brackets else _BARE_ADDRESS.search(mailbox)
    address, name = "", mailbox
    if found:
        address = found[0].strip("<>'\" ")
        name = mailbox[: found.start()] + mailbox[found.end() :]
    name = name.strip()
    if name.startswith("(") and name.endswith(")"):
        name = name[1:-1]
    name = one_line(decode_words(re.sub(r'\\(.)|"', r"\1", name)), 200).strip("' ")
    address = one_line(address, 254).lower()
    return Person(address, "" if name.lower() == address else name)


def message_ids(value: str) -> list[str]:
    """Return the ids in a Message-ID, References or In-Reply-To field, without brackets."""
    written = _BRACKETED.findall(value)
    if not written and "@" in value and " " not in value:
        written = value.split()
    ids = [id_.replace(" ", "").replace("\t", "")[:998] for id_ in written]
    return [id_ for id_ in ids if id_]


@lru_cache(maxsize=8)  # Both parse.py and identity.py ask for the date of each mail.
def timestamp(value: str) -> int | None:
    """Return a header's date as seconds since 1970. A date without a zone is taken as UTC."""
    with suppress(ValueError, OverflowError, IndexError):
        if value[4:5] == "-":
            moment = datetime.fromisoformat(value)
            return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        if parts := parsedate_tz(value[:200]):
            return mktime_tz((*parts[:9], parts[9] or 0))
    return None


def plausible(moment: int | None) -> int | None:
    """Return the moment, or None if no mail can have been sent then."""
    return moment if moment and _EARLIEST < moment < time.time() + _CLOCK_SKEW else None
