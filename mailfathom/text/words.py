"""The one definition of a word: for the index, for queries, and for finding words in a text.

Words are compared without case and accents. In a script that is written without spaces each
character is a word, so that a run of any length can be found as a phrase.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

Phrase = tuple[str, ...]  # These are folded words in a row. Most often there is only one.
WILDCARD = "*"  # At the end of a phrase's last word, it stands for any further letters.
PLAIN_QUOTES = dict.fromkeys(map(ord, "“”„«»"), '"')  # Keyboards and editors put these in.

# Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul, whose words carry their particles.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
)
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
# After folding, these characters make up words. FTS5's `ascii` tokenizer has the same rule.
_FOLDED_LETTERS = r"a-z0-9\x80-\U0010ffff"
_TOKEN = re.compile(f"[{_FOLDED_LETTERS}]+")
# Accents, Hebrew and Arabic vowel points, joiners and variation selectors.
MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u200c\u200d\ufe00-\ufe0f"
)
# This finds the same words in a text that has not been folded.
_WRITTEN_WORD = re.compile(rf"[{UNSPACED}]|(?:(?![{UNSPACED}])(?:[^\W_]|[{MARKS}\u0900-\u0dff]))+")
_IGNORED = re.compile(f"[{MARKS}]")
# Letters that Unicode does not decompose, spelt as on a keyboard without them.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Persian and Urdu keyboards have their own yeh, kaf and heh, and Arabic has letters that writers
# use for each other.
_ARABIC = str.maketrans("یىېکڪہھەةٱ", "يييككهههها")
# Where a keyboard lacks these letters, German and the Nordic languages write two in their place.
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_UMLAUT = re.compile("[äöüøåÄÖÜØÅ]")
_WORD_WITH_UMLAUT = re.compile(r"\b(?=[^\W_]*?[äöüøå])[^\W_]++")


class _Folded(dict[int, str]):
    """A translation table that fills itself."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if _IS_UNSPACED.match(character):
            folded = f" {character} "
        elif character.isdecimal():  # Many scripts have digits of their own.
            folded = str(int(character))
        else:
            letters = _IGNORED.sub("", unicodedata.normalize("NFD", character.casefold()))
            folded = "".join(
                letter if unicodedata.category(letter)[0] in "LNM" else " "
                for letter in letters.translate(_PLAIN).translate(_ARABIC)
            )
        self[code] = folded
        return folded


_FOLDED = _Folded()


def fold(text: str) -> str:
    """Return text for FTS5's `ascii` tokenizer, which sees to ASCII's own case and punctuation."""
    if text.isascii():
        return text
    return _BEYOND_ASCII.sub(_fold_run, text.replace("™", " "))


def _fold_run(run: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", run[0]).translate(_FOLDED)


def tokens(text: str) -> list[str]:
    """Return the words of `text` as the index sees them, before stemming."""
    return _TOKEN.findall(fold(text).lower())


def spelt_out(text: str) -> str:
    """Return "mueller" for "Müller". Text without such letters is returned as it is."""
    composed = unicodedata.normalize("NFC", text)
    return composed.lower().translate(_SPELT_OUT) if _UMLAUT.search(composed) else composed


def spellings(text: str) -> list[tuple[str, ...]]:
    """Return the tokens of `text` and, if it has umlauts, the tokens with those spelt out."""
    return list(dict.fromkeys(tuple(tokens(form)) for form in (text, spelt_out(text))))


def indexed_text(text: str) -> str:
    """Return folded text, and after it each word that has an umlaut once more, spelt out.

    So both "Muller" and "Mueller" find "Müller", while "poet" does not find "pot".
    """
    if text.isascii() or not _UMLAUT.search(text):
        return fold(text)
    words = dict.fromkeys(_WORD_WITH_UMLAUT.findall(text.lower()))
    return fold(f"{text} {spelt_out(' '.join(words))}")


def is_unspaced(token: str) -> bool:
    return bool(_IS_UNSPACED.match(token))


def is_mark(character: str) -> bool:
    """Tell whether a character only modifies the letter before it."""
    return bool(_IGNORED.match(character))


def has_marks(text: str) -> bool:
    return bool(_IGNORED.search(text))


def written_words(text: str) -> list[str]:
    """Return the words of a text as they are written, with their case and their accents."""
    return _WRITTEN_WORD.findall(text)


def word_finder(text: str) -> Callable[[int], re.Match[str] | None]:
    """Return a function that finds the next word of `text`, as it is written, from a position."""
    if text.isascii():
        return partial(_TOKEN.search, text.lower())
    return partial(_WRITTEN_WORD.search, text)


def phrase_pattern(phrase: Phrase) -> re.Pattern[str]:
    """Return a pattern that finds these words in a row, in folded text in lower case."""
    first, *rest = phrase
    letter, gap = f"[{_FOLDED_LETTERS}]", f"[^{_FOLDED_LETTERS}]+"
    # Starting with the first word, and not with a test of what is before it, is far faster.
    return re.compile(
        f"{first}(?<!{letter}{first}){''.join(gap + word for word in rest)}(?!{letter})"
    )


class _FirstLetters(dict[int, str]):
    """A translation table that folds each character to exactly one."""

    def __missing__(self, code: int) -> str:
        self[code] = fold(chr(code)).strip().lower()[:1] or chr(code)
        return self[code]


_FIRST_LETTERS = _FirstLetters()


def roughly_folded(text: str) -> str:
    """Fold a text so that every offset holds. A letter that stands for two gives the first."""
    return text.lower() if text.isascii() else text.translate(_FIRST_LETTERS)
