"""The index holds stems, to which "university" is "universe". A quoted phrase is checked here."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from mailfathom.index.database import Integers, Mask
from mailfathom.index.words import Phrase
from mailfathom.mail import links
from mailfathom.model.message import Field
from mailfathom.text.words import fold, spellings, spelt_out
from mailfathom.workspace import View

_LETTER = r"[a-z0-9\x80-\U0010ffff]"
_GAP = r"[^a-z0-9\x80-\U0010ffff]+"
_SPELT_OUT_UMLAUT = re.compile(r"(?<=[aou])e|(?<=a)a")
_MOST_FORMS = 8


class ExactPhrases:
    """Phrases of which a text must hold one word for word, in any case and with any accents."""

    def __init__(self, texts: Sequence[str]) -> None:
        phrases = [phrase for text in texts for phrase in spellings(text)]
        # Each starts with its first word, not with a test of what is before it: that is far faster.
        self._patterns = [
            re.compile(
                f"{first}(?<!{_LETTER}{first}){''.join(_GAP + word for word in rest)}(?!{_LETTER})"
            )
            for first, *rest in phrases
        ]
        # To ask the index for: whatever holds one of the phrases holds one of these.
        self.in_index = list(dict.fromkeys(form for p in phrases for form in _indexed_forms(p)))
        # Only Latin words are stemmed, so for other phrases the index is exact.
        self.needs_check = any(re.search("[a-z]", word) for phrase in phrases for word in phrase)

    def are_in(self, text: str) -> bool:
        if "[link " in text:
            text = links.MARKER.sub("", text)
        forms = (fold(form).lower() for form in dict.fromkeys((text, spelt_out(text))))
        return any(pattern.search(form) for form in forms for pattern in self._patterns)


def _indexed_forms(phrase: Phrase) -> Iterator[Phrase]:
    """The index has "Herr Müller" as "herr muller", and "mueller" only as a word by itself."""
    if len(phrase) == 1:
        return iter([phrase])
    choices = [dict.fromkeys((word, _SPELT_OUT_UMLAUT.sub("", word))) for word in phrase]
    return islice(product(*choices), _MOST_FORMS)


def holds_verbatim(view: View, rows: Integers, phrases: ExactPhrases, field: str = "") -> Mask:
    """Tell for each row whether the field has one of the phrases. "" stands for all fields."""
    if not phrases.needs_check:
        return np.ones(len(rows), bool)
    found = {row for row, text in _texts(view, rows, phrases, field) if phrases.are_in(text)}
    return np.isin(rows, list(found))


def _texts(
    view: View, rows: Integers, phrases: ExactPhrases, field: str
) -> Iterator[tuple[int, str]]:
    reader = view.reader
    if field in ("", "subject"):
        yield from reader.subjects(rows).items()
    if field in ("", "body"):
        yield from reader.body_texts(rows)
    if field in ("", "attachment"):
        yield from reader.file_names(rows)
    if not field:
        # People are slow to load, so only where the index has the stems among them.
        holders = [view.words.holding(p, "{sender recipients}") for p in phrases.in_index]
        for mail in reader.each_mail(np.intersect1d(rows, np.concatenate(holders)).tolist()):
            yield mail.row, str(mail.sender)
            recipients = reader.recipients(mail.row)
            yield from ((mail.row, str(p)) for kind, p in recipients if kind <= Field.BCC)
