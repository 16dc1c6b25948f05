"""Runs ingest behind a server: in other processes, at low priority, so that searches stay fast."""

import os
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING

from mailfathom.config.home import Home
from mailfathom.errors import MailFathomError
from mailfathom.ingest.workers import Worker, end_with_parent
from mailfathom.library import Library
from mailfathom.logs import log_to
from mailfathom.store.faults import describe

if TYPE_CHECKING:
    from mailfathom.ingest.sync import Report

_workers: list[Worker] = []


def keep_fresh(library: Library, watch: bool) -> None:
    _workers.append(worker := Worker())
    worker.submit(_keep_fresh, library.home, library.lexical, watch)


def sync_once(
    library: Library, names: list[str], rebuild: bool, seconds: float
) -> list["Report"] | None:
    """The reports, or None if the sync takes longer than `seconds`. It then goes on."""
    _workers.append(worker := Worker())
    reports: Future[list[Report]] = worker.submit(
        _sync_once, library.home, library.lexical, names, rebuild
    )
    worker.submit(_finish, library.home, library.lexical)
    try:
        return reports.result(seconds)
    except TimeoutError:
        return None


def stop_all() -> None:
    """Whatever they were doing resumes next time, as after any kill."""
    while _workers:
        _workers.pop().close()


def _library_in_background(home: Home, lexical: bool) -> Library:
    os.nice(15)
    log_to(home)
    return Library(home, lexical)


def _keep_fresh(home: Home, lexical: bool, watch: bool) -> None:
    end_with_parent()
    library = _library_in_background(home, lexical)
    from mailfathom.ingest import accounts, keeper

    if watch:
        keeper.keep_fresh(library)
    keeper.logged(lambda: accounts.sync(library))
    keeper.do_slow_work(library)
    os._exit(0)


def _sync_once(home: Home, lexical: bool, names: list[str], rebuild: bool) -> list["Report"]:
    library = _library_in_background(home, lexical)
    from mailfathom.ingest import accounts

    try:
        reports = (accounts.rebuild if rebuild else accounts.sync)(library, names)
    except Exception as error:
        raise MailFathomError(describe(error)) from None
    return [replace(report, fault=None) for report in reports]


def _finish(home: Home, lexical: bool) -> None:
    from mailfathom.ingest import keeper

    end_with_parent()
    keeper.do_slow_work(Library(home, lexical))
    os._exit(0)
