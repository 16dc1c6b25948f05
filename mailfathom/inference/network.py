"""A small neural network that scores the candidates of a search. It needs only numpy."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from mailfathom.inference.manifest import MANIFESTS
from mailfathom.model.arrays import Floats

Matrix = NDArray[np.float32]
Signals = Mapping[str, Floats | float]

RANKER = MANIFESTS / "ranker.safetensors"


@dataclass(frozen=True)
class Network:
    """It has one hidden layer. A score is the log of the odds against there being no answer."""

    signals: list[str]
    hidden_weights: Matrix
    hidden_bias: Matrix
    output_weights: Matrix
    direct_weights: Matrix  # These lead from the inputs straight to the score.
    output_bias: Matrix

    def scores(self, signals: Signals) -> Floats:
        return self.scores_of_inputs(inputs_from(signals, self.signals))

    def scores_of_inputs(self, inputs: Matrix) -> Floats:
        hidden = np.tanh(inputs @ self.hidden_weights + self.hidden_bias)
        scores = hidden @ self.output_weights + inputs @ self.direct_weights + self.output_bias
        return np.asarray(scores, np.float64)

    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if name != "signals"}
        save_file(arrays, path, metadata={"signals": json.dumps(self.signals)})


@cache
def load_network(path: Path) -> Network:
    with safe_open(path, "numpy") as file:
        names = file.keys()
        arrays = {name: file.get_tensor(name) for name in names}
        return Network(json.loads(file.metadata()["signals"]), **arrays)


def inputs_from(signals: Signals, names: Sequence[str]) -> Matrix:
    """Return a row for each candidate: its signals, and how far each is from the highest."""
    values = np.empty((max(map(np.size, signals.values())), len(names)), np.float32)
    for column, name in enumerate(names):
        values[:, column] = signals[name]
    return np.hstack([values, values - values.max(axis=0)])
