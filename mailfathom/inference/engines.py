"""The models that a search has at hand, and what it says about those that it lacks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mailfathom.inference.engine import Engine
from mailfathom.inference.manifest import RERANKER, Manifest, manifest_for
from mailfathom.inference.models import Models
from mailfathom.model.errors import ModelUnavailable

SemanticState = Literal["inactive", "available", "degraded"]


@dataclass(frozen=True)
class Engines:
    state: SemanticState = "inactive"
    embedder: Engine | None = None
    reranker: Engine | None = None
    notices: tuple[str, ...] = ()


def load_engines(models: Models, embedder: Manifest, rerank: bool, folder: Path | None) -> Engines:
    """Load both models side by side. This may wait for a download."""
    if rerank:
        models.start(manifest_for(RERANKER), folder)
    try:
        engine = models.engine(embedder, folder)
    except ModelUnavailable as error:
        return Engines("degraded", notices=(f"This search is by words only. {error}",))
    try:
        reranker = models.engine(manifest_for(RERANKER), folder) if rerank else None
    except ModelUnavailable as error:
        return Engines("available", engine, notices=(f"The matches were not reranked. {error}",))
    return Engines("available", engine, reranker)
