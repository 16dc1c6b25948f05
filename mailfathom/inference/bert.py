"""Writes a BERT model's weights as an int8 ONNX graph, without torch.

The graph reads one text at a time. So it needs no padding and no mask, and a text's vector
does not depend on what else was in a batch.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_FUSED = "com.microsoft"
# Weights use seven bits, because eight overflow the sums on processors with AVX2 but not VNNI.
_LARGEST_WEIGHT = 63


def build_graph(weights: Path, config: Path, pooling: str) -> bytes:
    return _Bert(load_file(weights), json.loads(config.read_bytes())).model(pooling)


class _Bert:
    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._weights = {name.removeprefix("bert."): value for name, value in weights.items()}
        self._config = config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self, pooling: str) -> bytes:
        states = self._embeddings()
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            # A score is read off the first token, so the last layer can skip the others.
            first_only = pooling == "score" and number == layers - 1
            states = self._layer(f"encoder.layer.{number}", states, first_only)
        if pooling == "score":
            pooled = self._op("Tanh", self._dense("pooler.dense", states))
            result = self._dense("classifier", pooled)
        else:
            result = self._op("ReduceMean", states, axes=[1])
        graph = helper.make_graph(
            self._nodes,
            "bert",
            [
                helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
                for name in ("ids", "types", "positions")
            ],
            [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )

    def _embeddings(self) -> str:
        table, scales = _quantise(self._weights["embeddings.word_embeddings.weight"], 127)
        words = self._op("Cast", self._op("Gather", table, "ids"), to=TensorProto.FLOAT)
        words = self._op("Mul", words, self._op("Gather", scales[:, None], "ids"))
        types = self._op(
            "Gather", self._weights["embeddings.token_type_embeddings.weight"], "types"
        )
        positions = self._op(
            "Gather", self._weights["embeddings.position_embeddings.weight"], "positions"
        )
        return self._add_and_norm("embeddings.LayerNorm", words, self._op("Add", types, positions))

    def _layer(self, name: str, states: str, first_only: bool) -> str:
        queries = self._op("Gather", states, np.array([0]), axis=1) if first_only else states
        attended = self._attention(f"{name}.attention.self", queries, states)
        attended = self._dense(f"{name}.attention.output.dense", attended)
        states = self._add_and_norm(f"{name}.attention.output.LayerNorm", attended, queries)
        inner = self._op("Gelu", self._dense(f"{name}.intermediate.dense", states), domain=_FUSED)
        outer = self._dense_by_token(f"{name}.output.dense", inner)
        return self._add_and_norm(f"{name}.output.LayerNorm", outer, states)

    def _attention(self, name: str, queries: str, states: str) -> str:
        heads, width = self._config["num_attention_heads"], self._config["hidden_size"]

        def by_head(projection: str, source: str, order: list[int], scale: float = 1) -> str:
            projected = self._dense(f"{name}.{projection}", source, scale)
            split = self._op("Reshape", projected, np.array([-1, heads, width // heads]))
            return self._op("Transpose", split, perm=order)

        query = by_head("query", queries, [1, 0, 2], scale=(width // heads) ** -0.5)
        scores = self._op("MatMul", query, by_head("key", states, [1, 2, 0]))
        mixed = self._op("MatMul", self._op("Softmax", scores), by_head("value", states, [1, 0, 2]))
        return self._op(
            "Reshape", self._op("Transpose", mixed, perm=[1, 0, 2]), np.array([1, -1, width])
        )

    def _dense(self, name: str, states: str, scale: float = 1) -> str:
        weight, scales = _quantise(self._weights[f"{name}.weight"] * scale, _LARGEST_WEIGHT)
        bias = self._weights[f"{name}.bias"] * scale
        return self._op("DynamicQuantizeMatMul", states, weight.T, scales, "", bias, domain=_FUSED)

    def _dense_by_token(self, name: str, states: str) -> str:
        """Add a dense layer that scales each token by its own peak before quantising.

        A few tokens have huge activations here. With one shared scale, the others would lose
        precision.
        """
        weight, scales = _quantise(self._weights[f"{name}.weight"], _LARGEST_WEIGHT)
        # GELU never goes below -0.17, so adding 0.2 makes every peak positive.
        peaks = self._op(
            "Add", self._op("ReduceMax", states, axes=[-1]), np.array([0.2], np.float32)
        )
        scaled = self._op("Div", states, peaks)
        product = self._op("DynamicQuantizeMatMul", scaled, weight.T, scales, domain=_FUSED)
        return self._op("Add", self._op("Mul", product, peaks), self._weights[f"{name}.bias"])

    def _add_and_norm(self, name: str, states: str, skip: str) -> str:
        gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        epsilon = self._config["layer_norm_eps"]
        return self._op(
            "LayerNormalization", self._op("Add", states, skip), gain, bias, epsilon=epsilon
        )

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node to the graph, and return its output's name. Array inputs become constants."""
        names = []
        for value in inputs:
            if isinstance(value, str):
                names.append(value)
            else:
                constant = numpy_helper.from_array(value, f"c{len(self._constants)}")
                self._constants.append(constant)
                names.append(constant.name)
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output


def _quantise(matrix: NDArray[Any], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return the matrix as 8-bit integers, and for each row the scale that restores it."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-8) / largest
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)
