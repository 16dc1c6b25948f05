"""Where the config and the databases live."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from mailfathom.model.errors import Refused


@dataclass(frozen=True)
class Home:
    data: Path
    config_file: Path

    @classmethod
    def usual(cls) -> "Home":
        return cls(
            platformdirs.user_data_path("mailfathom"),
            platformdirs.user_config_path("mailfathom") / "config.toml",
        )

    @classmethod
    def locate(cls, home: str | None = None, config_file: str | None = None) -> "Home":
        found = cls.usual()
        if home := home or os.environ.get("MAILFATHOM_HOME"):
            found = cls(data := Path(home).expanduser().absolute(), data / "config.toml")
        if found.data.exists() and not found.data.is_dir():
            raise Refused(f"{found.data} is a file. The home must be a folder.")
        return cls(found.data, Path(config_file).expanduser().absolute()) if config_file else found

    @property
    def index_file(self) -> Path:
        return self.data / "index.db"

    @property
    def mail_file(self) -> Path:
        return self.data / "mail.db"

    @property
    def log_file(self) -> Path:
        return self.data / "server.log"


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
