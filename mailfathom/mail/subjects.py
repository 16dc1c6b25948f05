"""Reads a subject's prefixes, such as "Re:", in the languages that mail programs write."""

import re
from functools import lru_cache

_REPLY = "re|aw|antw|sv|vs|odp|res|r|rif|ynt|vá|ответ|απ|回复|回覆|答复|返信"
_FORWARD = "fwd?|wg|tr|rv|enc|i|doorst|vb|vl|pd|ilt|videresend|转发|轉寄|転送"
_LIST_TAG = r"(?:\[[^\]]{1,40}\]\s*)*+"
_PREFIX = rf"\s*{_LIST_TAG}(?:(?P<reply>{_REPLY})|(?P<forward>{_FORWARD}))(?:\[\d+\])?\s?[:：]\s*"
_FIRST_PREFIX = re.compile(_PREFIX, re.I)
_ALL_PREFIXES = re.compile(rf"(?:{_PREFIX})*{_LIST_TAG}", re.I)


@lru_cache(maxsize=4)  # Several steps ask about the same mail.
def _first_prefix(subject: str) -> str | None:
    found = _FIRST_PREFIX.match(subject)
    return found.lastgroup if found else None


def is_reply(subject: str) -> bool:
    return _first_prefix(subject) == "reply"


def is_forward(subject: str) -> bool:
    return _first_prefix(subject) == "forward"


def topic(subject: str) -> str:
    """Return the subject that a mail shares with the replies to it."""
    return _ALL_PREFIXES.sub("", subject, count=1).casefold()
