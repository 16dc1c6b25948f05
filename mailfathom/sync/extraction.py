"""Reads attachments in a worker with caps on time and memory, and indexes their text."""

import logging
from contextlib import closing, suppress

from mailfathom.index import attachments
from mailfathom.index.messages import Reader
from mailfathom.mail import mime
from mailfathom.mail.documents.kinds import Document, kind_of
from mailfathom.model.errors import UnreadableMail
from mailfathom.model.progress import Progress, unwatched
from mailfathom.sync.originals import Originals
from mailfathom.system.locks import job_lock
from mailfathom.system.workers import Limits, OverLimit, Worker, WorkerDied
from mailfathom.workspace import Library

MAX_SECONDS = 20
MAX_BYTES = 1024 * 1024 * 1024
_WITHOUT_TEXT = ("image", "other")


class Extractor:
    def __init__(self, seconds: float = MAX_SECONDS) -> None:
        self._seconds = seconds
        self._worker: Worker | None = None

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def read(self, part: mime.Part, with_enclosed: bool = True) -> Document:
        self._worker = self._worker or Worker()
        try:
            limits = Limits(self._seconds, MAX_BYTES)
            return self._worker.call_within(limits, _extract, part, with_enclosed)
        except (OverLimit, WorkerDied):
            self.close()
            raise UnreadableMail(
                f"reading it takes more than {self._seconds:g} seconds or {MAX_BYTES >> 20} MB,"
                " or crashes the reader"
            ) from None


def _extract(part: mime.Part, with_enclosed: bool) -> Document:
    from mailfathom.mail.documents.extract import extract

    logging.disable()  # The readers' warnings may quote the file.
    return extract(part, with_enclosed)


def index_attachments(library: Library, progress: Progress = unwatched) -> None:
    """Work off the attachments that have not been read."""
    with job_lock(library.home, "attachments"), library.writer() as db:
        pending, originals = attachments.messages_pending(db), Originals(library)
        with (
            progress("Reading attachments", len(pending)) as advance,
            closing(Extractor()) as extractor,
        ):
            for row in pending:
                advance(1)
                with db.reading():
                    files = attachments.pending_of(db, row)
                    mails = Reader(db).mails([row] if files else [])
                try:
                    parts = [part for mail in mails for part in originals.attachments(mail)]
                except UnreadableMail:
                    continue  # it stays pending until its source is back, or a sync removes it
                for file in files:
                    document = None
                    with suppress(UnreadableMail):
                        part = parts[file.position]
                        if kind_of(part.name, part.media_type, part.content) not in _WITHOUT_TEXT:
                            # The files in an attached mail are indexed under their own names.
                            document = extractor.read(part, with_enclosed=False)
                    attachments.save_text(db, file, document)
