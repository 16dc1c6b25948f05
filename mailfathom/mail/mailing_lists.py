"""What a mailing list does to a mail: its headers, its footer and a rewritten sender."""

import re

from mailfathom.mail import headers
from mailfathom.mail.headers import Headers
from mailfathom.mail.message import Person
from mailfathom.mail.mime import Part

_LIST_FIELDS = ("list-id", "list-unsubscribe", "list-post", "mailing-list", "x-mailing-list")
_MAILTO = re.compile(r"<mailto:([^>?]+)", re.I)
_LONGEST_FOOTER = 2000  # bytes
# Google Groups and Sympa name the author in the first two. Mailman uses Reply-To or Cc.
_AUTHOR_FIELDS = ("x-original-from", "x-original-sender", "reply-to", "cc", "x-mailfrom")


def is_from_list(fields: Headers) -> bool:
    """Tell whether a mail came through a mailing list, or is a newsletter."""
    is_bulk = fields.first("precedence").lower() in ("list", "bulk")
    return is_bulk or not fields.names.isdisjoint(_LIST_FIELDS)


def list_named(fields: Headers, charset: str) -> Person | None:
    """Return the List-Id (RFC 2919), with the id in the place of an address."""
    if not (value := headers.text(fields.first("list-id"), charset)):
        return None
    name, bracket, list_id = value.rpartition("<")
    return Person(list_id.strip("> ").lower()[:254], name.strip('" ')[:200] if bracket else "")


def posting_address(fields: Headers) -> str:
    """Return the address at which members write to the list. A newsletter has none."""
    found = _MAILTO.search(fields.first("list-post"))
    return found[1].strip().lower() if found else ""


def footer_part(fields: Headers, root: Part) -> Part | None:
    """Return the last part, if it is of the shape in which lists append their footer."""
    if root.media_type != "multipart/mixed" or len(root.children) < 2 or not is_from_list(fields):
        return None
    last = root.children[-1]
    is_plain = last.media_type == "text/plain" and last.disposition != "attachment"
    if not is_plain or last.name or len(last.content) > _LONGEST_FOOTER:
        return None
    if root.children[-2].media_type.startswith(("multipart/", "text/plain", "text/html")):
        return last
    # After a picture or a file, the author's own text may go on in a new part.
    name = own_name(fields).encode("latin-1", "replace")
    has_address = b"@" in last.content or b"://" in last.content
    return last if name and name in last.content.lower() and has_address else None


def own_name(fields: Headers) -> str:
    """Return "users" for users@example.org, or for the List-Id users.example.org."""
    list_id = fields.first("list-id").rpartition("<")[2].lower()
    return posting_address(fields).partition("@")[0] or list_id.partition(".")[0].strip("> ")


def author_behind(fields: Headers, sender: Person, charset: str) -> Person | None:
    """Return the author of a mail that a list has sent as "Ann via Users" to pass DMARC."""
    if not is_from_list(fields):
        return None
    list_address = posting_address(fields)
    is_list_itself = sender.address == list_address
    # Other lists make up an address for each author, such as ann=example.org@groups.io.
    if not is_list_itself and "=" not in sender.address and " via " not in sender.name:
        return None
    shown_name = sender.name.casefold()
    for field in _AUTHOR_FIELDS:
        for person in headers.people(fields.first(field), charset):
            if "@" not in person.address or person.address in (list_address, sender.address):
                continue
            name = (person.name or person.address.partition("@")[0]).casefold()
            is_named = name in shown_name and name != shown_name
            if is_named or (field.startswith("x-") and is_list_itself and _has_via(shown_name)):
                return Person(person.address, person.name or _author_name(sender.name))
    return None


def _author_name(shown_name: str) -> str:
    """Mailman writes "ann--- via Users" for an author who gave no name."""
    name = _without_via(shown_name)
    return "" if name.endswith("---") else name


def _has_via(name: str) -> bool:
    return _without_via(name) != name


def _without_via(name: str) -> str:
    return re.sub(r" \(?via .*", "", name).strip("' ")
