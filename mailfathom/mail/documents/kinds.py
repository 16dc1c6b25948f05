"""The kinds of attachment, and what reading one gives."""

import re
from typing import NamedTuple

# For each kind: file name endings, and words in media types.
_KINDS = {
    "pdf": ("pdf", "pdf"),
    "spreadsheet": ("xlsx xlsm xls xlsb ods", "spreadsheet ms-excel"),
    "presentation": ("pptx ppsx ppt pps odp", "presentation ms-powerpoint"),
    "document": ("docx docm doc odt", "wordprocessing msword opendocument.text"),
    "rtf": ("rtf", "/rtf"),
    "calendar": ("ics vcs", "calendar /ics"),
    "html": ("html htm", "html"),
    "mail": ("eml", "message/rfc822 message/global"),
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
    image: bytes | None = None  # a JPEG
    had_hidden_text: bool = False
    is_cut: bool = False


def ending_of(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def kind_of(name: str, media_type: str, content: bytes = b"") -> str:
    """Mailers often call everything application/octet-stream, so the name counts for more."""
    by_content = (kind for start, kind in _SIGNATURES.items() if content.startswith(start))
    by_type = (
        kind
        for kind, (_, words) in _KINDS.items()
        if any(word in media_type for word in words.split())
    )
    by_name = "winmail" if name.lower() == "winmail.dat" else _BY_ENDING.get(ending_of(name))
    if media_type == "message/rfc822":  # it is named after its subject, which may end in anything
        return "mail"
    return (
        next(by_content, None)
        or by_name
        or next(by_type, "text" if _PLAIN_START.fullmatch(content[:1024]) else "other")
    )
