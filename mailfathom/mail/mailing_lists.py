"""Recognises a mailing list's headers, its footer and a sender that it has rewritten."""

import re

from mailfathom.mail import headers
from mailfathom.mail.headers import Headers
from mailfathom.mail.mime import Part
from mailfathom.model.message import Person

_LIST_FIELDS = ("list-id", "list-unsubscribe", "list-post", "mailing-list", "x-mailing-list")
_MAILTO = re.compile(r"<mailto:([^>?]+)", re.I)
_UNSUBSCRIBE = re.compile(r"(?:^|<)((?:https?://|mailto:)[^<>]{1,900})(?:>|$)", re.I)
_LONGEST_FOOTER_BYTES = 2000
_FOOTER_SIGN = re.compile(rb"\A\s*(?:-- ?\r?\n|[-_=*~]{10})|unsubscribe|/listinfo/")
# Some lists make up an address for each author: ann=example.org@groups.io, or with "=40" for "@".
_ENCODED_AUTHOR = re.compile(r"([^=@]+)=(?:40)?([^=@]+\.[a-z]{2,})@[^@]+")
# Google Groups and Sympa name the author in the first two. Mailman uses Reply-To or Cc.
_AUTHOR_FIELDS = ("x-original-from", "x-original-sender", "reply-to", "cc", "x-mailfrom")


def is_from_list(fields: Headers) -> bool:
    """Tell whether a mail came through a mailing list, or is a newsletter."""
    is_bulk = fields.first("precedence").lower() in ("list", "bulk")
    return is_bulk or not fields.names.isdisjoint(_LIST_FIELDS)


def list_named(fields: Headers, charset: str) -> Person | None:
    """Return the List-Id (RFC 2919), as a Person whose address is the id."""
    if not (value := headers.text(fields.first("list-id"), charset)):
        return None
    name, bracket, list_id = value.rpartition("<")
    return Person(list_id.strip("> ").lower()[:254], name.strip('" ')[:200] if bracket else "")


def posting_address(fields: Headers) -> str:
    """Return the address at which members write to the list. A newsletter has none."""
    found = _MAILTO.search(fields.first("list-post"))
    return found[1].strip().lower() if found else ""


def unsubscribe_address(fields: Headers) -> str:
    """Return the page to leave a list on, or else the address to write to (RFC 2369)."""
    if not (value := fields.first("list-unsubscribe")):
        return ""
    found: list[str] = _UNSUBSCRIBE.findall("".join(headers.text(value).split()))
    return min(found, key=lambda address: address.lower().startswith("mailto"), default="")


def footer_part(fields: Headers, root: Part) -> Part | None:
    """Return the last part, if it is of the shape in which lists append their footer."""
    if root.media_type != "multipart/mixed" or len(root.children) < 2:
        return None
    last = root.children[-1]
    name = own_name(fields).encode("latin-1", "replace")
    is_plain = last.media_type == "text/plain" and last.disposition != "attachment"
    if not name or not is_plain or last.name or len(last.content) > _LONGEST_FOOTER_BYTES:
        return None
    # The author's own text may also continue in a last part, so this one must look like a footer.
    content = last.content.lower()
    has_address = b"@" in content or b"://" in content
    return last if _FOOTER_SIGN.search(content) or (has_address and name in content) else None


def own_name(fields: Headers) -> str:
    """Return "users" for users@example.org, or for the List-Id users.example.org."""
    list_id = fields.first("list-id").rpartition("<")[2].lower()
    return posting_address(fields).partition("@")[0] or list_id.partition(".")[0].strip("> ")


def author_behind(fields: Headers, sender: Person, charset: str) -> Person | None:
    """Return the author of a mail that a list has sent as "Ann via Users" to pass DMARC."""
    if not own_name(fields):
        return None
    list_address = posting_address(fields)
    encoded = _ENCODED_AUTHOR.fullmatch(sender.address)
    # Without List-Post, the list's address shows in its id.
    is_list_itself = sender.address == list_address or (
        not list_address and sender.address.partition("@")[0] == own_name(fields)
    )
    if not is_list_itself and not encoded:
        return None
    candidates = [
        (field, person)
        for field in _AUTHOR_FIELDS
        for person in headers.people(fields.first(field), charset)
        if "@" in person.address and person.address not in (list_address, sender.address)
    ]
    shown = _without_via(sender.name)
    has_via = shown != sender.name
    for field, person in candidates:
        names_author = field.startswith("x-original") or (field == "x-mailfrom" and has_via)
        if names_author or _is_shown_as(person, sender.name, is_reply_to=field == "reply-to"):
            return Person(person.address, person.name or _real_name(shown))
    if encoded and has_via:
        return Person(f"{encoded[1]}@{encoded[2]}", _real_name(shown))
    return None


def _is_shown_as(person: Person, sender_name: str, is_reply_to: bool) -> bool:
    """Tell whether the name in From is this person's, apart from "via" and the list's name.

    Only in Reply-To does a person without a name match, since Cc holds other people too.
    """
    shown, name = _without_via(sender_name).casefold(), person.name.casefold()
    if shown != sender_name.casefold():
        is_nameless = not name and is_reply_to
        return is_nameless or shown in (name, f"{person.address.partition('@')[0]}---")
    # The word for "via" may be another language's. The list's name comes after it.
    rest = shown.removeprefix(f"{name} ")
    return bool(name) and rest != shown and len(rest.split()) >= 2


def _real_name(name: str) -> str:
    """Return the name, or "" for the "ann---" that Mailman makes up for an author without one."""
    return "" if name.endswith("---") else name


def _without_via(name: str) -> str:
    return re.sub(r"'? \(?via .*", "", name.removeprefix("'"))
