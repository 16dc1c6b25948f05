"""The models of one process, each loaded once and off the caller's thread."""

import threading
import time
from concurrent.futures import Future
from pathlib import Path

from mailfathom.inference.engine import Engine, load_engine
from mailfathom.inference.manifest import Manifest
from mailfathom.model.errors import ModelUnavailable

_RETRY_SECONDS = 300


class Models:
    def __init__(self, patience: float | None = None) -> None:
        """`patience` is how many seconds of a download a search waits for; None for all of it."""
        self._patience = patience
        self._loads: dict[Manifest, tuple[float, Future[Engine]]] = {}
        self._lock = threading.Lock()

    def engine(self, manifest: Manifest, folder: Path | None, wait: bool = False) -> Engine:
        started, load = self.start(manifest, folder)
        deadline = None if wait or self._patience is None else started + self._patience
        try:
            return load.result(None if deadline is None else max(0, deadline - time.monotonic()))
        except TimeoutError:
            raise ModelUnavailable(
                f"The model {manifest.name} is still being fetched or loaded."
            ) from None

    def start(self, manifest: Manifest, folder: Path | None) -> tuple[float, Future[Engine]]:
        """Begin to load a model, unless that has been done or has just failed."""
        with self._lock:
            started, load = self._loads.get(manifest, (0, None))
            failed = load is not None and load.done() and load.exception()
            if load is None or (failed and time.monotonic() - started > _RETRY_SECONDS):
                started, load = self._loads[manifest] = time.monotonic(), Future()
                threading.Thread(target=_load, args=(manifest, folder, load), daemon=True).start()
            return started, load


def _load(manifest: Manifest, folder: Path | None, result: Future[Engine]) -> None:
    try:
        result.set_result(load_engine(manifest, folder))
    except ModelUnavailable as error:
        result.set_exception(error)
