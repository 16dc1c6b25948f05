"""Reads the schema.org reservations that booking mail carries as JSON-LD."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime
from html import unescape
from typing import Any

from mailfathom.mail.events.times import clock_of, stored
from mailfathom.model.event import Event, Status

_SCRIPT = re.compile(r"<script[^<>]{0,200}ld\+json[^<>]{0,200}>(.{2,200000}?)</script", re.I | re.S)
_CDATA = re.compile(r"(?://\s*)?(?:<!\[CDATA\[|\]\]>)")
_DAY_ALONE = re.compile(r"\d{4}-\d\d-\d\d(?:Z|[+-]\d\d:\d\d)?")
_MOST_SCRIPTS = 20
# Each kind of reservation has its own names for the same things. Any of these serves.
_STARTS = "departureTime checkinTime checkinDate pickupTime startTime startDate".split()
_ENDS = "arrivalTime checkoutTime checkoutDate dropoffTime endTime endDate".split()
_ORIGINS = "departureAirport departureStation departureBusStop departureBoatTerminal".split()
_DESTINATIONS = "arrivalAirport arrivalStation arrivalBusStop arrivalBoatTerminal".split()
_PROVIDERS = "airline trainCompany busCompany rentalCompany provider organizer broker".split()
_ADDRESS_PARTS = "streetAddress postalCode addressLocality".split()
_KINDS = {
    "Flight": "Flight",
    "Train": "Train",
    "Bus": "Bus",
    "Boat": "Boat",
    "Lodging": "Stay at",
    "FoodEstablishment": "Table at",
    "RentalCar": "Rental car",
    "Taxi": "Taxi",
}
_STATUSES: dict[str, Status] = {
    "Cancelled": "cancelled",
    "Pending": "tentative",
    "Hold": "tentative",
}
_DAY = 86_400

Thing = dict[str, Any]


def reservations_in(html: str) -> list[Event]:
    events = []
    for script in _SCRIPT.findall(html[:1_000_000])[:_MOST_SCRIPTS]:
        with suppress(ValueError, RecursionError):
            for reservation in _reservations(json.loads(_CDATA.sub("", script), strict=False)):
                with suppress(ValueError, OverflowError):
                    events.append(_event(reservation))
    return events


def _reservations(value: Any) -> Iterator[Thing]:
    """A bare Event is left out, since it advertises something that the user has not booked."""
    if isinstance(value, list):
        for item in value:
            yield from _reservations(item)
    elif isinstance(value, dict):
        yield from _reservations([value.get("@graph"), value.get("subReservation")])
        if _type_of(value).endswith("Reservation"):
            yield value


def _event(reservation: Thing) -> Event:
    booked = _thing(reservation.get("reservationFor"))
    facts = booked | reservation
    start, end = _moment(facts, _STARTS), _moment(facts, _ENDS)
    kind = _type_of(reservation).removesuffix("Reservation")
    origin, destination = _first_name(facts, _ORIGINS), _first_name(facts, _DESTINATIONS)
    route = f"from {origin} to {destination}" if origin and destination else ""
    what = " ".join(filter(None, [_KINDS.get(kind), _service(booked), route or _name(booked)]))
    number = _text(facts.get("reservationNumber") or facts.get("reservationId"))
    status = _text(reservation.get("reservationStatus"))
    seconds = stored(end) - stored(start) if start and end else 0
    if start and clock_of(start) == "days":
        seconds += _DAY  # The last day belongs to it.
    return Event(
        series=f"{kind} {number}" if number else f"{what} {start}",
        leg=" ".join(_first_name(facts, keys, _code) for keys in (_ORIGINS, _DESTINATIONS)).strip(),
        sequence=None,
        starts=[stored(start)] if start else [],
        seconds=max(seconds, 0),
        clock=clock_of(start) if start else "exact",
        summary=f"{what or 'Reservation'} (booking {number})" if number else what or "Reservation",
        location=origin or _place(facts.get("pickupLocation") or facts.get("location") or booked),
        organizer=_first_name(facts, _PROVIDERS),
        status=next((ours for word, ours in _STATUSES.items() if word in status), "confirmed"),
    )


def _service(trip: Thing) -> str:
    """Return a number such as "UA110". Some airlines leave their code out of it."""
    number = _text(trip.get("flightNumber") or trip.get("trainNumber") or trip.get("busNumber"))
    code = _text(_thing(trip.get("airline")).get("iataCode"))
    return code + number if number.isdecimal() else number


def _moment(facts: Thing, keys: list[str]) -> date | None:
    for key in keys:
        text = _text(facts.get(key))
        with suppress(ValueError):
            is_day = _DAY_ALONE.fullmatch(text)
            return date.fromisoformat(text[:10]) if is_day else datetime.fromisoformat(text)
    return None


def _place(value: Any) -> str:
    address = _thing(value).get("address")
    parts = [_name(_thing(address).get(part)) for part in _ADDRESS_PARTS]
    return ", ".join(filter(None, [_name(value), _text(address), *parts]))


def _name(value: Any) -> str:
    name, code = _text(_thing(value).get("name")), _text(_thing(value).get("iataCode"))
    return f"{name} ({code})" if name and code else name or code or _text(value)


def _code(value: Any) -> str:
    return _text(_thing(value).get("iataCode")) or _name(value)


def _first_name(facts: Thing, keys: list[str], naming: Callable[[Any], str] = _name) -> str:
    return next(filter(None, (naming(facts.get(key)) for key in keys)), "")


def _type_of(thing: Thing) -> str:
    return _text(thing.get("@type")).rpartition("/")[2]


def _thing(value: Any) -> Thing:
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, dict) else {}


def _text(value: Any) -> str:
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, str | int):
        return ""
    return unescape(str(first)).encode(errors="replace").decode().strip()
