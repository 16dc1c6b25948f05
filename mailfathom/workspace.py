"""One person's home, config, index and models, which is what all work starts from."""

import threading
from contextlib import AbstractContextManager

from mailfathom.config import file as config_file
from mailfathom.config.settings import Config
from mailfathom.index.index import Index
from mailfathom.index.mirror.upkeep import stored_accounts
from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.models import Models
from mailfathom.system.home import Home


class Workspace:
    def __init__(self, home: Home, lexical: bool = False, patience: float | None = None) -> None:
        """A search waits `patience` seconds for a model's download, or else for all of it."""
        self.home, self.lexical = home, lexical
        self.index = Index(home.index_file)
        self.models = Models(patience)
        self._config: tuple[object, Config] | None = None
        self._loading = threading.Lock()

    @property
    def config(self) -> Config:
        """Return the config as its file is now, so that a running server follows each edit."""
        try:
            status = self.home.config_file.stat()
            stamp: object = status.st_mtime_ns, status.st_size, status.st_ino
        except FileNotFoundError:
            stamp = None
        # Callers take another object for a file that has been saved, so each is loaded only once.
        with self._loading:
            if not self._config or self._config[0] != stamp:
                self._config = stamp, config_file.load(self.home.config_file)
            return self._config[1]

    @property
    def is_semantic(self) -> bool:
        return self.config.semantic.enabled and not self.lexical

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self.index.snapshot(self.config)

    def unlisted_accounts(self) -> list[str]:
        """Return the accounts of which a database holds something, and that the config lacks."""
        with self.snapshot() as snapshot:
            stored = stored_accounts(self.home).union(snapshot.accounts.stored)
            return sorted(stored - snapshot.config.accounts.keys())
