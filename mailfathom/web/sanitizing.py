"""Cleans a mail's own HTML for a sandboxed frame.

The frame's policy already forbids scripts and requests. This removes them as well, so that either
would be enough.
"""

import re
from base64 import b64encode
from urllib.parse import unquote

import nh3

from mailfathom.api.browsing.originals import OriginalBody
from mailfathom.model.errors import Refused
from mailfathom.web.media import picture_type

_MOST_CHARACTERS = 40_000_000
_MOST_TAGS = 200_000
_MOST_PICTURE_BYTES = 50_000_000  # One picture can be named any number of times.
_TAGS = (nh3.ALLOWED_TAGS | {"style", "font", "big", "section", "tfoot"}) - {"area", "map"}
_ANYWHERE = (
    "align bgcolor border cellpadding cellspacing class color colspan dir face height id lang"
    " rowspan size start style title type valign width"
)
_ATTRIBUTES = {"*": set(_ANYWHERE.split()), "a": {"href"}, "img": {"src", "alt"}}
_LINK = re.compile(r"https?://|mailto:|tel:", re.I)
_EMBEDDED_PICTURE = re.compile(r"data:image/(png|jpe?g|gif|webp|avif|bmp);base64,", re.I)
# These are the ways in which CSS loads something. A backslash could spell any of them.
_LOADING = re.compile(r"\\|@import|(?:url|src|image|image-set)(?=\()", re.I)
# nh3 drops these two, and with them a dark background or the direction. A cell can take those.
_ROOT, _BODY = re.compile(r"<html(?=\s)", re.I), re.compile(r"<body(?=\s)", re.I)
_STYLE_SHEET = re.compile(r"<style\b[^>]*>.*?</style>", re.S)


def sanitized(body: OriginalBody) -> str:
    if len(body.html) > _MOST_CHARACTERS or body.html.count("<") > _MOST_TAGS:
        raise Refused("This mail's HTML is too large to show. Download the mail instead.")
    room = _MOST_PICTURE_BYTES

    def attribute(tag: str, name: str, value: str) -> str | None:
        nonlocal room
        if name == "style":
            return _without_loading(value)
        if name == "href":
            return value if _LINK.match(value.strip()) else None
        if name != "src" or _EMBEDDED_PICTURE.match(value):
            return value
        scheme, _, content_id = value.strip().partition(":")
        file = body.pictures.get(unquote(content_id).lower()) if scheme.lower() == "cid" else None
        if not file or not (media_type := picture_type(file.name, file.media_type)):
            return None
        # The frame is given no cookie, so it could not fetch the picture from us.
        room -= len(file.content)
        return f"data:{media_type};base64,{b64encode(file.content).decode()}" if room > 0 else None

    cleaned = nh3.clean(
        _BODY.sub('<table width="100%"><tr><td', _ROOT.sub("<div", body.html)),
        tags=_TAGS,
        clean_content_tags={"script", "title", "template", "svg", "math", "object", "iframe"},
        attributes=_ATTRIBUTES,
        attribute_filter=attribute,
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto", "tel", "cid", "data"},
    )
    return _STYLE_SHEET.sub(lambda sheet: _without_loading(sheet[0]), cleaned)


def _without_loading(css: str) -> str:
    return _LOADING.sub(" blocked", css)
