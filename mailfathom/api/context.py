"""What a tool has at hand: the workspace, and the choices that one `Mailbox` was opened with."""

from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.inference.engines import Engines, load_engines
from mailfathom.jobs.supervisor import Supervisor
from mailfathom.query.rank.ranking import Ranking
from mailfathom.system.home import Home
from mailfathom.system.standby import Standby
from mailfathom.workspace import Workspace

if TYPE_CHECKING:
    from mailfathom.sync.extraction import Extractor


class Context(Workspace):
    def __init__(
        self, home: Home, lexical: bool, export_folder: Path, patience: float | None
    ) -> None:
        super().__init__(home, lexical, patience)
        self.export_folder = export_folder
        self.supervisor = Supervisor(self)
        self.ranking = Ranking()
        self.extractor: Standby[Extractor] = Standby(seconds=60)

    def engines(self) -> Engines:
        """Return the models for a search. Call it outside a snapshot, since it may wait."""
        if not self.is_semantic:
            return Engines()
        with self.snapshot() as snapshot:
            embedder, settings = snapshot.embedder, snapshot.config.semantic
        return load_engines(self.models, embedder, settings.rerank, settings.models_folder)
