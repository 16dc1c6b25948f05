"""The functions that the supervisor calls inside the background process."""

from enum import Enum, auto
from typing import TYPE_CHECKING

from mailfathom.system.home import Home
from mailfathom.system.logs import log_to
from mailfathom.system.platforms import lower_priority
from mailfathom.workspace import Workspace

if TYPE_CHECKING:
    from mailfathom.jobs.scheduler import Scheduler, Ticket
    from mailfathom.sync.indexer import Report

_scheduler: "Scheduler"


class Mode(Enum):
    WATCH = auto()  # Follow every account for as long as the process runs.
    ONCE = auto()  # Sync every account at the start, and then when asked.
    ON_REQUEST = auto()  # Sync an account only when asked.


def start(home: Home, lexical: bool, mode: Mode) -> None:
    global _scheduler
    lower_priority()
    log_to(home, echo=False)
    # The import is here so that the server, which imports this module too, does not load it.
    from mailfathom.jobs.scheduler import Scheduler

    _scheduler = Scheduler(Workspace(home, lexical), mode)
    _scheduler.start()


def request(names: list[str], rebuild: bool) -> list["Ticket"]:
    return _scheduler.request(names, rebuild)


def reports(tickets: list["Ticket"]) -> list["Report"] | None:
    return _scheduler.reports(tickets)


def is_idle() -> bool:
    return _scheduler.is_idle


def stop() -> None:
    _scheduler.stop()
