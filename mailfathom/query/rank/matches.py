"""The last stage of a search, which gives each match its snippets, missing words and copies."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.mail.passages import passages_of
from mailfathom.model.arrays import Integers, Mask, is_in_sorted, positions_of
from mailfathom.model.message import Body
from mailfathom.model.snippet import Snippet
from mailfathom.model.stored import StoredMail
from mailfathom.query.located import LocatedMail, MailLoader
from mailfathom.query.parsing import QueryTerm
from mailfathom.query.rank.fusion import Candidate, rows_of
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.snippets import Highlighter

_MOST_SNIPPETS = 3
_WITH_ALL_SNIPPETS = 5  # The matches after so many have one snippet each.
_FEW_WORDS = 0.3  # This is a share of a wording's information.
_WEIGHT_OF_GUESSED_WORDS = 0.6
_SOFTNESS = 5  # A score is reported as a root of its odds, so that three decimals tell them apart.


class Found(NamedTuple):
    located: LocatedMail
    score: float  # The best has 1.
    snippets: list[Snippet]
    missing_words: list[str]
    copies: int  # It stands for so many messages.


def present(chosen: list[Candidate], retrieved: Retrieved, mails: MailLoader) -> list[Found]:
    rows = rows_of(chosen)
    located = mails.load(rows.tolist())
    scores = np.array([candidate.score for candidate in chosen])
    columns = (
        located,
        np.exp((scores - scores.max(initial=-np.inf)) / _SOFTNESS).tolist(),
        _snippets([found.mail for found in located], retrieved),
        retrieved.postings[0].missing_words(rows),
        count_copies(retrieved.snapshot, rows, retrieved.allowed),
    )
    return list(map(Found, *columns))


def count_copies(snapshot: Snapshot, rows: Integers, allowed: Mask) -> list[int]:
    """Return for each row how many of the allowed messages it stands for."""
    copy_key = snapshot.messages.copy_key
    alike = positions_of(copy_key[rows], copy_key)
    counts = Counter(copy_key[alike[allowed[alike]]].tolist())
    return [counts[key] for key in copy_key[rows].tolist()]


def _snippets(mails: list[StoredMail], retrieved: Retrieved) -> list[list[Snippet]]:
    """Show where the words of any wording stand or, for a match by meaning, its nearest passage."""
    rows = np.array([mail.row for mail in mails], np.int64)
    highlighter, meanings = _highlighter(retrieved), retrieved.meanings
    words = retrieved.snapshot.words
    holds = [is_in_sorted(rows, words.holding(one)).tolist() for one in highlighter.phrases]
    coverage = np.max([postings.coverage(rows) for postings in retrieved.postings], axis=0)
    found, in_need_of_passage = {}, []
    for number, mail in enumerate(mails):
        most = _MOST_SNIPPETS if number < _WITH_ALL_SNIPPETS else 1
        of_mail = highlighter.limited_to([of_phrase[number] for of_phrase in holds])
        snippets = of_mail.snippets_of_body(mail.body, most, f"{mail.subject} {mail.sender}")
        found[mail.row] = snippets
        # A hit in the sender's own words says more than any passage, but a stray quoted one less.
        was_found_by_meaning = meanings and coverage[number] < _FEW_WORDS
        if not snippets or (was_found_by_meaning and snippets[0].is_quoted):
            in_need_of_passage.append(mail)
    needy_rows = [mail.row for mail in in_need_of_passage]
    positions = meanings.best_passages(needy_rows) if meanings and needy_rows else {}
    for mail in in_need_of_passage:
        found[mail.row] = _passage(mail.body, positions.get(mail.row, 0), highlighter)
    return list(found.values())


def _highlighter(retrieved: Retrieved) -> Highlighter:
    """A word that several wordings have is marked once, and the query's own words weigh most."""
    terms: list[QueryTerm] = []
    weights: list[float] = []
    for postings in retrieved.postings:
        known = {phrase for term in terms for phrase in term.spellings}
        for number, term in enumerate(postings.terms):
            is_new = known.isdisjoint(term.spellings)
            terms.append(replace(term, spellings=postings.spellings_held(number) if is_new else []))
        is_query = postings is retrieved.postings[0]
        weights += (postings.idf * (1 if is_query else _WEIGHT_OF_GUESSED_WORDS)).tolist()
    return Highlighter(terms, weights)


def opening_of(mail: StoredMail) -> list[Snippet]:
    return _passage(mail.body, 0, Highlighter([]))


def _passage(body: Body, position: int, highlighter: Highlighter) -> list[Snippet]:
    if not (passages := list(islice(passages_of(body), position + 1))):
        return []
    text, own_text = passages[-1]
    shown = (own_text or text).replace(" ( ", " ").removesuffix(" (")  # A link stood there.
    return highlighter.opening(shown, is_quoted=not own_text)
