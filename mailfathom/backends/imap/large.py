"""Downloads only the headers and the text of a large mail."""

from collections.abc import Iterator
from typing import Any

from mailfathom.backends.common.remote import MOST_TEXT_BYTES, Outline
from mailfathom.backends.imap.session import Session


def outline(session: Session, uid: int) -> bytes | None:
    """Return the mail with only its headers and text parts, or None if the server fails on it."""
    found = dict(session.fetch_each([uid], ["BODYSTRUCTURE"])).get(uid, {})
    if not (structure := found.get(b"BODYSTRUCTURE")):
        return None
    answer = dict(session.fetch_each([uid], list(_sections(structure, "")))).get(uid, {})
    # The data is keyed by the section in the brackets, such as "1.MIME" for BODY[1.MIME].
    sections = {
        name.decode().partition("[")[2].partition("]")[0]: data or b""
        for name, data in answer.items()
        if b"[" in name
    }
    return _outline(structure, "", sections).as_bytes() if sections.get("HEADER") else None


def _children(part: Any, number: str) -> list[tuple[Any, str]]:
    """Return each child of a MIME part with its section number, such as "1.2"."""
    if not part.is_multipart:
        return []
    return [(child, f"{number}.{i}".lstrip(".")) for i, child in enumerate(part[0], 1)]


def _sections(part: Any, number: str) -> Iterator[str]:
    """Yield the FETCH items for the headers of a part and its descendants, and for their text."""
    yield f"BODY.PEEK[{number}.MIME]" if number else "BODY.PEEK[HEADER]"
    for child in _children(part, number):
        yield from _sections(*child)
    if not part.is_multipart and part[0].lower() == b"text" and not _is_attached(part):
        yield f"BODY.PEEK[{number or 'TEXT'}]<0.{MOST_TEXT_BYTES}>"


def _is_attached(text_part: Any) -> bool:
    # A text part has its disposition at index 9 (RFC 3501, body-ext-1part).
    disposition = text_part[9] if len(text_part) > 9 else None
    return isinstance(disposition, tuple) and disposition[0].lower() == b"attachment"


def _outline(part: Any, number: str, sections: dict[str, bytes]) -> Outline:
    children = [_outline(*child, sections) for child in _children(part, number)]
    return Outline(
        sections.get(f"{number}.MIME" if number else "HEADER", b"\r\n"),
        sections.get(number or "TEXT", b""),
        children,
    )
