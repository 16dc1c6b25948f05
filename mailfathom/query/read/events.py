"""Works out what is on in a period, from all that the mail says about each event."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import field
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Annotated, NamedTuple

from pydantic import Field

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.errors import Refused
from mailfathom.model.event import EARLIEST, LATEST, Event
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

Versions = list[tuple[int, Event]]  # Each is the row of a mail, and what it says on an event.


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
    is_changed_by_other: bool = False  # That mail is from another address than the first one.

    @property
    def span(self) -> tuple[float, float]:
        """Return the Unix times of its start and its end, as they are for this user."""
        start, end = self.start, self.start + self.event.seconds
        return (start, end) if self.event.clock == "exact" else (_local(start), _local(end))


def period_of(request: EventsRequest) -> tuple[float, float]:
    """Return the start and the exclusive end. An end without a time includes its whole day."""
    today = datetime.combine(date.today(), time())
    start = _moment(request.start) if request.start else today.timestamp()
    if not request.end:
        return start, start + (_USUAL_DAYS + 1) * _DAY
    end = _moment(request.end)
    if len(str(request.end).strip()) <= len("2026-03-31"):
        end = (datetime.fromtimestamp(end) + timedelta(days=1)).timestamp()
    if end <= start:
        raise Refused("Invalid argument 'to': it is before 'from', which is today unless given.")
    return start, end


def _moment(given: str | date) -> float:
    return min(max(instant(str(given)), EARLIEST), LATEST)


def occurrences(
    snapshot: Snapshot, selection: Selection, request: EventsRequest
) -> list[Occurrence]:
    """An update counts even if the filters leave its mail out, or the old time would be shown."""
    start, end = period_of(request)
    where = Conditions(snapshot)
    trusted = where.messages_in(where.served() & ~where.junk()) | selection.messages
    by_series: dict[str, Versions] = defaultdict(list)
    # Times without a zone are stored as if they were UTC, so they may be off by up to a day.
    for row, event in snapshot.messages.events_of_series_between(start - _DAY, end + _DAY):
        if trusted[row]:
            by_series[event.series].append((row, event))
    received_at = snapshot.messages.received_at
    senders = snapshot.people.address_key[snapshot.messages.sender]
    found: list[Occurrence] = []
    for versions in by_series.values():
        if any(selection.messages[row] for row, _ in versions):
            versions.sort(key=lambda version: received_at[version[0]])
            is_booking = versions[0][1].leg is not None
            current = _legs(versions) if is_booking else _repeats(_by_sequence(versions))
            is_from = {row: int(senders[row]) for row, _ in versions}
            found += (
                one._replace(is_changed_by_other=is_from[one.row] != is_from[versions[0][0]])
                for one in _within(current, start, end)
            )
    return _with_words(snapshot, found, request.query_text)


def _legs(versions: Versions) -> list[Occurrence]:
    """A mail replaces the legs on the routes that it names. One that names none cancels all."""
    by_route: dict[str | None, list[Occurrence]] = {}
    for row, event in versions:
        if event.status == "cancelled" and by_route and not (event.leg and event.starts):
            for route in [event.leg] if event.leg else by_route:
                by_route[route] = [_cancelled(one, row) for one in by_route.get(route, [])]
        elif event.starts:
            same_mail = [one for one in by_route.get(event.leg, []) if one.row == row]
            others = [one for one in same_mail if one.start != event.starts[0]]
            by_route[event.leg] = [*others, Occurrence(event.starts[0], event, row)]
    return [one for legs in by_route.values() for one in legs]


def _by_sequence(versions: Versions) -> Versions:
    """Order versions that are by date. One without a number follows all that came before it."""
    keys, highest = [], 0
    for position, (_, event) in enumerate(versions):
        sequence = highest if event.sequence is None else event.sequence
        highest = max(highest, sequence)
        keys.append((sequence, position))
    return [versions[position] for _, position in sorted(keys)]


def _repeats(versions: Versions) -> list[Occurrence]:
    """Apply the versions of a whole series, the oldest first, and then its exceptions."""
    repeats: dict[int, Occurrence] = {}  # The key is the time that the series gives a repeat.
    whole = [position for position, (_, event) in enumerate(versions) if event.replaces is None]
    for row, event in (versions[position] for position in whole):
        if event.status == "cancelled" and repeats:
            repeats = {key: _cancelled(one, row) for key, one in repeats.items()}
        elif event.starts:
            repeats = {start: Occurrence(start, event, row) for start in event.starts}
    takes_days = any(one.event.clock == "days" for one in islice(repeats.values(), 1))
    for position, (row, event) in enumerate(versions):
        if event.replaces is None:
            continue
        # Outlook names a day by its midnight in some zone, which is nearest to that day's in UTC.
        replaced = round(event.replaces / _DAY) * _DAY if takes_days else event.replaces
        # An exception is void if a later version of the series no longer has its repeat.
        if whole and position < whole[-1] and row != versions[whole[-1]][0]:
            is_over = versions[whole[-1]][1].status == "cancelled"
            if is_over or replaced not in repeats:
                continue
        later = [key for key in repeats if key > replaced] if event.changes_later_ones else []
        for key in [replaced, *later]:
            if event.status == "cancelled" and key in repeats:
                repeats[key] = _cancelled(repeats[key], row, replaces=replaced)
            elif event.starts:
                repeats[key] = Occurrence(key + event.starts[0] - replaced, event, row)
    return list(repeats.values())


def _cancelled(occurrence: Occurrence, row: int, replaces: int | None = None) -> Occurrence:
    event = occurrence.event._replace(status="cancelled", replaces=replaces)
    return Occurrence(occurrence.start, event, row)


def _within(repeats: list[Occurrence], start: float, end: float) -> Iterator[Occurrence]:
    """Of the repeats that one cancellation covers, only the first in the period is shown."""
    cancellations = set()
    for one in repeats:
        if one.start + one.event.seconds < start - 2 * _DAY or one.start > end + 2 * _DAY:
            continue
        first, last = one.span
        if first >= end or (last <= start and first < start):
            continue
        if one.event.status == "cancelled" and one.event.leg is None:
            if (one.row, one.event.replaces) in cancellations:
                continue
            cancellations.add((one.row, one.event.replaces))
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
