"""Sorts the parts of a mail into the text that it shows and the files that it carries."""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from mailfathom.mail.containers import smime, tnef, uuencode
from mailfathom.mail.documents.kinds import kind_of
from mailfathom.mail.headers import Headers
from mailfathom.mail.mime import CRYPTOGRAPHY, Part, open_mail, parse_tree
from mailfathom.model.errors import UnreadableMail

MAX_NESTING = 5
_TEXT = ("text/plain", "text/html")
_PICTURE_IN_HTML = re.compile(rb"""src=["']?data:(image/[a-z]{3,4});base64,([\w+/=\s]++)""")


class File(NamedTuple):
    part: Part
    is_inline: bool = False  # It is a picture in the text, or the signed wrapper of the text.
    is_enclosed: bool = False  # It is inside another of the mail's files.


@dataclass
class Contents:
    """The text and the files of a mail. Callers refer to a file by its index in `files`."""

    root: Part
    text: Part | None = None  # This is the MIME tree with only the parts that are shown as text.
    files: list[File] = field(default_factory=list)
    winmail_texts: list[Part] = field(default_factory=list)
    forwarded: list[tuple[Headers, "Contents"]] = field(default_factory=list)
    is_encrypted: bool = False


def contents_of(root: Part, depth: int = 0) -> Contents:
    """Return the text and the files in a MIME tree.

    MIME's own attachments come first, then pictures, then the files packed in other parts.
    """
    contents = Contents(root)
    leaves = root.leaves()
    texts = _text_parts(leaves)
    if len(texts) < len(leaves):
        contents.files = _mime_files(root, texts)
        contents.is_encrypted = any(p.media_type == "application/pgp-encrypted" for p in leaves)
    # This maps the id() of a part to the text part that is shown in its place.
    shown = {id(part): _without_embedded_files(part, contents) for part in texts}
    if depth < MAX_NESTING:
        for position, file in enumerate(list(contents.files)):
            # A container that cannot be opened is still a file of the mail.
            with suppress(UnreadableMail):
                if signed_text := _open_container(contents, position, depth + 1):
                    shown[id(file.part)] = signed_text
    contents.text = _pruned(root, shown)
    return contents


def _text_parts(leaves: list[Part]) -> list[Part]:
    """Return the text parts that a mail program would show, in every alternative."""
    texts = [p for p in leaves if p.media_type in _TEXT and p.disposition != "attachment"]
    return [part for part in texts if not part.name] or texts[:1]


def _mime_files(root: Part, texts: list[Part]) -> list[File]:
    shown = {id(part) for part in texts}
    files = [
        file
        for file in _leaves_as_files(root, is_related=False)
        if id(file.part) not in shown and not CRYPTOGRAPHY.match(file.part.media_type)
    ]
    # An invitation often comes twice: as an alternative body, and as a file.
    named = {f.part.content.strip() for f in files if f.part.name.lower().endswith(".ics")}
    if named:
        files = [f for f in files if f.part.name or f.part.content.strip() not in named]
    return sorted(files, key=lambda file: file.is_inline)


def _leaves_as_files(part: Part, is_related: bool) -> Iterator[File]:
    for child in part.children:
        yield from _leaves_as_files(child, part.media_type == "multipart/related")
    if not part.children:
        yield File(part, is_inline=_is_picture_in_text(part, is_related))


def _is_picture_in_text(part: Part, is_related: bool) -> bool:
    is_embedded = is_related or (bool(part.content_id) and part.disposition != "attachment")
    return is_embedded and part.media_type.startswith("image/")


def _without_embedded_files(text: Part, contents: Contents) -> Part:
    """Add the files that are encoded in a text part to `contents`, and return the rest of it."""
    if text.media_type == "text/plain":
        text, files = uuencode.split_files(text)
        contents.files += map(File, files)
        return text
    if b";base64," in text.content:
        for media_type, encoded in dict.fromkeys(_PICTURE_IN_HTML.findall(text.content)):
            with suppress(binascii.Error):
                picture = Part(media_type.decode(), content=binascii.a2b_base64(encoded + b"=="))
                contents.files.append(File(picture, is_inline=True))
    return text


def _open_container(contents: Contents, position: int, depth: int) -> Part | None:
    """Add what is inside a file to `contents`. Return the text of a signed wrapper."""
    part = contents.files[position].part
    if not part.content:  # It has not been downloaded.
        return None
    if smime.is_smime(part.name, part.media_type):
        return _open_signed(contents, position, depth)
    kind = kind_of(part.name, part.media_type, part.content)
    if kind == "mail":
        fields, root = open_mail(part.content)
        inner = contents_of(root, depth)
        contents.forwarded.append((fields, inner))
        contents.files += [file._replace(is_enclosed=True) for file in inner.files]
    elif kind == "winmail":
        text, files = tnef.open_tnef(part.content)
        if text:
            contents.winmail_texts.append(text)
        contents.files += [
            File(file, _is_picture_in_text(file, is_related=False), is_enclosed=True)
            for file in files
        ]
    return None


def _open_signed(contents: Contents, position: int, depth: int) -> Part | None:
    wrapper = contents.files[position].part
    if (entity := smime.signed_content(wrapper)) is None:
        contents.is_encrypted = True
        return None
    inner = contents_of(parse_tree(entity, Headers(entity).first("content-type")), depth)
    contents.files[position] = File(wrapper, is_inline=True)
    contents.files += inner.files
    contents.winmail_texts += inner.winmail_texts
    contents.forwarded += inner.forwarded
    contents.is_encrypted |= inner.is_encrypted
    return inner.text


def _pruned(part: Part, shown: dict[int, Part]) -> Part | None:
    """Return the tree with only the parts that are shown as text, or None if it has none."""
    if not part.children:
        return shown.get(id(part))
    pruned = [_pruned(child, shown) for child in part.children]
    # Apple Mail sends a picture in plain text as a part between two parts of the text.
    with_text = [number for number, child in enumerate(pruned) if child]
    if part.media_type == "multipart/mixed" and with_text:
        for number in range(with_text[0], with_text[-1]):
            child = part.children[number]
            if child.media_type.startswith("image/") and child.disposition == "inline":
                pruned[number] = child
    children = [child for child in pruned if child]
    return Part(part.media_type, children=children) if children else None
