"""The index holds stems, to which "university" is "universe". A quoted phrase is checked here."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import Part
from mailfathom.model import links
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.message import Field
from mailfathom.text.words import Phrase, fold, phrase_pattern, spellings, spelt_out

_SPELT_OUT_UMLAUT = re.compile(r"(?<=[aou])e|(?<=a)a")
_MOST_FORMS = 8


class ExactPhrases:
    """Phrases of which a text must hold one word for word, in any case and with any accents."""

    def __init__(self, texts: Sequence[str]) -> None:
        phrases = [phrase for text in texts for phrase in spellings(text)]
        self._patterns = list(map(phrase_pattern, phrases))
        # The index is asked for these. Whatever holds one of the phrases holds one of them.
        self.in_index = list(dict.fromkeys(form for p in phrases for form in _indexed_forms(p)))
        # Only Latin words are stemmed, so for other phrases the index is exact.
        self.needs_check = any(re.search("[a-z]", word) for phrase in phrases for word in phrase)

    def are_in(self, text: str) -> bool:
        text = links.without_markers(text)
        forms = (fold(form).lower() for form in dict.fromkeys((text, spelt_out(text))))
        return any(pattern.search(form) for form in forms for pattern in self._patterns)


def _indexed_forms(phrase: Phrase) -> Iterator[Phrase]:
    """The index has "Herr Müller" as "herr muller", and "mueller" only as a word by itself."""
    if len(phrase) == 1:
        return iter([phrase])
    choices = [dict.fromkeys((word, _SPELT_OUT_UMLAUT.sub("", word))) for word in phrase]
    return islice(product(*choices), _MOST_FORMS)


def holds_verbatim(
    snapshot: Snapshot, rows: Integers, phrases: ExactPhrases, part: Part = Part.ANYWHERE
) -> Mask:
    """Tell for each row whether that part of the mail has one of the phrases."""
    if not phrases.needs_check:
        return np.ones(len(rows), bool)
    found = {row for row, text in _texts(snapshot, rows, phrases, part) if phrases.are_in(text)}
    return np.isin(rows, list(found))


def _texts(
    snapshot: Snapshot, rows: Integers, phrases: ExactPhrases, part: Part
) -> Iterator[tuple[int, str]]:
    messages = snapshot.messages
    if part in (Part.ANYWHERE, Part.SUBJECT):
        yield from messages.subjects(rows).items()
    if part in (Part.ANYWHERE, Part.BODY):
        yield from ((row, body.text) for row, body in messages.bodies(rows))
    if part in (Part.ANYWHERE, Part.FILE_NAMES):
        yield from snapshot.attachments.names_in(rows)
    if part == Part.ANYWHERE:
        # People are slow to load, so they are read only where the index has the stems among them.
        holders = [snapshot.words.holding(phrase, Part.PEOPLE) for phrase in phrases.in_index]
        for mail in messages.load_each(np.intersect1d(rows, np.concatenate(holders)).tolist()):
            yield mail.row, str(mail.sender)
            recipients = messages.recipients_of(mail.row)
            yield from ((mail.row, str(p)) for field, p in recipients if field <= Field.BCC)
