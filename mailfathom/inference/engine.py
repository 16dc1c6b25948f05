"""What an engine does, and which one runs a model."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mailfathom.inference.manifest import Manifest
from mailfathom.model.errors import ModelUnavailable

Text = str | tuple[str, str]  # a pair is a query and a text, for a cross-encoder


class Engine(Protocol):
    def run(self, texts: Sequence[Text]) -> NDArray[np.float32]:
        """One row for each text: its vector, or the score of a pair."""

    def count_tokens(self, text: str) -> int:
        """A word that the model knows is one token; gibberish falls into many."""


def load_engine(manifest: Manifest, models_folder: Path | None = None) -> Engine:
    """The engines are imported here, so that lexical search never pays for them."""
    try:
        if manifest.revision and not find_spec("onnxruntime"):
            raise ModelUnavailable(
                "ONNX Runtime is not installed. On an Intel Mac it exists only up to Python 3.13."
            )
        if manifest.revision:
            from mailfathom.inference.onnx_engine import OnnxEngine

            return OnnxEngine(manifest, models_folder)
        from mailfathom.inference.torch_engine import SentenceTransformersEngine

        return SentenceTransformersEngine(manifest)
    except ModelUnavailable:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise ModelUnavailable(f"The model {manifest.name} cannot be loaded: {reason}") from error


def quantise(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Each vector fills the range of int8. Cosine does not mind the scale."""
    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), np.int8)
