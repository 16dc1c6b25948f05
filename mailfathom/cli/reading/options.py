"""Turns the options that the reading commands share into the arguments of a tool."""

import json
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from mailfathom.api.mailbox import Mailbox
from mailfathom.api.summaries import PagedResult
from mailfathom.model.errors import NO_SUCH_MAIL, Refused
from mailfathom.model.ids import THREAD_ID
from mailfathom.rendering.detailed import detailed

Result = TypeVar("Result", bound=PagedResult)

_USUAL_LIMIT = 50
_LARGEST_PAGE = 100


def filters_of(arguments: Namespace) -> dict[str, Any]:
    return {
        "filter": arguments.filter,
        "scope": arguments.scope,
        "include_junk_mail": arguments.junk,
    }


def thread_of(mailbox: Mailbox, id_: str) -> str:
    """Return the id of a thread, given that or the id of a mail in it."""
    if THREAD_ID.fullmatch(id_.lower()):
        return id_
    for email in mailbox.get_email_content([id_], head_chars=0).emails:
        return email.summary.thread_id
    raise Refused(f"storedEmailId {id_}: {NO_SUCH_MAIL}")


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=2))


class Pages:
    """Calls a tool as often as it takes to get `--limit` items, which are in the field `name`."""

    def __init__(self, arguments: Namespace, name: str) -> None:
        self._arguments, self._name = arguments, name
        self._limit = _USUAL_LIMIT if arguments.limit is None else arguments.limit
        if self._limit < 1:
            raise Refused("--limit takes a number from 1 up.")

    def joined(self, tool: Callable[..., Result]) -> Result:
        items: list[object] = []
        cursor = self._arguments.cursor
        while True:
            page = self._page(tool, cursor, len(items))
            items, cursor = [*items, *getattr(page, self._name)], page.next_cursor
            if not cursor or len(items) == self._limit:
                all_items: dict[str, Any] = {self._name: items}
                return replace(page, **all_items)

    def print_json(self, tool: Callable[..., PagedResult]) -> None:
        """A page in JSON may end early, to fit an assistant's budget, so it has its own cursor."""
        items: list[object] = []
        cursor = self._arguments.cursor
        while True:
            page = detailed(self._page(tool, cursor, len(items)))
            items, cursor = [*items, *page.get(self._name, ())], page.get("nextCursor")
            if not cursor or len(items) == self._limit:
                print_json(page | {self._name: items} if items else page)
                return

    def _page(self, tool: Callable[..., Result], cursor: str | None, done: int) -> Result:
        size = min(self._limit - done, _LARGEST_PAGE)
        return tool(**filters_of(self._arguments), cursor=cursor, page_size=size)
