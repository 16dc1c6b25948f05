"""Which stages take part in ranking. docs/evaluation.md shows what each is worth."""

from dataclasses import dataclass
from pathlib import Path

from mailfathom.inference.network import RANKER


@dataclass(frozen=True)
class Ranking:
    """An evaluation switches stages off to compare them. Searches use the defaults."""

    lexical: bool = True
    semantic: bool = True
    network: Path | None = RANKER  # Without one, the order is the fusion's.
    rerank: bool = True
