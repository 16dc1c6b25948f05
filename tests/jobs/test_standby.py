from io import StringIO

from mailfathom.system.standby import Standby
from tests.support.box import eventually


def test_one_thing_is_reused_and_then_closed_when_idle():
    standby = Standby(seconds=60)
    with standby.borrowed(StringIO) as first, standby.borrowed(StringIO) as second:
        assert first is not second
    with standby.borrowed(StringIO) as again:
        assert again is first and second.closed and not first.closed
    standby.close()
    assert first.closed

    with Standby(seconds=0.01).borrowed(StringIO) as brief:
        pass
    eventually(lambda: brief.closed)
