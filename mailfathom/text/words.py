"""The one definition of a word: for the index, for queries, and for finding words in a text.

Words are compared without case and accents. In a script that is written without spaces each
character is a word, so that a run of any length can be found as a phrase.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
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
# One written letter may stand for two, as in Straße.
_SECOND_OF_TWO_LETTERS = re.compile("(?<=.)ss|(?<=[aou])e|(?<=a)a")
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
    if text.isascii():
        return text.encode().translate(_FIRST_LETTERS_OF_BYTES).decode().split()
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


def written_words(text: str) -> list[str]:
    """Return the words of a text as they are written, with their case and their accents."""
    return _WRITTEN_WORD.findall(text)


def phrase_pattern(phrase: Phrase) -> re.Pattern[str]:
    """Return a pattern that finds these words in a row, in folded text in lower case."""
    first, *rest = phrase
    letter, gap = f"[{_FOLDED_LETTERS}]", f"[^{_FOLDED_LETTERS}]+"
    # Starting with the first word, and not with a test of what is before it, is far faster.
    return re.compile(
        f"{first}(?<!{letter}{first}){''.join(gap + word for word in rest)}(?!{letter})"
    )


class _FirstLetters(dict[int, str]):
    """A translation table that folds each character to exactly one, or to a space."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_of_word = _WRITTEN_WORD.match(character)
        self[code] = (fold(character).strip().lower()[:1] or character) if is_of_word else " "
        return self[code]


_FIRST_LETTERS = _FirstLetters()
# This does the same for the ASCII characters in UTF-8, and is many times faster.
_FIRST_LETTERS_OF_BYTES = bytes(ord(_FIRST_LETTERS[n]) if n < 128 else n for n in range(256))


class WordsOfText:
    """Finds words in a text as it is written."""

    def __init__(self, text: str) -> None:
        self._is_ascii = text.isascii()
        folded = text if self._is_ascii else _BEYOND_ASCII.sub(_first_letters, text)
        # Every offset holds in this. A letter that stands for two has become the first of them.
        self._plain = folded.encode().translate(_FIRST_LETTERS_OF_BYTES).decode()
        self._has_spaces = self._plain.isascii() or not _IS_UNSPACED.search(text)
        self._has_marks = not self._plain.isascii() and bool(_IGNORED.search(text))
        # It returns the next word from a position on.
        self.next_from: Callable[[int], re.Match[str] | None] = (
            partial(_TOKEN.search, self._plain)
            if self._is_ascii
            else partial(_WRITTEN_WORD.search, text)
        )

    def starting_with(self, letters: str) -> Iterator[int]:
        """Yield the offset of each word that may start with these folded letters."""
        if not self._is_ascii:
            letters = _SECOND_OF_TWO_LETTERS.split(letters)[0]
        if self._has_marks and not letters.isascii():  # Vowel marks may part its letters.
            letters = letters[0]
        plain, start = f" {self._plain}", -1
        if self._has_spaces:
            while (start := plain.find(f" {letters}", start + 1)) >= 0:
                yield start
            return
        while (start := self._plain.find(letters, start + 1)) >= 0:
            if plain[start] == " " or is_unspaced(plain[start]) or is_unspaced(letters):
                yield start


def _first_letters(run: re.Match[str]) -> str:
    return run[0].translate(_FIRST_LETTERS)
