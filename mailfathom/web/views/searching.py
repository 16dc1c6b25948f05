"""The search, whose whole state is in its address."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from mailfathom.api.mailbox import Mailbox
from mailfathom.model.errors import Refused
from mailfathom.web.templating import link, render
from mailfathom.web.timeline import timeline
from mailfathom.web.views.parameters import one_of, text

_ORDERS: tuple[Literal["best", "newest"], ...] = ("best", "newest")
_PARAMETERS = ("q", "from", "date", "account", "folder", "has", "scope", "junk", "order")
_KIND_NAMES = {"pdf": "PDF", "rtf": "RTF", "html": "HTML", "winmail": "winmail.dat"}


class Chip(NamedTuple):
    label: str
    link_without: str


@dataclass(frozen=True)
class State:
    """The parameters of a search, but for the place in its list."""

    values: dict[str, str]

    def link(self, **changes: str) -> str:
        return link("/", **self.values | changes)

    @property
    def chips(self) -> list[Chip]:
        values = self.values
        labels = {
            "from": f"From {values['from']}",
            "date": _name_of_period(values["date"]),
            "folder": f"In {values['folder']}",
            "has": f"Attached: {name_of_kind(values['has'])}",
            "scope": f"Scope: {values['scope']}",
            "junk": "With junk",
        }
        # A folder is named together with its account, and they go together.
        return [
            Chip(label, self.link(**{name: ""}, **{"account": ""} if name == "folder" else {}))
            for name, label in labels.items()
            if values[name]
        ]


def search(mailbox: Mailbox, request: Request) -> Response:
    values = {name: text(request, name) for name in _PARAMETERS}
    if not values["folder"]:
        values["account"] = ""
    found = mailbox.browse.find(
        values["q"],
        order=one_of(request, "order", _ORDERS),
        cursor=text(request, "cursor"),
        sender_address=values["from"],
        accounts=[values["account"]],
        folders=[values["folder"]],
        filter=" ".join(_term(name, values[name]) for name in ("date", "has") if values[name]),
        scope=values["scope"],
        include_junk_mail=bool(values["junk"]),
    )
    return render(
        "search",
        found=found,
        state=State(values),
        query=values["q"],
        is_continued=bool(text(request, "cursor")),
        years=timeline(found.facets.months),
        name_of_kind=name_of_kind,
        status=None if found.matches else mailbox.index_status(),
    )


def name_of_kind(kind: str) -> str:
    return _KIND_NAMES.get(kind, kind.capitalize())


def _term(name: str, value: str) -> str:
    if not re.fullmatch(r"[\w.-]+", value):
        raise Refused(f"The address has an invalid value for {name}.")
    return f"{name}:{value}"


def _name_of_period(period: str) -> str:
    try:
        return f"{date.fromisoformat(f'{period}-01'):%B %Y}"
    except ValueError:
        return period
