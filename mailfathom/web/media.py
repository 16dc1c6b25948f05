"""Which files a browser may show. All others are only downloaded, since they could run."""

from pathlib import PurePosixPath

PDF = "application/pdf"
_PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".bmp": "image/bmp",
}
_COULD_RUN = (".html", ".htm", ".xhtml", ".svg", ".svgz")


def picture_type(name: str, media_type: str) -> str:
    """Return the type to serve a picture as, or "" for any other file."""
    if could_run(name, media_type):
        return ""
    return media_type if media_type in _PICTURES.values() else _PICTURES.get(_ending(name), "")


def is_pdf(name: str, media_type: str) -> bool:
    return (media_type == PDF or _ending(name) == ".pdf") and not could_run(name, media_type)


def could_run(name: str, media_type: str) -> bool:
    return _ending(name) in _COULD_RUN or "html" in media_type or "svg" in media_type


def _ending(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
