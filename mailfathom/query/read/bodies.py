"""Shortens a body for reading, by leaving out signatures, boilerplate and needless quotes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mailfathom.model.message import Body, Voice

_CONTEXT = 300  # So many characters stay of a quotation that an inline reply answers.
_SHINGLE = 4  # Texts are compared in runs of so many words.
_MOST_COMPARED = 200_000  # Only so many characters of a mail are remembered.
_QUOTE_AND_ANSWER = (Voice.QUOTED, Voice.OWN)
_SIGNATURE_LINES, _LONGEST_SIGNATURE_LINE = range(3, 11), 100
_LINE = re.compile(r"^.*\S.*$", re.M)
_WORD = re.compile(r"[^\W\d_]+|\d+")
# A short reply with one of these has its answers typed into the quotation.
_POINTS_BELOW = re.compile(r"\b(below|in-?line|in (red|blue)|unten|ci-dessous|abajo)\b", re.I)
_PARAGRAPH_BREAK = re.compile(r"(?<=\n)[> ]*\n")
_FRAMING = re.compile(  # This matches what a mail program writes around a quotation.
    r"^[> \t]*+(?:\*?(?i:from|to|cc|bcc|sent|date|subject|reply-to|importance|von|an|betreff"
    r"|gesendet|datum|de|à|objet|envoyé|para|asunto|enviado(?: el)?|fecha|da|a|oggetto|inviato"
    r"|van|aan|onderwerp|verzonden|od|do|temat|от|кому|тема|отправлено|发件人|收件人|抄送|主题|发送时间)"
    r"\*? ?[:：].{0,300}|(?=.{0,200}\d).{0,400}:|[-_]{3}.*)$"
    r"|\[link [^\]]{0,100}+\]|\(http[^\s)]{0,100}+\)",
    re.M,
)


class Reading(NamedTuple):
    text: str
    quoted_omitted: int = 0  # These two count characters.
    signature_omitted: int = 0


def alone(body: Body) -> Reading:
    """Return the sender's own words, with only as much quoted text as an inline reply needs."""
    whole = body
    body = whole.without_boilerplate()
    boilerplate = len(whole.text) - len(body.text)
    stretches = list(body.stretches())
    last_own = max(
        (i for i, (voice, _) in enumerate(stretches) if voice == Voice.OWN), default=None
    )
    own = body.spoken_by(Voice.OWN)
    if last_own is None or (len(own) < _CONTEXT and _POINTS_BELOW.search(own)):
        return Reading(body.text.strip("\n"), signature_omitted=boilerplate)
    kept = []
    for i, (voice, text) in enumerate(stretches):
        shown = text if voice == Voice.OWN else ""
        if voice == Voice.QUOTED and i < last_own:
            shown = _context(text)
        kept.append((voice, text, shown))
    return _reading(kept, boilerplate)


class ThreadReader:
    """Reads a thread in order. A quotation stays only if no earlier mail has shown its text."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, ...]] = set()
        self._words: set[str] = set()
        self._endings: dict[str, set[tuple[str, ...]]] = defaultdict(set)

    def read(self, body: Body, sender: str) -> Reading:
        whole = body
        body = whole.without_boilerplate()
        stretches = self._with_repeated_signature(body, sender)
        voices = [voice for voice, _ in stretches]
        answered = [i for i, pair in enumerate(pairwise(voices)) if pair == _QUOTE_AND_ANSWER]
        kept = []
        for i, (voice, text) in enumerate(stretches):
            shown = ""
            if voice == Voice.OWN:
                shown = text
            elif voice == Voice.QUOTED:
                shown = self._unseen(text)
                # One answer below one quotation is to the mail before, and needs no reminder.
                is_inline_reply = len(answered) > 1 or Voice.QUOTED in voices[i + 1 :]
                if not shown and i in answered and is_inline_reply:
                    shown = _context(text, _CONTEXT // 5)
            kept.append((voice, text, shown))
        self.note(body, sender)
        return _reading(kept, len(whole.text) - len(body.text))

    def note(self, body: Body, sender: str) -> None:
        """Remember a mail's text, so that later quotations of it are left out."""
        words = _words(body.text[:_MOST_COMPARED])
        self._seen.update(_shingles(words))
        self._words.update(words)
        self._endings[sender].update(ending for ending, _ in _endings(body.spoken_by(Voice.OWN)))

    def _with_repeated_signature(self, body: Body, sender: str) -> list[tuple[Voice, str]]:
        """Return the stretches. Lines that end an earlier mail of this sender are a signature."""
        stretches = list(body.stretches())
        own = [i for i, (voice, _) in enumerate(stretches) if voice == Voice.OWN]
        for i in own[-1:]:
            text = stretches[i][1]
            starts = [start for ending, start in _endings(text) if ending in self._endings[sender]]
            above = text[: min(starts, default=0)].strip()
            if above and not above.endswith(":"):
                cut = min(starts)
                stretches[i : i + 1] = [(Voice.OWN, text[:cut]), (Voice.SIGNATURE, text[cut:])]
        return stretches

    def _unseen(self, quotation: str) -> str:
        """Return a quotation's new paragraphs: replies typed into it, or mail that we lack."""
        paragraphs = _PARAGRAPH_BREAK.split(quotation)
        novelty = [self._is_new(paragraph) for paragraph in paragraphs]
        if True not in novelty:
            return ""
        return "\n".join(
            p for p, is_new in zip(paragraphs, novelty, strict=True) if is_new is not False
        )

    def _is_new(self, paragraph: str) -> bool | None:
        """Tell whether a paragraph is unseen, or return None if it has no words but framing."""
        words = _words(paragraph)
        if len(words) < _SHINGLE:
            return not self._words.issuperset(words) if words else None
        shingles = list(_shingles(words))
        unseen = sum(shingle not in self._seen for shingle in shingles)
        return unseen > min(len(shingles) // 2, 3 * _SHINGLE)


def _endings(text: str) -> Iterator[tuple[tuple[str, ...], int]]:
    """Yield each run of short lines at the end that could be a signature, and where it starts."""
    ending: tuple[str, ...] = ()
    last_lines = list(_LINE.finditer(text, max(0, len(text) - 1000)))[-_SIGNATURE_LINES[-1] :]
    for line in reversed(last_lines):
        if len(line[0]) > _LONGEST_SIGNATURE_LINE:
            return
        ending = (line[0].strip(), *ending)
        if len(ending) in _SIGNATURE_LINES:
            yield ending, line.start()


def _words(text: str) -> list[str]:
    return _WORD.findall(_FRAMING.sub("", text).lower())


def _shingles(words: list[str]) -> Iterator[tuple[str, ...]]:
    """Return every run of `_SHINGLE` consecutive words."""
    return zip(*(words[start:] for start in range(_SHINGLE)), strict=False)


def _context(quotation: str, length: int = _CONTEXT) -> str:
    """Return the end of a quotation, which is the part that the next line answers."""
    if len(quotation) <= length * 1.2:
        return quotation
    return "> […] " + quotation[-length:].partition(" ")[2]


def _reading(stretches: list[tuple[Voice, str, str]], boilerplate: int) -> Reading:
    """Join what is shown and count what is not, given each stretch's voice, text and shown part."""
    omitted = dict.fromkeys(Voice, 0) | {Voice.SIGNATURE: boilerplate}
    pieces = []
    for voice, text, shown in stretches:
        omitted[voice] += max(0, len(text) - len(shown))
        pieces.append(shown)
    return Reading("".join(pieces).strip("\n"), omitted[Voice.QUOTED], omitted[Voice.SIGNATURE])
