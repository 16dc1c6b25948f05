"""Runs ingest behind a server: in other processes, at low priority, so that searches stay fast."""

import multiprocessing
import os
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from mailfathom.config.home import Home
from mailfathom.errors import MailFathomError
from mailfathom.ingest.workers import PROCESSES, follow_parent
from mailfathom.library import Library
from mailfathom.logs import log_to
from mailfathom.store.faults import describe

if TYPE_CHECKING:
    from mailfathom.ingest.sync import Report


def keep_fresh(library: Library, watch: bool) -> None:
    PROCESSES.Process(target=_keep_fresh, args=(library.home, library.lexical, watch)).start()


def sync_once(
    library: Library, names: list[str], rebuild: bool, seconds: float
) -> list["Report"] | None:
    """The reports, or None if the sync takes longer than `seconds`. It then goes on."""
    receiving, sending = PROCESSES.Pipe(duplex=False)
    with receiving:
        with sending:
            PROCESSES.Process(
                target=_sync_once, args=(library.home, library.lexical, names, rebuild, sending)
            ).start()
        outcome: list[Report] | str | None = receiving.recv() if receiving.poll(seconds) else None
    if isinstance(outcome, str):
        raise MailFathomError(outcome)
    return outcome


def stop_all() -> None:
    """Whatever they were doing resumes next time, as after any kill."""
    for process in multiprocessing.active_children():
        process.kill()
        process.join()


def _library_in_background(home: Home, lexical: bool) -> Library:
    follow_parent()
    os.nice(15)
    log_to(home)
    return Library(home, lexical)


def _keep_fresh(home: Home, lexical: bool, watch: bool) -> None:
    library = _library_in_background(home, lexical)
    from mailfathom.ingest import accounts, keeper

    if watch:
        keeper.keep_fresh(library)
    keeper.logged(lambda: accounts.sync(library))
    keeper.do_slow_work(library)


def _sync_once(
    home: Home, lexical: bool, names: list[str], rebuild: bool, outcome: Connection
) -> None:
    library = _library_in_background(home, lexical)
    from mailfathom.ingest import accounts, keeper

    result: list[Report] | str
    try:
        reports = (accounts.rebuild if rebuild else accounts.sync)(library, names)
        result = [replace(report, fault=None) for report in reports]
    except Exception as error:
        result = describe(error)
    with suppress(BrokenPipeError):  # the caller has stopped waiting
        outcome.send(result)
    keeper.do_slow_work(library)
