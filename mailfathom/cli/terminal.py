"""Writes to the terminal, in colour where that is wanted, and without escape codes from mail."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from mailfathom.model.progress import Advance
from mailfathom.text.invisible import strip_invisible

BOLD, DIM, RED, GREEN, CYAN, HIGHLIGHT = "1", "2", "31", "32", "36", "1;33"


def has_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def styled(text: str, style: str = "") -> str:
    """Return the text without invisible characters, and in the style if colour is wanted."""
    text = strip_invisible(text)[0]
    return f"\x1b[{style}m{text}\x1b[0m" if style and text and has_colour() else text


def tell(text: str) -> None:
    """Print progress or a problem to standard error, so that standard output holds only data."""
    print(styled(text), file=sys.stderr, flush=True)


def page(lines: Iterable[str]) -> None:
    """Print lines that `styled` has made safe, through a pager if the terminal is too short."""
    text = "".join(f"{line}\n" for line in lines)
    columns, rows = shutil.get_terminal_size()
    is_long = text.count("\n") >= rows or len(text) > columns * rows
    pager = []
    with suppress(ValueError):  # Its quotation marks do not match.
        pager = shlex.split(os.environ.get("PAGER", "less"), posix=os.name != "nt")
    if not (sys.stdout.isatty() and is_long and pager and shutil.which(pager[0])):
        sys.stdout.write(text)
        return
    # As for git, less shows colours and leaves the text on the screen. Ctrl-C is the pager's.
    environment = {"LESS": "FRX", "LESSCHARSET": "utf-8"} | dict(os.environ)
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    subprocess.run(pager, input=text.encode(errors="replace"), env=environment)
    signal.signal(signal.SIGINT, handler)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Advance]:
    if not total:
        yield lambda steps: None
        return
    from tqdm import tqdm

    # tqdm's default lock is a semaphore, which would leak on exit.
    tqdm.set_lock(threading.RLock())
    layout = "{desc}: {percentage:3.0f}% |{bar}| {n:,}/{total:,}, {remaining} left"
    interval = 0.2 if sys.stderr.isatty() else 10
    with tqdm(
        desc=styled(title), total=total, bar_format=layout, mininterval=interval, smoothing=0.05
    ) as bar:
        yield lambda steps: bar.update(min(steps, total - bar.n))


def local_time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "undated"
