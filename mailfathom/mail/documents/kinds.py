"""The kinds of attachment, and what reading one gives."""

import re
from typing import NamedTuple

# Each kind has its file name extensions, and the words that identify it in a media type.
_KINDS = {
    "pdf": ("pdf", "pdf"),
    "spreadsheet": ("xlsx xlsm xls xlsb ods", "spreadsheet ms-excel"),
    "presentation": ("pptx ppsx ppt pps odp", "presentation ms-powerpoint"),
    "document": ("docx docm doc odt", "wordprocessing msword opendocument.text"),
    "rtf": ("rtf", "/rtf"),
    "calendar": ("ics vcs", "calendar /ics"),
    "html": ("html htm", "html"),
    "mail": ("eml msg", "message/rfc822 message/global ms-outlook"),
    "winmail": ("tnef", "tnef"),
    "text": (
        "txt csv tsv md log json xml svg yaml yml toml patch diff vcf",
        "text/ message/ json xml",
    ),
    "image": ("jpg jpeg png gif webp bmp tif tiff avif heic", "image/"),
    "archive": ("zip 7z rar gz tgz tar bz2 xz", "zip compressed x-tar"),
}
KINDS = (*_KINDS, "other")
_BY_ENDING = {ending: kind for kind, (endings, _) in _KINDS.items() for ending in endings.split()}
_SIGNATURES = {b"%PDF-": "pdf", b"{\\rtf": "rtf", b"\x78\x9f\x3e\x22": "winmail"}
_PLAIN_START = re.compile(rb"[^\x00-\x08\x0e-\x19\x1c-\x1f]+")


class Document(NamedTuple):
    text: str = ""
    image: bytes | None = None  # The picture is always a JPEG.
    had_hidden_text: bool = False
    is_cut: bool = False


def ending_of(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def kind_of(name: str, media_type: str, content: bytes = b"") -> str:
    """Return the kind of a file, judged by its first bytes, then its name, then its media type.

    The media type comes last because mailers often call everything application/octet-stream.
    """
    # An attached mail is named after its subject, which may end in what looks like an extension.
    if media_type == "message/rfc822":
        return "mail"
    for signature, kind in _SIGNATURES.items():
        if content.startswith(signature):
            return kind
    if name.lower() == "winmail.dat":
        return "winmail"
    if by_name := _BY_ENDING.get(ending_of(name)):
        return by_name
    for kind, (_, words) in _KINDS.items():
        if any(word in media_type for word in words.split()):
            return kind
    return "text" if _PLAIN_START.fullmatch(content[:1024]) else "other"
