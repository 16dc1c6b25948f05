"""Lays out counts by month as bars, in a group for each year that has any mail."""

from calendar import month_name
from collections.abc import Sequence
from typing import NamedTuple, Protocol

_LOWEST_BAR = 6  # One mail still shows beside thousands.


class _Counted(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def count(self) -> int: ...


class Month(NamedTuple):
    key: str
    name: str
    mails: int
    height: int  # The highest has 100.


def timeline(groups: Sequence[_Counted]) -> dict[str, list[Month]]:
    counts = {group.key: group.count for group in groups if group.key != "undated"}
    highest = max(counts.values(), default=1)

    def month(year: str, number: int) -> Month:
        key = f"{year}-{number:02}"
        count = counts.get(key, 0)
        height = max(_LOWEST_BAR, round(100 * count / highest))
        return Month(key, f"{month_name[number]} {year}", count, height)

    years = sorted({key[:4] for key in counts})
    return {year: [month(year, number) for number in range(1, 13)] for year in years}
