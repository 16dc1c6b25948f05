"""The body of a mail as a mail program would show it: as HTML, with nothing left out."""

from html import escape
from itertools import chain

from mailfathom.mail.cleaning import decoded_text
from mailfathom.mail.contents import Contents, contents_of
from mailfathom.mail.mime import Part, open_mail
from mailfathom.mail.rtf import read_rtf


def as_sent(raw: bytes) -> tuple[str, dict[str, Part]]:
    """Return the HTML, which is not safe to show, and the pictures by their Content-ID."""
    fields, root = open_mail(raw)
    contents = contents_of(root)
    pictures = {
        part.content_id.strip("<> ").lower(): part for part, *_ in contents.files if part.content_id
    }
    return _of_contents(contents, fields.charset()), pictures


def _of_contents(contents: Contents, charset: str) -> str:
    texts = (_html_of(part, charset) for part in (contents.text, *contents.winmail_texts) if part)
    forwarded = (_of_contents(inner, fields.charset()) for fields, inner in contents.forwarded)
    return "<hr>".join(filter(None, chain(texts, forwarded)))


def _html_of(part: Part, charset: str) -> str:
    if part.media_type == "multipart/alternative":
        choices = sorted(part.children, key=lambda child: child.media_type == "text/plain")
        return next(filter(None, (_html_of(child, charset) for child in choices)), "")
    if part.children:
        return "".join(_html_of(child, charset) for child in part.children)
    if not (part.media_type.startswith("text/") and part.content.strip()):
        return ""
    if part.media_type == "text/rtf":
        text, is_html = read_rtf(part.content)
    else:
        text, is_html = decoded_text(part, part.content, charset), part.media_type == "text/html"
    return text if is_html else f'<pre dir="auto">{escape(text)}</pre>'
