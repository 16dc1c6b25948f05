"""What one mail says about something that happens at a time."""

from typing import Literal, NamedTuple

Clock = Literal["exact", "floating", "days"]
Status = Literal["confirmed", "tentative", "cancelled"]

EARLIEST, LATEST = 3 * 86_400, 7_258_118_400  # Times lie between 1970 and 2200.


class Event(NamedTuple):
    """Times are Unix times. On the clocks "floating" and "days" they are local, written as UTC."""

    series: str  # Every mail about the same event or series has the same one.
    sequence: int | None  # A later version has a higher one. Without it, the newest mail counts.
    starts: list[int]  # There is one for each repeat. A cancellation may have none.
    seconds: int  # This is how long it lasts.
    clock: Clock
    summary: str
    location: str
    organizer: str
    status: Status
    replaces: int | None = None  # It changes only the repeat that would have started then.
    changes_later_ones: bool = False  # It changes all repeats from that one on.
    leg: str | None = None  # A reservation has one for each route. It is empty for a stay.
