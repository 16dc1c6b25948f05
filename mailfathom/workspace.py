"""A person's index, config and models: what every command and tool starts from."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from mailfathom.config import file as config_file
from mailfathom.config.settings import Config, covers
from mailfathom.index.columns import Catalog
from mailfathom.index.database import Database
from mailfathom.index.messages import Reader, StoredFolder
from mailfathom.index.words import WordIndex
from mailfathom.inference.engine import Engine
from mailfathom.inference.manifest import ENGLISH, Manifest, manifest_for
from mailfathom.inference.models import Models
from mailfathom.model.errors import nearest
from mailfathom.system.home import Home


class Library:
    def __init__(self, home: Home, lexical: bool = False, patience: float | None = None) -> None:
        self.home = home
        self.lexical = lexical
        self.is_kept_fresh = False  # It is true while a process that this one started syncs.
        self.supervisor: Any = None
        self.models = Models(patience)
        self._config: tuple[object, Config] | None = None
        self._reading: tuple[Database, Catalog] | None = None
        self._reading_lock = threading.Lock()

    @property
    def config(self) -> Config:
        """As the file is now, so that a running server follows `index` and `remove`."""
        path = self.home.config_file
        stamp = path.exists() and (
            (status := path.stat()).st_mtime_ns,
            status.st_size,
            status.st_ino,
        )
        if not self._config or self._config[0] != stamp:
            self._config = stamp, config_file.load(path)
        return self._config[1]

    @property
    def is_semantic(self) -> bool:
        return self.config.semantic.enabled and not self.lexical

    def embedder(self, chosen: str | None) -> Manifest:
        """The configured model, or else the one that was `chosen` for the mail's language."""
        return manifest_for(self.config.semantic.model or chosen or ENGLISH)

    def engine(self, manifest: Manifest, wait: bool = False) -> Engine:
        return self.models.engine(manifest, self.config.semantic.models_folder, wait)

    def writer(self) -> closing[Database]:
        """A connection of the caller's own."""
        return closing(Database(self.home.index_file))

    @contextmanager
    def view(self) -> Iterator["View"]:
        """The index at one moment. Views take turns, since they share the catalog."""
        with self._reading_lock:
            config = self.config
            if not self._reading:
                database = Database(self.home.index_file)
                self._reading = database, Catalog(database)
            database, catalog = self._reading
            with database.reading():
                catalog.refresh(config)
                words = WordIndex(database, "message_words")
                yield View(self, config, database, catalog, Reader(database), words)


@dataclass(frozen=True)
class View:
    library: Library
    config: Config
    database: Database
    catalog: Catalog
    reader: Reader
    words: WordIndex

    @property
    def folders(self) -> dict[int, StoredFolder]:
        """The folders that may be served: of a listed account, and not excluded."""
        return self.catalog.until_any_write("folders", self._served_folders)

    def _served_folders(self) -> dict[int, StoredFolder]:
        accounts = self.config.accounts
        return {
            folder.id: folder
            for folder in self.reader.folders()
            if folder.account in accounts
            and folder.account not in self.withheld_accounts
            and not accounts[folder.account].excludes(folder.path)
        }

    @property
    def withheld_accounts(self) -> dict[str, str]:
        """The accounts whose stored mail may hold what the config means to exclude, and why."""
        return self.catalog.until_any_write("withheld", self._withheld_accounts)

    def _withheld_accounts(self) -> dict[str, str]:
        stored, folders, reasons = self.reader.accounts(), self.reader.folders(), {}
        for name, account in self.config.accounts.items():
            if not (paths := [folder.path for folder in folders if folder.account == name]):
                continue
            if conflict := self.config.conflict_of(name):
                reasons[name] = conflict
            for exclusion in set(account.exclude_folders) - set(stored[name].matched_exclusions):
                if not any(covers(exclusion, path) for path in paths):
                    reasons[name] = (
                        f"exclude_folders of {name} names {exclusion!r}, which has never matched a"
                        f" folder. The nearest is {nearest(exclusion, paths)}. Correct it or, if"
                        " the folder is new, run `mailfathom index`."
                    )
        return reasons

    @property
    def embedder(self) -> Manifest:
        return self.library.embedder(self.catalog.meta("chosen_model"))
