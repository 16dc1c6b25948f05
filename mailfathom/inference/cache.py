"""Keeps the converted models in the user's cache. Only the first use touches the network."""

import hashlib
import logging
import os
import zlib
from pathlib import Path

import platformdirs

from mailfathom.inference.manifest import Manifest
from mailfathom.model.errors import ModelUnavailable
from mailfathom.system.locks import locked

_GRAPH_VERSION = 1  # Raise this whenever bert.py changes the graph, so that caches are rebuilt.
_SOURCE_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def cached_folder(manifest: Manifest) -> Path:
    name = f"{manifest.name}-{manifest.revision[:8]}-{_GRAPH_VERSION}"
    return platformdirs.user_cache_path("mailfathom") / "models" / name


def model_files(manifest: Manifest, models_folder: Path | None) -> tuple[bytes, bytes]:
    """Return a model's ONNX graph and tokenizer, fetching and converting them on first use."""
    folder = cached_folder(manifest)
    if not (folder / "checksum").exists():
        _convert(manifest, _sources(manifest, models_folder), folder)
    try:
        files = (folder / "model.onnx").read_bytes(), (folder / "tokenizer.json").read_bytes()
        if _checksum(*files) == (folder / "checksum").read_bytes():
            return files
    except FileNotFoundError:
        pass
    raise ModelUnavailable(
        f"The model in {folder} is damaged. Delete that folder to have it made again."
    )


def _sources(manifest: Manifest, models_folder: Path | None) -> list[Path]:
    """Return the paths of a model's original files, in `models_folder` or downloaded."""
    if models_folder:
        paths = [models_folder / manifest.name / name for name in _SOURCE_FILES]
        if missing := [str(path) for path in paths if not path.is_file()]:
            raise ModelUnavailable(
                f"{', '.join(missing)} missing. Copy from huggingface.co/{manifest.repository}, "
                f"revision {manifest.revision}."
            )
        return paths
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    repository, revision = manifest.repository, manifest.revision
    try:
        if not hub.try_to_load_from_cache(repository, _SOURCE_FILES[-1], revision=revision):
            # Without network this fails at once, where a download would retry for half a minute.
            hub.get_hf_file_metadata(
                hub.hf_hub_url(repository, _SOURCE_FILES[0], revision=revision), timeout=10
            )
        return [
            Path(hub.hf_hub_download(repository, name, revision=revision)) for name in _SOURCE_FILES
        ]
    except Exception as error:
        raise ModelUnavailable(
            f"The model {manifest.name} cannot be downloaded from huggingface.co "
            f"({type(error).__name__}). Check the network, or set semantic.models_folder."
        ) from error


def _convert(manifest: Manifest, sources: list[Path], folder: Path) -> None:
    from mailfathom.inference.bert import build_graph

    config, tokenizer, weights = sources
    with weights.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != manifest.weights_sha256:
            raise ModelUnavailable(
                f"{weights.resolve()} is damaged. Delete it to have it fetched again."
            )
    graph = build_graph(weights, config, manifest.pooling)
    tokenizer_json = tokenizer.read_bytes()
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "lock"):
        if not (folder / "checksum").exists():
            (folder / "model.onnx").write_bytes(graph)
            (folder / "tokenizer.json").write_bytes(tokenizer_json)
            (folder / "unfinished").write_bytes(_checksum(graph, tokenizer_json))
            # The checksum file marks the model as complete, so it must appear last and in one step.
            (folder / "unfinished").rename(folder / "checksum")


def _checksum(graph: bytes, tokenizer: bytes) -> bytes:
    """Return a checksum of both files, since a damaged graph may load and give wrong vectors."""
    return str(zlib.crc32(tokenizer, zlib.crc32(graph))).encode()
