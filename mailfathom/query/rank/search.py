"""One search, from the request to the matches. Each stage takes values and returns one."""

from dataclasses import dataclass

from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engines import Engines
from mailfathom.query.filter.selection import Selection, select
from mailfathom.query.located import MailLoader
from mailfathom.query.rank.arrangement import arrange
from mailfathom.query.rank.fusion import fuse
from mailfathom.query.rank.match_quality import MatchQuality, advice, judge, judge_newest
from mailfathom.query.rank.matches import Found, present
from mailfathom.query.rank.newest import newest
from mailfathom.query.rank.ordering import order
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.retrieval import retrieve
from mailfathom.query.rank.understanding import understand


@dataclass(frozen=True)
class Outcome:
    selection: Selection
    understood: str
    notices: list[str]
    matches: list[Found]
    quality: MatchQuality
    used_vectors: bool = False


def search(
    snapshot: Snapshot, request: SearchRequest, engines: Engines, ranking: Ranking
) -> Outcome:
    understood = understand(snapshot, request, engines.embedder)
    selection = select(snapshot, request, understood.filter)
    mails = MailLoader(snapshot, selection)
    if not understood.has_words:
        matches = (
            newest(mails, understood, request) if understood.filter or understood.period else []
        )
        quality = judge_newest(matches, understood)
        return Outcome(selection, understood.description, understood.notices, matches, quality)
    retrieved = retrieve(mails, understood, engines.embedder, ranking, request.group_by_thread)
    candidates = fuse(retrieved)
    ordered = order(candidates, retrieved, mails, engines.reranker, ranking)
    quality = judge(ordered, retrieved)
    chosen = arrange(ordered, retrieved, request)
    matches = present(chosen, retrieved, mails)
    notices = [*understood.notices, *retrieved.notices, *advice(quality, retrieved)]
    return Outcome(
        selection, understood.description, notices, matches, quality, retrieved.used_vectors
    )
