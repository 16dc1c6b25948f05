"""The index at one moment. Everything that reads mail asks a snapshot."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from mailfathom.config.settings import Config
from mailfathom.index import accounts
from mailfathom.index.accounts import Accounts
from mailfathom.index.attachments import Attachments
from mailfathom.index.columns import Columns, Locations, Recipients
from mailfathom.index.database import Database
from mailfathom.index.memo import Memo
from mailfathom.index.messages import Messages
from mailfathom.index.people import People
from mailfathom.index.vectors import VectorCache, Vectors
from mailfathom.index.words import WordIndex
from mailfathom.inference.manifest import ENGLISH, Manifest, manifest_for
from mailfathom.model.arrays import Integers
from mailfathom.model.stored import Failure, StoredFolder

T = TypeVar("T")


@dataclass(frozen=True)
class Shared:
    """What all snapshots of one state of the index and the config have in common."""

    config: Config
    meta: Mapping[str, Any]
    columns: Columns
    vectors: VectorCache
    postings: Memo
    until_mail_changes: Memo
    until_any_write: Memo


class Snapshot:
    """Serves one thread, and never waits for another snapshot or for a writer."""

    def __init__(self, db: Database, shared: Shared) -> None:
        self._db, self._shared = db, shared
        self.config = shared.config
        self.messages = Messages(db, shared.columns)
        self.people = People(db, shared.columns)
        self.attachments = Attachments(db, shared.columns)
        self.words = WordIndex(db, "message_words", shared.postings)
        self.attachment_words = WordIndex(db, "attachment_words")
        self._accounts: Accounts | None = None

    @property
    def locations(self) -> Locations:
        return self._shared.columns.locations(self._db)

    @property
    def recipients(self) -> Recipients:
        return self._shared.columns.recipients(self._db)

    @property
    def accounts(self) -> Accounts:
        if not self._accounts:
            self._accounts = self.until_any_write(
                "accounts", lambda: Accounts(self._db, self.config)
            )
        return self._accounts

    @property
    def folders(self) -> dict[int, StoredFolder]:
        """Return the folders that may be served, by their ids."""
        return self.accounts.served_folders

    @property
    def message_count(self) -> int:
        """Return how many messages the index has, whether or not they may be served."""
        return self.until_mail_changes(
            "count", lambda: int(self.messages.mask(self.locations.message).sum())
        )

    def failures(self) -> list[Failure]:
        return accounts.failures(self._db)

    def locations_larger_than(self, size: float) -> Integers:
        """Return the ids of the locations whose mail has more than so many bytes."""
        return self._db.integers("id", "locations WHERE size > ?", size)[0]

    @property
    def keywords(self) -> list[str]:
        """Return the keywords that any location has, in folded case."""
        return list(self.until_mail_changes("keywords", self._by_keyword))

    def locations_with_keyword(self, keyword: str) -> list[int]:
        """Return the ids of the locations that have a keyword, in any case."""
        return self.until_mail_changes("keywords", self._by_keyword).get(keyword.casefold(), [])

    def _by_keyword(self) -> dict[str, list[int]]:
        query = "SELECT keywords, group_concat(id) FROM locations WHERE keywords != '' GROUP BY 1"
        by_keyword: dict[str, list[int]] = defaultdict(list)
        for keywords, ids in self._db.rows(query):
            for keyword in keywords.casefold().splitlines():
                by_keyword[keyword] += np.fromstring(ids, np.int64, sep=",").tolist()
        return dict(by_keyword)

    @property
    def embedder(self) -> Manifest:
        """Return the configured model, or else the one that suits the mail's language."""
        name = self.config.semantic.model or self._shared.meta.get("chosen_model") or ENGLISH
        return manifest_for(name)

    @property
    def reason_for_embedder(self) -> str:
        if self.config.semantic.model:
            return "set in the config"
        return self._shared.meta.get("chosen_because") or "the default"

    @property
    def has_vectors_of_embedder(self) -> bool:
        """Tell whether the stored vectors, if there are any, are the current model's."""
        return bool(self._shared.meta.get("model") == self.embedder.fingerprint)

    @property
    def vectors(self) -> Vectors | None:
        if not self.has_vectors_of_embedder:
            return None
        return self._shared.vectors.as_seen_by(self._db) or None

    @property
    def mail_version(self) -> object:
        """Return a value that changes whenever mail is added, changed or removed."""
        return self._shared.meta.get("mail")

    def until_mail_changes(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return a value that follows from the mail and the config, computing it only once."""
        return self._shared.until_mail_changes.get(key, compute)

    def until_any_write(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return a value that also follows from vectors, failures or sync times, computed once."""
        return self._shared.until_any_write.get(key, compute)
