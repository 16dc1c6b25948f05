"""What one mail says about something that happens at a time."""

from typing import Literal, NamedTuple

Clock = Literal["exact", "floating", "days"]
Status = Literal["confirmed", "tentative", "cancelled"]


class Event(NamedTuple):
    """Times are Unix times. On the clocks "floating" and "days" they are local, written as UTC."""

    series: str  # Every mail about the same event or series has the same one.
    sequence: int  # A later version of an event has a higher one.
    starts: list[int]  # There is one for each repeat. A cancellation may have none.
    seconds: int  # This is how long it lasts.
    clock: Clock
    summary: str
    location: str
    organizer: str
    status: Status
    replaces: int | None = None  # It changes only the repeat that would have started then.
    changes_later_ones: bool = False  # It changes all repeats from that one on.
