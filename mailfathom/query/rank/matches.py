"""The last stage of a search, which gives each match its snippets, missing words and copies."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from mailfathom.mail.passages import passages_of
from mailfathom.model.message import Body
from mailfathom.model.snippet import Snippet
from mailfathom.model.stored import StoredMail
from mailfathom.query.located import LocatedMail, MailLoader
from mailfathom.query.rank.fusion import Candidate, rows_of
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.snippets import Highlighter

_MOST_SNIPPETS = 3
_WITH_ALL_SNIPPETS = 5  # The matches after so many have one snippet each.


class Found(NamedTuple):
    located: LocatedMail
    score: float
    snippets: list[Snippet]
    missing_words: list[str]
    copies: int  # It stands for so many messages.


def present(chosen: list[Candidate], retrieved: Retrieved, mails: MailLoader) -> list[Found]:
    rows, copy_key = rows_of(chosen), retrieved.snapshot.messages.copy_key
    located = mails.load(rows.tolist())
    copies = Counter(
        copy_key[np.isin(copy_key, copy_key[rows]) & retrieved.by_words.allowed].tolist()
    )
    columns = (
        located,
        [candidate.score for candidate in chosen],
        _snippets([found.mail for found in located], retrieved),
        retrieved.by_words.postings.missing_words(rows),
        [copies[key] for key in copy_key[rows].tolist()],
    )
    return list(map(Found, *columns))


def _snippets(mails: list[StoredMail], retrieved: Retrieved) -> list[list[Snippet]]:
    """Show where the query's words stand or, for a match by meaning, its nearest passage."""
    highlighter, by_meaning = retrieved.highlighter, retrieved.by_meaning
    found = {}
    for number, mail in enumerate(mails):
        most = _MOST_SNIPPETS if number < _WITH_ALL_SNIPPETS else 1
        found[mail.row] = highlighter.snippets_of_body(
            mail.body, most, f"{mail.subject} {mail.sender}"
        )

    def needs_passage(row: int) -> bool:
        """A hit in the sender's own words says more than any passage."""
        was_found_by_meaning = by_meaning and not retrieved.by_words.bm25[row]
        return not found[row] or bool(was_found_by_meaning and found[row][0].is_quoted)

    rows = list(filter(needs_passage, found))
    positions = by_meaning.nearness.best_passages(rows) if by_meaning and rows else {}
    for mail in mails:
        if mail.row in rows:
            found[mail.row] = _passage(mail.body, positions.get(mail.row, 0), highlighter)
    return list(found.values())


def _passage(body: Body, position: int, highlighter: Highlighter) -> list[Snippet]:
    if not (passages := list(islice(passages_of(body), position + 1))):
        return []
    text, own_text = passages[-1]
    return highlighter.opening(own_text or text, is_quoted=not own_text)
