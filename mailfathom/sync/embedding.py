"""Embeds the messages that have no vectors yet, a batch at a time."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.writing.backlog import FIRST, REST, Backlog
from mailfathom.inference.engine import Engine, quantise
from mailfathom.inference.manifest import ENGLISH, MULTILINGUAL, Manifest
from mailfathom.mail.passages import passages, with_subject
from mailfathom.model.ids import key_of
from mailfathom.model.progress import Progress, unwatched
from mailfathom.system.locks import job_lock
from mailfathom.text.language import is_foreign
from mailfathom.workspace import Workspace

_BATCH = {FIRST: 128, REST: 48}  # A batch of this many messages is about half a second's work.
_TITLES = {FIRST: "Embedding the start of each mail", REST: "Embedding the rest"}
_LANGUAGE_SAMPLE = 1000
_LITTLE_MAIL = 100  # With fewer mails, each new one may change the choice of model.
# The gap between these thresholds keeps a mailbox that is near one from switching models, and so
# from being embedded again and again.
_SHARE_TO_GO_MULTILINGUAL, _SHARE_TO_STAY_MULTILINGUAL = 0.25, 0.15


def embed(workspace: Workspace, progress: Progress = unwatched) -> None:
    """Embed all mail that waits for it, or raise ModelUnavailable.

    Processes that do this together take turns, and repeat nothing.
    """
    if not workspace.is_semantic:
        return
    with workspace.index.writer() as index:
        backlog = index.backlog
        manifest = _embedder(workspace, backlog)
        if backlog.model() in (None, manifest.fingerprint) and not backlog.waiting(1):
            return
        engine = workspace.models.engine(
            manifest, workspace.config.semantic.models_folder, wait=True
        )
        dimensions = engine.run(["how wide?"]).shape[1]  # Any text shows the vectors' length.
        backlog.use_model(manifest.fingerprint, dimensions)
        for stage, title in _TITLES.items():
            left = backlog.size(stage)
            with progress(title, left) as advance:
                while left and backlog.model() == manifest.fingerprint:
                    with job_lock(workspace.home, "embed"):
                        _embed_batch(backlog, manifest, engine)
                    before, left = left, backlog.size(stage)
                    advance(max(0, before - left))
            index.keep_blocks_ready()


def _embedder(workspace: Workspace, backlog: Backlog) -> Manifest:
    if not workspace.config.semantic.model:
        with workspace.snapshot() as snapshot:
            count = len(snapshot.messages) - 1
        _choose_by_language(backlog, count)
    with workspace.snapshot() as snapshot:
        return snapshot.embedder


def _choose_by_language(backlog: Backlog, count: int) -> None:
    """Choose the model when there is mail, and again each time that the mail has doubled."""
    chosen, count_before = backlog.choice()
    if count == count_before or (count_before >= _LITTLE_MAIL and count < 2 * count_before):
        return
    if sample := backlog.sample_bodies(_LANGUAGE_SAMPLE):
        share = sum(is_foreign(body.without_boilerplate().text) for body in sample) / len(sample)
        least = _SHARE_TO_STAY_MULTILINGUAL if chosen == MULTILINGUAL else _SHARE_TO_GO_MULTILINGUAL
        model = MULTILINGUAL if share >= least else ENGLISH
        backlog.choose(model, f"{share:.0%} of the mail is not English", count)


def _embed_batch(backlog: Backlog, manifest: Manifest, engine: Engine) -> None:
    if not (batch := backlog.waiting(_BATCH[FIRST])):
        return
    stage = batch[0].stage
    texts: dict[int, str] = {}
    keys: dict[int, list[int]] = {}
    for mail in batch[: _BATCH[stage]]:
        own = [with_subject(mail.subject, passage) for passage in passages(mail.body)]
        if stage == FIRST:
            own = own[:1]
        by_key = {key_of(text): text for text in own if text}
        texts |= by_key
        keys[mail.message] = list(by_key)
    new = list(texts.keys() - backlog.passage_ids(texts))
    found: Iterable[NDArray[np.int8]] = (
        quantise(engine.run([manifest.passage_prefix + texts[key] for key in new])) if new else []
    )
    backlog.save(manifest.fingerprint, stage, keys, dict(zip(new, found, strict=True)))
