"""Works out when a mail was delivered, from its Received headers."""

import re
from itertools import chain

from mailfathom.mail import headers
from mailfathom.mail.headers import Headers

# Servers give up on a mail after about five days, and a moderator may hold it for a few more. A
# hop that comes later than this is a move to another server.
_LONGEST_DELAY = 14 * 86_400
_ON_SENDERS_MACHINE = re.compile(r"\(|.*(?:@localhost\)|from userid)|from (?:localhost|\[127\.)")


def delivered_at(fields: Headers, sent_at: int | None) -> int | None:
    """Return the last hop of the first delivery, or None if no hop has a plausible date."""
    # Each server adds its header on top, so these run from the newest to the oldest.
    received = fields.all("received")
    dates = (headers.timestamp(hop.rpartition(";")[2].strip()) for hop in received)
    hops = (date for date in dates if date and headers.plausible(date))
    newest = next(hops, None)
    if newest is None or _are_close(newest, sent_at):
        return newest
    deliveries: list[list[int]] = []
    for hop in chain([newest], hops):
        if deliveries and _are_close(hop, deliveries[-1][-1]):
            deliveries[-1].append(hop)
        else:
            deliveries.append([hop])
    # A first hop on the sender's own machine shares the clock that wrote the Date header.
    if len(deliveries) > 1 and len(deliveries[-1]) == 1 and _ON_SENDERS_MACHINE.match(received[-1]):
        deliveries.pop()
    # A lone hop may be a server with a wrong clock, so prefer a delivery near the Date header.
    for delivery in deliveries:
        if any(_are_close(hop, sent_at) for hop in delivery):
            return delivery[0]
    return max(reversed(deliveries), key=len)[0]


def _are_close(moment: int, other: int | None) -> bool:
    return other is not None and abs(moment - other) <= _LONGEST_DELAY
