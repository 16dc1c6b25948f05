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
        """Return the platform's default locations."""
        return cls(
            platformdirs.user_data_path("mailfathom"),
            platformdirs.user_config_path("mailfathom") / "config.toml",
        )

    @classmethod
    def locate(
        cls,
        home: str | os.PathLike[str] | None = None,
        config_file: str | os.PathLike[str] | None = None,
    ) -> "Home":
        """Return the locations that the arguments, MAILFATHOM_HOME or else the defaults give."""
        found = cls.usual()
        if home := home or os.environ.get("MAILFATHOM_HOME"):
            data = Path(home).expanduser().absolute()
            found = cls(data, data / "config.toml")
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
    def attached_folder(self) -> Path:
        """Return where the files of a draft wait for a mail program to pick them up."""
        return self.data / "attached"

    @property
    def folder_memories(self) -> Path:
        return self.data / "exclusions"

    @property
    def mcp_token_file(self) -> Path:
        return self.data / "http.token"

    @property
    def page_token_file(self) -> Path:
        """The page has a token of its own, since the one for MCP may write."""
        return self.data / "web.token"

    @property
    def log_file(self) -> Path:
        return self.data / "server.log"
