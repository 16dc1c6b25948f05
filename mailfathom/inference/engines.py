"""The models that a search has at hand, and what it says about those that it has not."""

from dataclasses import dataclass
from typing import Literal

from mailfathom.inference.engine import Engine
from mailfathom.inference.manifest import RERANKER, manifest_for
from mailfathom.model.errors import ModelUnavailable
from mailfathom.workspace import Library


@dataclass(frozen=True)
class Engines:
    state: Literal["inactive", "available", "degraded"]
    embedder: Engine | None = None
    reranker: Engine | None = None
    notices: tuple[str, ...] = ()


def load_engines(library: Library) -> Engines:
    """Call it outside a view: it may wait for a download."""
    if not library.is_semantic:
        return Engines("inactive")
    settings = library.config.semantic
    with library.view() as view:
        manifest = view.embedder
    if settings.rerank:
        library.models.start(manifest_for(RERANKER), settings.models_folder)
    try:
        embedder = library.engine(manifest)
    except ModelUnavailable as error:
        return Engines("degraded", notices=(f"This search is by words only. {error}",))
    try:
        return Engines(
            "available",
            embedder,
            library.engine(manifest_for(RERANKER)) if settings.rerank else None,
        )
    except ModelUnavailable as error:
        return Engines("available", embedder, notices=(f"The matches were not reranked. {error}",))
