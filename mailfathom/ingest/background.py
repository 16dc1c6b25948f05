"""Runs ingest behind a server: in another process, at low priority, so that searches stay fast."""

import os
from multiprocessing.process import BaseProcess

from mailfathom.config.home import Home
from mailfathom.ingest.workers import PROCESSES, follow_parent
from mailfathom.library import Library
from mailfathom.logs import log_to


class Background:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._processes: list[BaseProcess] = []

    def start(self, watch: bool, names: list[str] | None = None, rebuild: bool = False) -> BaseProcess:
        self._processes = [process for process in self._processes if process.is_alive()]
        arguments = self._library.home, self._library.lexical, watch, names, rebuild
        self._processes.append(PROCESSES.Process(target=_work, args=arguments))
        self._processes[-1].start()
        return self._processes[-1]

    def close(self) -> None:
        """Whatever they were doing resumes next time, as after any kill."""
        for process in self._processes:
            process.kill()
            process.join()


def _work(home: Home, lexical: bool, watch: bool, names: list[str] | None, rebuild: bool) -> None:
    from mailfathom.ingest import keeper

    follow_parent()
    os.nice(15)
    log_to(home)
    library = Library(home, lexical)
    if watch:
        keeper.keep_fresh(library)
    else:
        keeper.catch_up(library, names, rebuild)
