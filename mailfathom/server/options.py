"""How a server was started."""

from dataclasses import dataclass
from pathlib import Path

from mailfathom.config.home import Home


@dataclass(frozen=True)
class Options:
    home: Home
    lexical: bool = False
    sync: bool = True
    watch: bool = True
    allow_drafts: bool = False
    allow_tags: bool = False
    export_folder: Path | None = None

    def as_arguments(self) -> list[str]:
        """The options of a command that would start the same server."""
        usual = Home.usual()
        is_beside = self.home.config_file == (
            usual.config_file if self.home.data == usual.data else self.home.data / "config.toml"
        )
        given: dict[str, object] = {
            "--home": self.home.data != usual.data and self.home.data,
            "--config": not is_beside and self.home.config_file,
            "--lexical": self.lexical,
            "--allow-drafts": self.allow_drafts,
            "--allow-tags": self.allow_tags,
            "--allow-export": self.export_folder,
        }
        return [
            word
            for name, value in given.items()
            if value
            for word in (name, str(value))[: 1 if value is True else 2]
        ]
