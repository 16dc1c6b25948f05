"""Python and FTS5 agree on what a word is, in any script."""

import apsw
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.text.words import WordsOfText, fold, phrase_pattern, tokens

ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=40)
WRITING = st.text("abZ9 -_.'éÜßøıЖжαΣ日本한ไทยשלום\u0301", max_size=30)


@given(ANY_TEXT)
def test_the_index_splits_folded_text_into_the_same_words(text):
    tokenizer = apsw.Connection("").fts5_tokenizer("ascii")
    found = tokenizer(fold(text).encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None, include_offsets=False)
    assert [word for (word,) in found] == tokens(text)


@given(WRITING)
def test_the_words_that_are_highlighted_are_those_that_are_indexed(text):
    find, written, position = WordsOfText(text).next_from, [], 0
    while word := find(position):
        written += tokens(word[0])
        position = word.end()
    assert written == tokens(text)


@given(WRITING)
def test_a_text_holds_the_phrase_of_its_own_words(text):
    if words := tokens(text):
        assert phrase_pattern(tuple(words)).search(fold(text).lower())


@given(ANY_TEXT)
def test_a_word_is_found_at_its_offset_whatever_stands_before_it(text):
    assert len(text) + 1 in WordsOfText(f"{text} Zebra").starting_with("zeb")
