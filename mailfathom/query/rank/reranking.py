"""Lets a cross-encoder read the few candidates between which the learned order hesitates."""

import numpy as np

from mailfathom.inference.engine import Engine
from mailfathom.mail.passages import gist
from mailfathom.model.stored import StoredMail
from mailfathom.query.located import MailLoader
from mailfathom.query.rank.fusion import Candidate, best_first, rows_of
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.snippets import Highlighter

_LEAD, _WINDOW = 150, 270  # It reads so many characters of a mail's start and of its middle.
_MOST_READ = 10
_LEAST_COVERAGE = 0.5
_CLOSE_RACE, _REACH = 2.0, 4.5  # These are differences between scores of the learned order.
_WEIGHTS = (0.3, 0.8)  # It counts for more, the more of the query's words some mail holds.


def is_worth_reranking(ordered: list[Candidate], retrieved: Retrieved) -> bool:
    """The cross-encoder has been seen to help only in a close race for the query's own words."""
    if len(ordered) < 2 or not (retrieved.meanings and retrieved.is_english):
        return False
    coverage = retrieved.postings[0].coverage(rows_of(ordered)).max()
    return bool(coverage >= _LEAST_COVERAGE) and ordered[0].score - ordered[1].score < _CLOSE_RACE


def reranked(
    ordered: list[Candidate], retrieved: Retrieved, mails: MailLoader, reranker: Engine
) -> list[Candidate]:
    """Share out anew the chances of the first few. Their chance together stays as it is."""
    rivals = [one for one in ordered[:_MOST_READ] if one.score > ordered[0].score - _REACH]
    query = retrieved.understood.query
    highlighter = Highlighter(query.terms, retrieved.postings[0].idf.tolist())
    found = mails.load(rows_of(rivals).tolist())
    logits = reranker.run([(query.text, _text_to_read(one.mail, highlighter)) for one in found])
    before = np.array([one.score for one in rivals])
    coverage = retrieved.postings[0].coverage(rows_of(ordered)).max()
    after = before + np.interp(coverage, (_LEAST_COVERAGE, 0.9), _WEIGHTS) * logits.ravel()
    after += np.logaddexp.reduce(before) - np.logaddexp.reduce(after)
    rivals = [one._replace(score=s) for one, s in zip(rivals, after.tolist(), strict=True)]
    return best_first([*rivals, *ordered[len(rivals) :]])


def _text_to_read(mail: StoredMail, highlighter: Highlighter) -> str:
    """Return the subject, the sender, the first words, and the stretch with most of the query."""
    text = mail.body.without_boilerplate().text
    run = highlighter.densest(highlighter.hits(text), _WINDOW * 3 // 4)
    start = (run[0].start + run[-1].end - _WINDOW) // 2 if run else 0
    if start <= _LEAD * 1.2:
        body = gist(text[: 3 * (_LEAD + _WINDOW)])[: _LEAD + _WINDOW]
    else:
        lead = gist(text[: 3 * _LEAD])[:_LEAD].rpartition(" ")[0]
        body = f"{lead} … {gist(text[start : start + 2 * _WINDOW]).partition(' ')[2][:_WINDOW]}"
    sender = mail.sender.name or mail.sender.address.partition("@")[0].replace(".", " ")
    return f"{mail.subject[:120]} (from {sender[:60]}) {body}"
