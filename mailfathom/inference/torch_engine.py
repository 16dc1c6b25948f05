"""The engine for any other embedder: sentence-transformers, on CUDA or MPS when present."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mailfathom.inference.engine import Text
from mailfathom.inference.manifest import Manifest
from mailfathom.model.errors import ModelUnavailable

_MODULES = "modules.json"


class SentenceTransformersEngine:
    def __init__(self, manifest: Manifest) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise ModelUnavailable(
                f"The model {manifest.name} is not one of the built-in ones, so it needs "
                "MailFathom installed with its [sentence-transformers] extra."
            ) from None
        name, revision = os.path.expanduser(manifest.repository), manifest.revision or None
        _complete_snapshot(name, revision)
        try:
            self._model = SentenceTransformer(name, revision=revision, local_files_only=True)
        except (OSError, ValueError):
            self._model = SentenceTransformer(name, revision=revision)
        self._model.max_seq_length = min(self._model.max_seq_length, manifest.max_tokens)

    def count_tokens(self, text: str) -> int:
        return len(self._model.tokenizer.tokenize(text))

    def run(self, texts: Sequence[Text]) -> NDArray[np.float32]:
        return np.asarray(self._model.encode(list(texts), show_progress_bar=False), np.float32)


def _complete_snapshot(repository: str, revision: str | None) -> None:
    """Fetch the settings of a model whose weights are in the hub's cache without them.

    The ONNX engine downloads only three files. Offline, sentence-transformers would take those
    for the whole model, and quietly make up a tokenizer and a pooling layer.
    """
    import huggingface_hub as hub

    def is_known(name: str) -> bool:
        return hub.try_to_load_from_cache(repository, name, revision=revision) is not None

    if os.path.exists(repository) or not is_known("config.json") or is_known(_MODULES):
        return
    names = hub.list_repo_files(repository, revision=revision)
    # The list of modules comes last, so that an interrupted download is taken up again.
    for name in sorted(names, key=lambda name: name == _MODULES):
        if name.endswith((".json", ".txt", ".model")):
            hub.hf_hub_download(repository, name, revision=revision)
