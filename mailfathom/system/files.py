"""Writes files and folders that only their owner can read."""

import os
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path

from mailfathom.text.invisible import one_line

_LONGEST_STEM_BYTES = 200


def private_folder(path: Path) -> Path:
    """Create a folder that only its owner can enter. One that holds other things is left alone."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077 and {child.name for child in path.iterdir()} <= {"config.toml"}:
        path.chmod(0o700)
    return path


def write_privately(path: Path, content: bytes) -> None:
    """Replace a file in one step, readable only by its owner."""
    path = path.resolve()  # it may be a link into a repository of dotfiles
    if not path.parent.exists():
        private_folder(path.parent)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    unfinished.unlink(missing_ok=True)
    create_file(unfinished, content)
    unfinished.replace(path)


def create_file(path: Path, content: bytes, is_durable: bool = True) -> None:
    """Write a file that only its owner can read, whole or not at all, and over nothing."""
    # The mode "x" fails on anything that is there, a link included.
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    try:
        with file:
            file.write(content)
            file.flush()
            if is_durable:
                os.fsync(file.fileno())
    except BaseException:
        path.unlink()
        raise


def safe_name(name: str) -> str:
    stem, suffix = os.path.splitext(
        re.sub(r"[/\\:]", "_", one_line(name)).lstrip(". ") or "unnamed"
    )
    return stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") + suffix[:12]


def write_new(folder: Path, name: str, content: bytes) -> Path:
    return under_free_name(folder, name, lambda path: create_file(path, content, is_durable=False))


def under_free_name(folder: Path, name: str, make: Callable[[Path], None]) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    stem, suffix = os.path.splitext(safe_name(name))
    for number in count(1):
        try:
            make(path := folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}")
            break
        except FileExistsError:
            continue
    return path
