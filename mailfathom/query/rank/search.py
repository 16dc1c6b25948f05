"""One search, from the request to the matches. Each stage takes values and returns one."""

from dataclasses import dataclass, field

from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engines import Engines
from mailfathom.query.filter.selection import Selection, select
from mailfathom.query.located import MailLoader
from mailfathom.query.rank.arrangement import arrange
from mailfathom.query.rank.fusion import fuse
from mailfathom.query.rank.match_quality import MatchQuality, judge
from mailfathom.query.rank.matches import Found, present
from mailfathom.query.rank.ordering import order
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.retrieval import retrieve
from mailfathom.query.rank.understanding import understand


@dataclass(frozen=True)
class Outcome:
    selection: Selection
    notices: list[str]
    matches: list[Found] = field(default_factory=list)
    quality: MatchQuality = "none"
    used_vectors: bool = False


def search(
    snapshot: Snapshot, request: SearchRequest, engines: Engines, ranking: Ranking
) -> Outcome:
    understood = understand(snapshot, request, engines)
    selection = select(snapshot, request)
    if not understood.query.terms:
        return Outcome(selection, understood.notices)
    mails = MailLoader(snapshot, selection)
    retrieved = retrieve(mails, understood.query, engines, ranking, request.group_by_thread)
    candidates = fuse(retrieved)
    ordered = order(candidates, retrieved, mails, engines.reranker)
    quality = judge(ordered, retrieved, understood)
    chosen = arrange(ordered, retrieved, request)
    matches = present(chosen, retrieved, mails)
    notices = [*understood.notices, *retrieved.notices]
    return Outcome(selection, notices, matches, quality, retrieved.used_vectors)
