"""Works out what is on in a period, from all that the mail says about each event."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import field
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, NamedTuple

from pydantic import Field

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.errors import Refused
from mailfathom.model.event import Event
from mailfathom.model.request import request
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.dates import instant
from mailfathom.query.filter.filters import Date
from mailfathom.query.filter.selection import Selection
from mailfathom.query.parsing import parse_query
from mailfathom.query.read.cursors import Paged
from mailfathom.query.snippets import Highlighter

_USUAL_DAYS = 30
_DAY = 86_400


@request
class EventsRequest(Paged):
    query_text: Annotated[
        str, Field(max_length=512, description="Words in the title, place or organizer")
    ] = field(default="", kw_only=False)
    start: Annotated[Date, Field(serialization_alias="from", description="Default: today")] = ""
    end: Annotated[Date, Field(serialization_alias="to", description="The last day")] = ""
    page_size: Annotated[int, Field(ge=1, le=100)] = 50


class Occurrence(NamedTuple):
    start: int  # It is on the event's clock.
    event: Event
    row: int  # This is the mail that has the last word on it.

    @property
    def span(self) -> tuple[float, float]:
        """Return the Unix times of its start and its end, as they are for this user."""
        start, end = self.start, self.start + self.event.seconds
        return (start, end) if self.event.clock == "exact" else (_local(start), _local(end))


def period_of(request: EventsRequest) -> tuple[float, float]:
    """Return the start and the exclusive end. An end without a time includes its whole day."""
    today = datetime.combine(date.today(), time())
    start = instant(str(request.start)) if request.start else today.timestamp()
    if not request.end:
        return start, start + (_USUAL_DAYS + 1) * _DAY
    end = instant(str(request.end))
    if len(str(request.end).strip()) <= len("2026-03-31"):
        end = (datetime.fromtimestamp(end) + timedelta(days=1)).timestamp()
    if end <= start:
        raise Refused("Invalid argument 'to': it is before 'from', which is today unless given.")
    return start, end


def occurrences(
    snapshot: Snapshot, selection: Selection, request: EventsRequest
) -> list[Occurrence]:
    """An update counts even if the filters leave its mail out, or the old time would be shown."""
    start, end = period_of(request)
    where = Conditions(snapshot)
    trusted = where.messages_in(where.served() & ~where.junk()) | selection.messages
    by_series: dict[str, list[tuple[int, Event]]] = defaultdict(list)
    # Times without a zone are stored as if they were UTC, so they may be off by up to a day.
    for row, event in snapshot.messages.events_of_series_between(start - _DAY, end + _DAY):
        if trusted[row]:
            by_series[event.series].append((row, event))
    received_at = snapshot.messages.received_at
    found: list[Occurrence] = []
    for versions in by_series.values():
        if any(selection.messages[row] for row, _ in versions):
            versions.sort(key=lambda version: (version[1].sequence, received_at[version[0]]))
            found += _within(_current(versions), start, end)
    return _with_words(snapshot, found, request.query_text)


def _current(versions: list[tuple[int, Event]]) -> list[Occurrence]:
    """Apply the versions of one series, the oldest first."""
    repeats: dict[int, Occurrence] = {}  # The key is the time that the series gives a repeat.
    last_row = None
    # Within one mail, the series comes before its exceptions, whatever their sequence numbers.
    whole = [version for version in versions if version[1].replaces is None]
    for row, event in whole:
        if event.status == "cancelled" and repeats:
            repeats = {key: _cancelled(one, row) for key, one in repeats.items()}
        elif event.starts:
            repeats = {start: Occurrence(start, event, row) for start in event.starts}
        last_row = row
    is_over = bool(whole) and whole[-1][1].status == "cancelled"
    for row, event in versions:
        if event.replaces is None:
            continue
        # An exception is void if a later version of the series no longer has its repeat.
        if whole and (is_over or event.replaces not in repeats) and row != last_row:
            continue
        keys = [key for key in repeats if key > event.replaces and event.changes_later_ones]
        for key in [event.replaces, *keys]:
            if event.status == "cancelled" and key in repeats:
                repeats[key] = _cancelled(repeats[key], row)
            elif event.starts:
                repeats[key] = Occurrence(key + event.starts[0] - event.replaces, event, row)
    return list(repeats.values())


def _cancelled(occurrence: Occurrence, row: int) -> Occurrence:
    return Occurrence(occurrence.start, occurrence.event._replace(status="cancelled"), row)


def _within(repeats: list[Occurrence], start: float, end: float) -> Iterator[Occurrence]:
    """Of the repeats that one mail has cancelled, only the first in the period is shown."""
    cancelling_rows = set()
    for one in repeats:
        if not start - 2 * _DAY <= one.start + one.event.seconds or one.start > end + 2 * _DAY:
            continue
        first, last = one.span
        if first >= end or (last <= start and first < start):
            continue
        if one.event.status == "cancelled":
            if one.row in cancelling_rows:
                continue
            cancelling_rows.add(one.row)
        yield one


def _with_words(snapshot: Snapshot, found: list[Occurrence], text: str) -> list[Occurrence]:
    """Keep the events that have the most of the words, in themselves or in their mail."""
    terms = parse_query(text).terms
    if not terms:
        return found
    highlighter = Highlighter(terms, [1] * len(terms))
    holders = [set(snapshot.words.holding_any(term.spellings).tolist()) for term in terms]

    def count(one: Occurrence) -> int:
        hits = highlighter.hits(f"{one.event.summary} {one.event.location} {one.event.organizer}")
        in_mail = {term for term, rows in enumerate(holders) if one.row in rows}
        return len({hit.term for hit in hits} | in_mail)

    counts = list(map(count, found))
    most = max([1, *counts])
    return [one for one, count in zip(found, counts, strict=True) if count == most]


def _local(moment: int) -> float:
    return datetime.fromtimestamp(moment, UTC).replace(tzinfo=None).timestamp()
