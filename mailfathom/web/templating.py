"""Renders the templates. All that they insert is escaped."""

import re
import zlib
from datetime import date, datetime
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from mailfathom.model.wording import counted
from mailfathom.rendering.concise.sheet import size
from mailfathom.rendering.for_people import for_people

_COLOURS = 6  # The style sheet has so many for the initials of people.


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_environment.get_template(f"{template}.html").render(values), status)


def locked_page(address_to_retry: str) -> HTMLResponse:
    return render("locked", 401, retry=address_to_retry)


def link(path: str, **parameters: object) -> str:
    """Return an address within the page, without the parameters that are empty."""
    query = urlencode(
        {name: value for name, value in parameters.items() if value not in ("", None)}
    )
    return f"{path}?{query}" if query else path


def _short_date(moment: datetime | None) -> str:
    if not moment:
        return "undated"
    if moment.date() == date.today():
        return f"{moment:%H:%M}"
    day = f"{moment.day} {moment:%b}"
    return day if moment.year == date.today().year else f"{day} {moment.year}"


def _long_date(moment: date | None) -> str:
    if not moment:
        return "undated"
    day = f"{moment:%a} {moment.day} {moment:%b %Y}"
    return f"{day}, {moment:%H:%M}" if isinstance(moment, datetime) else day


def _initials(name: str) -> str:
    words = re.findall(r"[^\W\d_]+", name.partition("@")[0])
    return "".join(word[0] for word in words[:2]).upper() or "?"


_environment = Environment(
    loader=PackageLoader("mailfathom.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(link=link, counted=counted)
_environment.filters.update(
    short_date=_short_date,
    long_date=_long_date,
    initials=_initials,
    size=size,
    number="{:,}".format,
    colour=lambda address: zlib.crc32(address.encode()) % _COLOURS,
    for_people=lambda text: for_people(text, "page"),
)
