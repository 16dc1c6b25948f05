"""list_events: invitations with their updates and repeats, and reservations."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from mailfathom.model.errors import Refused
from tests.support.builder import mail

WEEKLY = [
    "DTSTART;TZID=Europe/Berlin:20260316T100000",
    "DTEND;TZID=Europe/Berlin:20260316T103000",
    "RRULE:FREQ=WEEKLY;COUNT=4",
]


def invitation(*lines, method="REQUEST", uid="one", summary="Review", sequence=0, **headers):
    event = [f"UID:{uid}", f"SUMMARY:{summary}", f"SEQUENCE:{sequence}", *lines]
    calendar = ["BEGIN:VCALENDAR", f"METHOD:{method}", "BEGIN:VEVENT", *event, "END:VEVENT"]
    text = "\r\n".join([*calendar, "END:VCALENDAR", ""])
    files = [("invite.ics", text.encode(), "text/calendar")]
    return mail(headers.pop("subject", summary), "See the invitation.", files=files, **headers)


def booking(*reservations, subject="Booking"):
    script = f'<script type="application/ld+json">{json.dumps(reservations)}</script>'
    return mail(subject, None, html=f"<html><head>{script}</head><body>Booked.</body></html>")


def events(box, first="2026-03-01", last="2026-04-30", **arguments):
    return box.call("list_events", **{"from": first, "to": last}, **arguments)["events"]


def agenda(box, **arguments):
    """Return the start in UTC of each event, and its status unless it is confirmed."""
    found = events(box, **arguments)
    starts = [datetime.fromisoformat(one["start"]).astimezone(UTC) for one in found]
    return [
        f"{start:%m-%d %H:%M} {one['status']}".removesuffix(" confirmed")
        for start, one in zip(starts, found, strict=True)
    ]


def test_a_series_repeats_by_its_own_zones_clock_and_names_its_mail(box):
    box.index(invitation(*WEEKLY, "LOCATION:Room 2", "ORGANIZER;CN=Ana:mailto:ana@example.com"))
    assert agenda(box) == ["03-16 09:00", "03-23 09:00", "03-30 08:00", "04-06 08:00"]
    (one,) = events(box, "2026-03-23", "2026-03-23")
    assert (one["summary"], one["location"], one["organizer"], one["storedEmailId"]) == (
        "Review",
        "Room 2",
        "Ana <ana@example.com>",
        box.id_of("Review"),
    )
    length = datetime.fromisoformat(one["end"]) - datetime.fromisoformat(one["start"])
    assert length == timedelta(minutes=30)


def test_one_repeat_is_moved_skipped_or_cancelled_and_then_the_whole_series(box):
    third = "RECURRENCE-ID;TZID=Europe/Berlin:20260330T100000"
    box.index(
        invitation(*WEEKLY, "EXDATE;TZID=Europe/Berlin:20260323T100000"),
        invitation(third, "DTSTART:20260331T150000Z", sequence=1),
        invitation("RECURRENCE-ID:20260406T080000Z", method="CANCEL", sequence=1),
    )
    assert agenda(box) == ["03-16 09:00", "03-31 15:00", "04-06 08:00 cancelled"]
    assert events(box, "2026-03-30", "2026-03-30") == []
    box.index(invitation(method="CANCEL", sequence=2, subject="Off"))
    assert agenda(box) == ["03-16 09:00 cancelled"]
    assert events(box)[0]["storedEmailId"] == box.id_of("Off")


def test_the_highest_sequence_wins_whatever_the_filters_but_not_from_junk_or_a_reply(box):
    box.index(invitation("DTSTART:20260610T090000Z", sequence=1), folder="Archive")
    box.index(invitation("DTSTART:20260310T090000Z"))
    box.index(invitation("DTSTART:20260311T090000Z", sequence=5, method="REPLY"))
    box.index(invitation(method="CANCEL", sequence=9), folder="Junk")
    assert agenda(box, filter="in:inbox") == []
    assert agenda(box, last="2026-06-30") == ["06-10 09:00"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["DTSTART;TZID=W. Europe Standard Time:20260401T100000"], ["04-01 08:00"]),
        (["DTSTART:20260401T100000Z", "STATUS:TENTATIVE"], ["04-01 10:00 tentative"]),
        (
            ["DTSTART:20260401T100000Z", "RRULE:FREQ=DAILY;UNTIL=20260402"],
            ["04-01 10:00", "04-02 10:00"],
        ),
        (["DTSTART:19990401T100000Z", "RRULE:FREQ=YEARLY"], ["04-01 10:00"]),
        (["DTSTART:20260401T100000Z", "RRULE:FREQ=SECONDLY"], ["04-01 10:00"]),
        (["DTSTART:20260401T100000Z", "RDATE:20260409T100000Z"], ["04-01 10:00", "04-09 10:00"]),
        (["DTSTART:not a time"], []),
    ],
)
def test_invitations_as_programs_write_them(box, lines, expected):
    assert box.index(invitation(*lines)).failed == 0
    assert agenda(box) == expected


def test_whole_days_and_times_without_a_zone_are_the_users_own(box):
    box.index(
        invitation("DTSTART;VALUE=DATE:20260402", "DTEND;VALUE=DATE:20260405", summary="Fair"),
        invitation("DTSTART:20260403T070000", uid="two"),
    )
    fair, review = events(box, "2026-04-03", "2026-04-04")
    assert (fair["start"], fair["end"], review["start"][:16]) == (
        "2026-04-02",
        "2026-04-04",
        "2026-04-03T07:00",
    )
    assert events(box, "2026-04-05") == []
    assert [one["summary"] for one in events(box, queryText="the fairs")] == ["Fair"]


def test_without_dates_the_next_thirty_days_come_in_pages(box):
    start = datetime.now(UTC) + timedelta(days=1)
    box.index(invitation(f"DTSTART:{start:%Y%m%dT%H%M%S}Z", "RRULE:FREQ=DAILY;INTERVAL=8"))
    first = box.call("list_events", pageSize=3)
    rest = box.call("list_events", pageSize=3, cursor=first["nextCursor"])
    assert (first["totalCount"], len(first["events"]), len(rest["events"])) == (4, 3, 1)
    with pytest.raises(Refused, match="before 'from'"):
        box.call("list_events", to="2020-01-01")


def test_a_reservation_has_its_legs_and_follows_its_changes(box):
    def flight(origin, destination, departure, status="Confirmed"):
        return {
            "@type": "FlightReservation",
            "reservationNumber": "QX7",
            "reservationStatus": f"https://schema.org/Reservation{status}",
            "reservationFor": {
                "flightNumber": "731",
                "airline": {"name": "Auklet Air", "iataCode": "UQ"},
                "departureAirport": {"iataCode": origin},
                "arrivalAirport": {"iataCode": destination},
                "departureTime": departure,
            },
        }

    hotel = {
        "@type": "LodgingReservation",
        "checkinDate": "2026-03-04T15:00:00Z",
        "checkoutDate": "2026-03-08T11:00:00Z",
        "reservationFor": {"name": "Casa", "address": {"addressLocality": "Lisbon"}},
    }
    out, back = (
        flight("CPH", "LIS", "2026-03-04T14:10+01:00"),
        flight("LIS", "CPH", "2026-03-08T17:40Z"),
    )
    advert = {"@type": "Event", "name": "Sale", "startDate": "2026-03-05"}
    box.index(booking(out, out, back, hotel, advert, {"@type": "BusReservation", "startTime": []}))
    assert [(one["summary"], one["location"]) for one in events(box)] == [
        ("Flight UQ731 from CPH to LIS (booking QX7)", "CPH"),
        ("Stay at Casa", "Casa, Lisbon"),
        ("Flight UQ731 from LIS to CPH (booking QX7)", "LIS"),
    ]
    box.index(
        booking(flight("LIS", "CPH", "2026-03-08T19:25Z"), flight("CPH", "LIS", "", "Cancelled"))
    )
    assert agenda(box) == ["03-04 13:10 cancelled", "03-04 15:00", "03-08 19:25"]


def test_an_event_goes_with_its_mail(box):
    key = box.maildir.deliver("INBOX", invitation(*WEEKLY))
    box.index(mail("Other"))
    box.maildir.path(key).unlink()
    box.index()
    with box.database() as db:
        assert db.value("SELECT count(*) FROM events") == 0


def test_each_invitation_keeps_its_own_definition_of_a_time_zone(box):
    def with_zone(offset):
        zone = ["BEGIN:STANDARD", "DTSTART:16010101T000000", f"TZOFFSETFROM:{offset}"]
        zone += [f"TZOFFSETTO:{offset}", "END:STANDARD", "END:VTIMEZONE"]
        event = [f"UID:{offset}", "DTSTART;TZID=Customized Time Zone:20260316T100000"]
        lines = ["BEGIN:VCALENDAR", "BEGIN:VTIMEZONE", "TZID:Customized Time Zone", *zone]
        text = "\n".join([*lines, "BEGIN:VEVENT", *event, "END:VEVENT", "END:VCALENDAR"])
        return mail(files=[("a.ics", text.encode(), "text/calendar")])

    box.index(with_zone("-0500"), with_zone("+0100"))
    assert agenda(box) == ["03-16 09:00", "03-16 15:00"]


def test_outlook_names_the_days_of_a_series_by_their_midnights(box):
    midnight = "TZID=W. Europe Standard Time:202603{}T000000".format
    series = ["DTSTART;VALUE=DATE:20260302", "RRULE:FREQ=WEEKLY;UNTIL=20260322T230000Z"]
    box.index(
        invitation(*series, f"EXDATE;{midnight('09')}"),
        invitation(
            f"RECURRENCE-ID;{midnight('16')}", "DTSTART;VALUE=DATE:20260317", sender="x@y.org"
        ),
    )
    found = [(one["start"], one.get("changedBy")) for one in events(box)]
    assert found == [("2026-03-02", None), ("2026-03-17", "x@y.org"), ("2026-03-23", None)]


def test_dates_at_the_ends_of_time_break_nothing(box):
    box.index(invitation("DTSTART;VALUE=DATE:00010101", "DTEND;VALUE=DATE:99991231"))
    assert len(events(box, last="9999-12-31")) == 1


def test_a_booking_is_cancelled_by_its_number_alone(box):
    stay = {"@type": "LodgingReservation", "reservationNumber": "7"}
    box.index(
        booking(stay | {"checkinTime": "2026-03-04T15:00Z", "reservationFor": {"name": "Casa"}}),
        booking(stay | {"reservationStatus": "ReservationCancelled"}),
    )
    assert agenda(box) == ["03-04 15:00 cancelled"]
