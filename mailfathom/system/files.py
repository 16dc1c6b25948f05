"""Writes files and folders that only their owner can read."""

import os
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path

from mailfathom.system.platforms import is_open_to_others
from mailfathom.text.invisible import one_line

_LONGEST_STEM_BYTES = 200


def private_folder(path: Path) -> Path:
    """Create a folder that only its owner can enter.

    An existing folder keeps its permissions if it holds anything besides the config file.
    """
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if is_open_to_others(path) and {child.name for child in path.iterdir()} <= {"config.toml"}:
        path.chmod(0o700)
    return path


def write_privately(path: Path, content: bytes) -> None:
    """Replace a file in one step, readable only by its owner."""
    path = path.resolve()  # Keep a symbolic link intact, such as one into a dotfiles repository.
    if not path.parent.exists():
        private_folder(path.parent)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    unfinished.unlink(missing_ok=True)
    create_file(unfinished, content)
    unfinished.replace(path)


def create_file(path: Path, content: bytes, is_durable: bool = True) -> None:
    """Create a file that only its owner can read. Never overwrite, and clean up after a failure."""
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
    """Return a file name that has no folders, is not hidden and is not too long."""
    flat = re.sub(r'[/\\:*?"<>|]', "_", one_line(name))
    stem, suffix = os.path.splitext(flat.lstrip(". ") or "unnamed")
    return stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") + suffix[:12]


def write_new(folder: Path, name: str, content: bytes) -> Path:
    return under_free_name(folder, name, lambda path: create_file(path, content, is_durable=False))


def under_free_name(folder: Path, name: str, make: Callable[[Path], None]) -> Path:
    """Create a path with `make` and return it, adding -2, -3 and so on while the name is taken."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    stem, suffix = os.path.splitext(safe_name(name))
    for number in count(1):
        numbering = f"-{number}" if number > 1 else ""
        path = folder / f"{stem}{numbering}{suffix}"
        try:
            make(path)
            break
        except FileExistsError:
            continue
    return path
