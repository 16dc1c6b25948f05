"""Runs a command, and turns any failure into one plain message."""

import gc
import io
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from typing import NoReturn

from mailfathom.cli.parser import build_parser


def _with_command(words: list[str]) -> list[str]:
    """`serve` is the default, with its options too."""
    for before, word in zip(["", *words], words, strict=False):
        is_value = before in ("--home", "--config", "--http", "--allow-export", "--allow-host")
        if word in ("-h", "--help", "--version") or not (word.startswith("-") or is_value):
            return words
    return ["serve", *words]


def main() -> None:
    os.umask(0o077)
    gc.set_threshold(50_000)  # imports and indexing make many objects, and few cycles
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only slow numpy's import
    if isinstance(sys.stdout, io.TextIOWrapper):  # mail is in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    arguments = build_parser().parse_args(_with_command(sys.argv[1:]))
    module, name = arguments.run
    try:
        run = getattr(import_module(f"mailfathom.cli.{module}"), f"run_{name}")
        with ExitStack() as arguments.cleanup:
            status = run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\nStopped. What was finished is kept.", file=sys.stderr)
        status = 130
    except BrokenPipeError:
        status = 141
    except Exception as error:
        from mailfathom.api.errors import describe
        from mailfathom.cli.terminal import tell
        from mailfathom.rendering.for_people import for_people

        tell(f"mailfathom: {for_people(describe(error), 'terminal')}")
        status = 1
    _exit(status or 0)


def _exit(status: int) -> NoReturn:
    """All is committed by now. Tidying up would wait for threads, and outlast a search."""
    sys.stderr.flush()
    os._exit(status)
