"""Stage two: works off the backlog of messages without vectors, a batch at a time."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import Database
from mailfathom.index.writing import backlog as vectors
from mailfathom.inference.engine import Engine, quantise
from mailfathom.inference.manifest import ENGLISH, MULTILINGUAL, Manifest
from mailfathom.mail.passages import passages, with_subject
from mailfathom.model.ids import key_of
from mailfathom.model.progress import Progress, unwatched
from mailfathom.system.locks import job_lock
from mailfathom.text.language import is_foreign
from mailfathom.workspace import Library

_BATCH = {vectors.FIRST: 128, vectors.REST: 48}  # messages; about half a second's work
_TITLES = {vectors.FIRST: "Embedding the start of each mail", vectors.REST: "Embedding the rest"}
_LANGUAGE_SAMPLE = 1000
_LITTLE_MAIL = 100  # With fewer mails, each new one may change the choice.
# The gap between these keeps a mailbox near the line from being embedded again and again.
_SHARE_TO_GO_MULTILINGUAL, _SHARE_TO_STAY_MULTILINGUAL = 0.25, 0.15


def embed(library: Library, progress: Progress = unwatched) -> None:
    """Raises ModelUnavailable. Processes that do this together take turns, and repeat nothing."""
    with library.writer() as db:
        if not library.is_semantic or not (manifest := _model_with_work(library, db)):
            return
        engine = library.engine(manifest, wait=True)
        vectors.use_model(db, manifest.fingerprint, engine.run(["how wide?"]).shape[1])
        for stage, title in _TITLES.items():
            left = vectors.backlog_size(db, stage)
            with progress(title, left) as advance:
                while left and db.meta("model") == manifest.fingerprint:
                    with job_lock(library.home, "embed"):
                        _embed_batch(db, manifest, engine)
                    before, left = left, vectors.backlog_size(db, stage)
                    advance(max(0, before - left))


def _model_with_work(library: Library, db: Database) -> Manifest | None:
    if not library.config.semantic.model:
        _choose_model(db)
    manifest = library.embedder(db.meta("chosen_model"))
    has_work = db.meta("model") not in (None, manifest.fingerprint) or vectors.waiting(db, 1)
    return manifest if has_work else None


def _choose_model(db: Database) -> None:
    """Choose by the mail's language, and again each time that the mail has doubled."""
    count, before = db.next_id("messages") - 1, db.meta("chosen_at_count") or 0
    if count == before or (before >= _LITTLE_MAIL and count < 2 * before):
        return
    if sample := vectors.sample_bodies(db, _LANGUAGE_SAMPLE):
        texts = [body.without_boilerplate().text for body in sample]
        share = sum(map(is_foreign, texts)) / len(texts)
        is_multilingual = db.meta("chosen_model") == MULTILINGUAL
        least = _SHARE_TO_STAY_MULTILINGUAL if is_multilingual else _SHARE_TO_GO_MULTILINGUAL
        with db.writing():
            db.set_meta("chosen_model", MULTILINGUAL if share >= least else ENGLISH)
            db.set_meta("chosen_because", f"{share:.0%} of the mail is not English")
            db.set_meta("chosen_at_count", count)


def _embed_batch(db: Database, manifest: Manifest, engine: Engine) -> None:
    if not (batch := vectors.waiting(db, _BATCH[vectors.FIRST])):
        return
    stage = batch[0].stage
    texts: dict[int, str] = {}
    keys: dict[int, list[int]] = {}
    for mail in batch[: _BATCH[stage]]:
        own = [with_subject(mail.subject, passage) for passage in passages(mail.body)]
        by_key = {
            key_of(text): text for text in own[: 1 if stage == vectors.FIRST else None] if text
        }
        texts |= by_key
        keys[mail.message] = list(by_key)
    new = list(texts.keys() - vectors.passage_ids(db, texts))
    found: Iterable[NDArray[np.int8]] = (
        quantise(engine.run([manifest.passage_prefix + texts[key] for key in new])) if new else []
    )
    vectors.save(db, manifest.fingerprint, stage, keys, dict(zip(new, found, strict=True)))
