"""How a server was started."""

import os
from dataclasses import dataclass
from pathlib import Path

from mailfathom.system.home import Home


@dataclass(frozen=True)
class Options:
    home: Home
    lexical: bool = False
    sync: bool = True
    watch: bool = True
    concise: bool = False
    allow_drafts: bool = False
    allow_tags: bool = False
    export_folder: Path | None = None
    page: str = ""  # This is the address of the page, if the same server has it.

    def as_arguments(self) -> list[str]:
        """Return the command-line options that would start the same server."""
        usual = Home.usual()
        # An MCP client does not pass on the XDG variables, so a home that they move must be named.
        is_moved = any(os.environ.get(name) for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"))
        names_home = is_moved or self.home.data != usual.data
        implied_config = self.home.data / "config.toml" if names_home else usual.config_file
        arguments = ["--home", str(self.home.data)] if names_home else []
        if self.home.config_file != implied_config:
            arguments += ["--config", str(self.home.config_file)]
        flags = {
            "--lexical": self.lexical,
            "--concise": self.concise,
            "--allow-drafts": self.allow_drafts,
            "--allow-tags": self.allow_tags,
        }
        arguments += [flag for flag, is_set in flags.items() if is_set]
        if self.export_folder:
            arguments += ["--allow-export", str(self.export_folder)]
        return arguments

    def allows(self, permission: str | None) -> bool:
        given = {"drafts": self.allow_drafts, "tags": self.allow_tags, "export": self.export_folder}
        return permission is None or bool(given[permission])
