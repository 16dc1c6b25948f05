"""The default engine: int8 graphs on ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# ONNX Runtime reports usage to its maker unless this is set when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from mailfathom.inference.cache import model_files
from mailfathom.inference.engine import Text
from mailfathom.inference.manifest import Manifest


class OnnxEngine:
    """Runs one text on each core, which beats spreading one batch over all of them."""

    def __init__(self, manifest: Manifest, models_folder: Path | None = None) -> None:
        graph, tokenizer = model_files(manifest, models_folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It would keep a memory plan for each length of text.
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # The fused step is eight times slower.
        )
        self._tokenizer = Tokenizer.from_buffer(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(manifest.max_tokens)
        self._positions = np.arange(manifest.max_tokens, dtype=np.int64)[None]
        self._threads = ThreadPoolExecutor(os.cpu_count())

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def run(self, texts: Sequence[Text]) -> NDArray[np.float32]:
        each = map if len(texts) == 1 else self._threads.map
        return np.stack(list(each(self._run_one, texts)))

    def _run_one(self, text: Text) -> NDArray[np.float32]:
        if isinstance(text, str):
            tokens = self._tokenizer.encode(text)
        else:
            query, passage = text
            tokens = self._tokenizer.encode(query, passage)
        inputs = {
            "ids": np.array([tokens.ids], np.int64),
            "types": np.array([tokens.type_ids], np.int64),
            "positions": self._positions[:, : len(tokens)],
        }
        result: NDArray[np.float32] = self._session.run(None, inputs)[0].ravel()
        return result
