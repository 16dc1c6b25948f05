"""What MailFathom knows about a model, read from models/NAME.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Literal

from mailfathom.system.shipped import shipped

MANIFESTS = shipped("models")

ENGLISH = "all-MiniLM-L6-v2"
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "ms-marco-MiniLM-L6-v2"


@dataclass(frozen=True)
class Manifest:
    name: str
    repository: str
    revision: str = ""  # only a model that we ship a manifest for has one
    weights_sha256: str = ""
    pooling: Literal["mean", "score"] = "mean"
    max_tokens: int = 128
    query_prefix: str = ""
    passage_prefix: str = ""
    multilingual: bool = False
    related: float = 0.25
    close: float = 0.6

    @property
    def fingerprint(self) -> str:
        """Vectors can be compared only if this is the same."""
        return f"{self.repository}@{self.revision}/{self.max_tokens}/{self.passage_prefix}"


@cache
def manifest_for(model: str) -> Manifest:
    """The manifest of that name, or defaults for a hub name or a folder."""
    for path in MANIFESTS.glob("*.toml"):
        if path.stem.casefold() == model.casefold():
            return Manifest(path.stem, **tomllib.loads(path.read_text("utf-8")))
    # Whoever names another model has chosen one that reads their mail.
    return Manifest(model, repository=model, multilingual=True)
