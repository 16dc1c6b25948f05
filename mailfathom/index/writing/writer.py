"""One connection that writes to index.db, with a part for each kind of change."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from mailfathom.index import blocks
from mailfathom.index.database import Database
from mailfathom.index.records import searchable
from mailfathom.index.writing import sync_state, upkeep
from mailfathom.index.writing.backlog import Backlog
from mailfathom.index.writing.merged import MergedMessages
from mailfathom.index.writing.messages import MessageWriter
from mailfathom.index.writing.sync_state import SyncState
from mailfathom.index.zstd import compress
from mailfathom.mail.documents.kinds import Document
from mailfathom.model.stored import StoredAttachment
from mailfathom.text.language import languages_of
from mailfathom.text.words import indexed_text


class IndexWriter:
    def __init__(self, path: Path) -> None:
        self._db = Database(path)
        self.messages = MessageWriter(self._db)
        self.merged = MergedMessages(self._db)
        self.backlog = Backlog(self._db)

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return self._db.writing()

    def sync_state(self, account: str) -> SyncState:
        return SyncState(self._db, account)

    def set_flags(self, changes: Sequence[tuple[int, int, list[str]]]) -> None:
        """Give locations, by their ids, the flags and keywords that were just set at the source."""
        sync_state.set_flags(self._db, changes)

    def save_attachment_text(self, attachment: StoredAttachment, document: Document | None) -> None:
        """Store and index an attachment's text. Without a document, mark it as unreadable."""
        state, text = "unreadable", ""
        if document is not None:
            state = "cut" if document.is_cut else "read"
            text = document.text
        with self._db.writing():
            update = "UPDATE attachments SET state = ? WHERE id = ? RETURNING 1"
            if self._db.rows(update, state, attachment.id) and text:
                self._db.rows(
                    "INSERT OR REPLACE INTO attachment_texts VALUES (?, ?)",
                    attachment.id,
                    compress(text.encode()),
                )
                self._db.rows(
                    "INSERT OR REPLACE INTO attachment_words (rowid, name, text) VALUES (?, ?, ?)",
                    attachment.id,
                    indexed_text(attachment.name),
                    searchable(text, languages_of(text)),
                )

    @property
    def purge_request(self) -> int | None:
        """Return a number if mail has been removed or excluded, and its traces are still there."""
        request: int | None = self._db.meta("must_purge")
        return request

    def tidy(self, added: int) -> None:
        """Delete the messages that have no location, and learn from the `added` ones."""
        upkeep.tidy(self._db, added)

    def keep_blocks_ready(self) -> None:
        blocks.keep_ready(self._db)

    def purge(self, request: int) -> None:
        upkeep.purge(self._db, request)
