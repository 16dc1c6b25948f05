"""Reads attachments in a worker with caps on time and memory, and indexes their text."""

import logging
from contextlib import closing

from mailfathom.mail import mime
from mailfathom.mail.documents.kinds import Document, kind_of
from mailfathom.model.errors import UnreadableMail
from mailfathom.model.progress import Progress, unwatched
from mailfathom.sync.originals import Originals
from mailfathom.system.locks import job_lock
from mailfathom.system.workers import Limits, OverLimit, Worker, WorkerDied
from mailfathom.workspace import Workspace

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
        if not (self._worker and self._worker.is_alive):
            self.close()
            self._worker = Worker()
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


def index_attachments(workspace: Workspace, progress: Progress = unwatched) -> None:
    """Index the text of the attachments that have not been read, newest mail first."""
    with job_lock(workspace.home, "attachments"):
        with workspace.snapshot() as snapshot:
            pending = snapshot.attachments.messages_with_pending()
        with (
            progress("Reading attachments", len(pending)) as advance,
            workspace.index.writer() as index,
            closing(Extractor()) as extractor,
            closing(Originals(workspace)) as originals,
        ):
            for row in pending:
                advance(1)
                with workspace.snapshot() as snapshot:
                    files = snapshot.attachments.pending_in(row)
                    mails = snapshot.messages.load_existing([row])
                try:
                    parts = [part for mail in mails for part in originals.attachments(mail)]
                except UnreadableMail:
                    # The mail stays pending until its source is back, or a sync removes it.
                    continue
                for file in files:
                    index.save_attachment_text(file, _document(extractor, parts[file.position]))


def _document(extractor: Extractor, part: mime.Part) -> Document | None:
    if kind_of(part.name, part.media_type, part.content) in _WITHOUT_TEXT:
        return None
    try:
        # The files in an attached mail are indexed under their own names.
        return extractor.read(part, with_enclosed=False)
    except UnreadableMail:
        return None
