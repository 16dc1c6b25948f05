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
