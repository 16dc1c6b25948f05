"""Python and FTS5 agree on what a word is, in any script."""

import apsw
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.text.words import fold, phrase_pattern, roughly_folded, tokens, word_finder

ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=40)
WRITING = st.text("abZ9 -_.'éÜßøıЖжαΣ日本한ไทยשלום\u0301", max_size=30)


@given(ANY_TEXT)
def test_the_index_splits_folded_text_into_the_same_words(text):
    tokenizer = apsw.Connection("").fts5_tokenizer("ascii")
    found = tokenizer(fold(text).encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None, include_offsets=False)
    assert [word for (word,) in found] == tokens(text)


@given(WRITING)
def test_the_words_that_are_highlighted_are_those_that_are_indexed(text):
    find, written, position = word_finder(text), [], 0
    while word := find(position):
        written += tokens(word[0])
        position = word.end()
    assert written == tokens(text)


@given(WRITING)
def test_a_text_holds_the_phrase_of_its_own_words(text):
    if words := tokens(text):
        assert phrase_pattern(tuple(words)).search(fold(text).lower())


@given(ANY_TEXT)
def test_rough_folding_keeps_every_offset(text):
    assert len(roughly_folded(text)) == len(text)
