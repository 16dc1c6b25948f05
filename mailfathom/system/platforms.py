"""What differs between Linux, macOS and Windows."""

import os
import shlex
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

IS_WINDOWS = sys.platform == "win32"
# Windows allows no colon in a file's name, so mbsync writes a semicolon there.
MAILDIR_INFO = ";2," if IS_WINDOWS else ":2,"
PROGRAM_SUFFIX = ".exe" if IS_WINDOWS else ""
_LOW_PRIORITY = 15


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    if sys.platform == "win32":
        file.seek(offset)
        return file.read(size)
    return os.pread(file.fileno(), size, offset)


def statuses(directory: Path, names: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the status of each of these files that is still there, in the fastest way."""
    # A name is looked up faster from an open folder, which Windows cannot do.
    descriptor = None if IS_WINDOWS else os.open(directory, os.O_RDONLY)
    try:
        for name in names:
            try:
                yield name, os.stat(directory / name if IS_WINDOWS else name, dir_fd=descriptor)
            except FileNotFoundError:
                continue
    finally:
        if descriptor is not None:
            os.close(descriptor)


def open_without_following(path: Path) -> int:
    """Open a file to read it. A link is refused, and a pipe does not block."""
    if sys.platform == "win32":
        return os.open(path, os.O_RDONLY | os.O_BINARY)
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def is_open_to_others(path: Path) -> bool:
    """On Windows a mode says nothing. There a user's own folders are private from the start."""
    return not IS_WINDOWS and bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))


def apart_from_terminal() -> dict[str, Any]:
    """Return the options that keep Ctrl-C from a child process, and give it no window."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def lower_priority() -> None:
    import psutil  # Every command loads this module, and few need this.

    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(max(process.nice(), _LOW_PRIORITY))


def command_line(words: list[str]) -> str:
    """Return a command as it is typed into this system's shell."""
    return subprocess.list2cmdline(words) if IS_WINDOWS else shlex.join(words)


def settings_of_other_programs() -> Path:
    """Return where desktop programs keep their settings. Only on Linux does XDG apply."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
    return platformdirs.user_config_path()


def outlook_folders() -> list[Path]:
    if not IS_WINDOWS:
        return []
    local = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
    return [local / "Microsoft" / "Outlook", Path.home() / "Documents" / "Outlook Files"]
