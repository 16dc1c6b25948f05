"""Finds a date that a query gives in English words, such as "last March" or "two weeks ago"."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np

from mailfathom.model.arrays import Floats, Integers
from mailfathom.query.filter.dates import months_later

_MONTHS = (
    "january february march april may june july august september october november december".split()
)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_COUNTS = {word: count for count, word in enumerate(_NUMBERS, 1)}
_COUNTS |= {"a": 1, "a couple of": 2, "a few": 3, "few": 3}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_MONTH = "(?P<month>{}|sept)".format("|".join(f"{name}|{name[:3]}" for name in _MONTHS))
_YEAR = r"(?P<year>(?:19[89]|20\d)\d)"
_COUNT = "(?P<count>\\d{{1,3}}|{})".format("|".join(sorted(_COUNTS, key=len, reverse=True)))
_UNIT = "(?P<unit>day|week|month|year)"
_LEAD = "(?:(?P<relation>since|after|before) |(?:in|on|from|during|of) )?"
_AFTER_RELATION = "(?:(?<=since )|(?<=after )|(?<=before ))"
# After one of these words, a date is a part of something that the rules do not understand.
_CHANGES_MEANING = re.compile(
    r"\b(?:not|half|to|until|between \w+ and|(?:twen|thir|for|fif)ty) $", re.I
)
_DAY = timedelta(days=1)
_EARLIEST = date(1980, 1, 1)

Days = tuple[date, date]  # The first day, and the day after the last.
Rule = Callable[[re.Match[str], date], Days]


class Period(NamedTuple):
    words: str  # These are the words of the query that name it.
    first: date
    last: date

    @property
    def as_filter(self) -> str:
        return (
            f"date:{self.first}" if self.first == self.last else f"date:{self.first}..{self.last}"
        )

    def nearness(self, moments: Integers) -> Floats:
        """Return 1 inside the period, fading to 0 outside, since memory of dates is rough."""
        start = datetime.combine(self.first, time()).timestamp()
        end = datetime.combine(self.last + _DAY, time()).timestamp()
        margin = min(end - start, 90 * _DAY.total_seconds())
        outside = np.maximum(start - moments, moments - end + 1)
        return np.where(outside <= 0, 1.0, np.clip(1 - outside / margin, 0, 1) / 2)


_RULES: list[tuple[re.Pattern[str], Rule]] = []


def period_in(text: str, today: date) -> Period | None:
    """Return the first period that a text names outside its quotation marks."""
    unquoted = re.sub(r'"[^"]*"', '""', text)
    for pattern, rule in _RULES:
        if found := pattern.search(unquoted):
            try:
                first, after = rule(found, today)
            except (ValueError, OverflowError):  # It is a date such as February 30.
                continue
            relation = (found["relation"] or "").lower()
            if relation in ("since", "after"):
                first, after = first if relation == "since" else after, today + _DAY
            elif relation == "before":
                first, after = _EARLIEST, first
            if _EARLIEST <= first <= today and not _CHANGES_MEANING.search(
                unquoted, 0, found.start()
            ):
                return Period(found[0], first, after - _DAY)
    return None


def _rule(pattern: str) -> Callable[[Rule], Rule]:
    """Add a way to name a period. The first rule that matches counts."""
    whole = rf"(?<!\S){_LEAD}(?:{pattern})(?:['’]s)?(?![^\s,.;:?!)])(?! (?:to|until) \d)"

    def register(rule: Rule) -> Rule:
        _RULES.append((re.compile(whole, re.I | re.ASCII), rule))
        return rule

    return register


@_rule(rf"(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?{_MONTH},? {_YEAR}")
@_rule(rf"{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}")
def _one_day(found: re.Match[str], today: date) -> Days:
    day = date(int(found["year"]), _month_number(found), int(found["day"]))
    return day, day + _DAY


@_rule(rf"{_MONTH},? (?:of )?{_YEAR}")
def _month_of_a_year(found: re.Match[str], today: date) -> Days:
    return _months(date(int(found["year"]), _month_number(found), 1))


@_rule(rf"{_MONTH} (?:of )?(?P<which>last|this) year")
@_rule(rf"(?P<which>last|this) year in {_MONTH}")
def _month_of_a_recent_year(found: re.Match[str], today: date) -> Days:
    year = today.year - 1 if found["which"].lower() == "last" else today.year
    return _months(date(year, _month_number(found), 1))


# Jan, April, May, June and August are names too, and "this may" is seldom a date.
@_rule(
    r"(?!from (?:jan|april|may|june|august)\b|this may)"
    rf"(?:(?P<which>last|this|in|from|during) |{_AFTER_RELATION}){_MONTH}"
)
def _recent_month(found: re.Match[str], today: date) -> Days:
    first, which = date(today.year, _month_number(found), 1), (found["which"] or "").lower()
    is_ahead = first.month >= today.month if which == "last" else first > today
    return _months(first.replace(year=today.year - 1) if is_ahead and which != "this" else first)


@_rule(rf"(?:(?:in|from|during) |{_AFTER_RELATION}){_YEAR}")
def _year(found: re.Match[str], today: date) -> Days:
    return _months(date(int(found["year"]), 1, 1), 12)


@_rule(rf"(?:about |around )?{_COUNT} {_UNIT}s? ago")
def _some_time_ago(found: re.Match[str], today: date) -> Days:
    count, days = _count(found), _DAYS_IN[found["unit"].lower()]
    middle, margin = today - count * days * _DAY, max(days // 2, count * days // 4) * _DAY
    return middle - margin, min(middle + margin, today) + _DAY


@_rule(rf"(?:the )?(?:last|past) {_COUNT} {_UNIT}s")
@_rule(rf"the (?:last|past) (?P<count>){_UNIT}(?! of)")
def _until_today(found: re.Match[str], today: date) -> Days:
    return today - _count(found) * _DAYS_IN[found["unit"].lower()] * _DAY, today + _DAY


@_rule(r"(?P<which>last|this) (?P<unit>week|month|year)(?! of)")
def _calendar_unit(found: re.Match[str], today: date) -> Days:
    back, unit = int(found["which"].lower() == "last"), found["unit"].lower()
    if unit == "week":
        monday = today - (today.weekday() + 7 * back) * _DAY
        return monday, monday + 7 * _DAY
    if unit == "month":
        return _months(months_later(today.replace(day=1), -back))
    return _months(date(today.year - back, 1, 1), 12)


@_rule("last (?P<weekday>{})".format("|".join(_WEEKDAYS)))
def _weekday(found: re.Match[str], today: date) -> Days:
    back = (today.weekday() - _WEEKDAYS.index(found["weekday"].lower())) % 7 or 7
    return today - back * _DAY, today - (back - 1) * _DAY


@_rule("(?:the )?day before yesterday")
def _two_days_ago(found: re.Match[str], today: date) -> Days:
    return today - 2 * _DAY, today - _DAY


@_rule("(?P<past>yesterday|last night)|today|this morning")
def _near_day(found: re.Match[str], today: date) -> Days:
    day = today - _DAY if found["past"] else today
    return day, day + _DAY


def _months(first: date, count: int = 1) -> Days:
    return first, months_later(first, count)


def _month_number(found: re.Match[str]) -> int:
    return [name[:3] for name in _MONTHS].index(found["month"].lower()[:3]) + 1


def _count(found: re.Match[str]) -> int:
    words = found["count"].lower() or "one"
    return int(words) if words.isdecimal() else _COUNTS[words]
