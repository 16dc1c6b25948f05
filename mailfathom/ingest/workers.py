"""Child processes that cannot outlive their parent."""

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

# Not fork: the parent has threads, and connections that must not be shared.
PROCESSES = multiprocessing.get_context("spawn")


def worker_pool(size: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(size, PROCESSES, initializer=follow_parent)


def follow_parent() -> None:
    """In a child: leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)
    os.dup2(2, 1)  # the parent's standard output carries data, or MCP
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
