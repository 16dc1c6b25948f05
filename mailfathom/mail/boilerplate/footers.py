"""Finds the footers of lists and newsletters by the addresses in the mail's List-* headers."""

import re
from functools import lru_cache
from itertools import islice

from mailfathom.mail import mailing_lists
from mailfathom.mail.boilerplate.lines import (
    RULE,
    Line,
    lines_after,
    lines_before,
    lines_with,
    quote_depth,
)
from mailfathom.mail.headers import Headers
from mailfathom.mail.links import Links

_MOST_LINES = 12
_LONGEST_NEWSLETTER_FOOTER = 700  # characters
_LONGEST_LINE = 300
_RULE_AT_END = re.compile(r"_{20,}$")
_HOST = re.compile(r"https?://([\w.-]+)")
_TARGET = re.compile(r"<(?:mailto:|https?://)([^>?\s]+)", re.I)
_UNSUBSCRIBE = re.compile(
    r"unsubscribe|abmelden|abbestellen|d[ée]sabonner|d[ée]sinscri|darse de baja|disiscriv"
    r"|descadastr|afmelden|uitschrijven|avregistrera|отписаться|退订|配信停止|수신\s?거부",
    re.I,
)


def find(text: str, fields: Headers, links: Links) -> list[tuple[int, int]]:
    """Return the ranges of the mail's own footer, and of those in the mail that it quotes."""
    if not mailing_lists.is_from_list(fields):
        return []
    ranges = _list_footers(text, fields)
    if not ranges and "list-unsubscribe" in fields and not mailing_lists.posting_address(fields):
        return _newsletter_footer(text, fields, links)
    return ranges


def _list_footers(text: str, fields: Headers) -> list[tuple[int, int]]:
    """Return the ranges of a mailing list's footers.

    A footer is a horizontal rule followed by a few lines that say how to leave or find the list.
    """
    name = mailing_lists.own_name(fields)
    admin_links = f"{fields.first('list-unsubscribe')} {fields.first('list-help')}".lower()
    targets = tuple(_TARGET.findall(admin_links)[:4])
    hosts = _HOST.findall(f"{admin_links} {fields.first('list-archive')}".lower())
    domain = mailing_lists.posting_address(fields).partition("@")[2]
    mentions = _mentions(name, targets, tuple(filter(None, [domain, *hosts[:4]])))
    ranges: list[tuple[int, int]] = []
    for line in lines_with(text, [name, *targets]):
        is_new = not ranges or line.start >= ranges[-1][1]
        if is_new and mentions.search(line.words.lower()):
            start = _rule_above(text, line.start)
            if start is not None:
                ranges.append((start, _footer_end(text, line, mentions)))
    return ranges


@lru_cache(maxsize=64)
def _mentions(name: str, targets: tuple[str, ...], hosts: tuple[str, ...]) -> re.Pattern[str]:
    """Return a pattern for a list's own addresses, such as users-leave@ and /listinfo/users."""
    patterns = [re.escape(target) for target in targets]
    if name := re.escape(name):
        patterns += [rf"{name}[-+]\w+@", rf"/listinfo/{name}\b", rf"subscribe {name}\b"]
        patterns += [rf"://{re.escape(host)}\S{{0,100}}/{name}(?![\w@.-])" for host in hosts]
    return re.compile("|".join(patterns) or "(?!)")


def _rule_above(text: str, offset: int) -> int | None:
    """Return where a horizontal rule starts in the few lines above `offset`, if there is one."""
    has_passed_blank = False
    for line in islice(lines_before(text, offset), _MOST_LINES // 2):
        if RULE.fullmatch(line.words):
            return line.start
        if glued := _RULE_AT_END.search(line.words[-200:]):
            return text.rfind(glued[0], line.start, line.end)
        if has_passed_blank and line.words:
            break
        has_passed_blank |= not line.words
    return None


def _footer_end(text: str, last: Line, mentions: re.Pattern[str]) -> int:
    """Return the offset at which the lines about the list end.

    The footer cannot simply run to the end of the text, because someone may have replied below it.
    """
    for line in islice(lines_after(text, last.end), _MOST_LINES):
        words = line.words.lower()
        is_about_list = "://" in words or "[link " in words or mentions.search(words)
        goes_on = is_about_list or RULE.fullmatch(words) or _UNSUBSCRIBE.search(words)
        if not goes_on or quote_depth(text, line) != quote_depth(text, last):
            break
        last = line
    return last.end


def _newsletter_footer(text: str, fields: Headers, links: Links) -> list[tuple[int, int]]:
    """Return the range of the line near the end that holds the link to unsubscribe.

    The rest of the footer is found only when it recurs across mails (see edges.py).
    """
    targets = _TARGET.findall(fields.first("list-unsubscribe"))
    markers = [
        f"[link {number}{end}"
        for number, url in enumerate(links.targets, 1)
        if url in fields.first("list-unsubscribe")
        for end in "]:"
    ]
    for line in lines_before(text, len(text)):
        if len(text) - line.start > _LONGEST_NEWSLETTER_FOOTER or not line.start:
            break
        has_link = "://" in line.words or "[link " in line.words
        is_header_link = any(sign in line.words for sign in (*targets, *markers))
        if is_header_link or (has_link and _UNSUBSCRIBE.search(line.words)):
            return [(line.start, line.end)] if len(line.words) <= _LONGEST_LINE else []
    return []
