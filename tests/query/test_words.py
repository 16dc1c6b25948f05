"""How words are matched: other spellings, exact phrases, and terms that we do not know."""

import pytest

from mailfathom.inference.manifest import ENGLISH, MULTILINGUAL
from mailfathom.mail.parse import parse
from mailfathom.mail.passages import passages
from mailfathom.model.errors import Refused
from tests.support.box import notices
from tests.support.builder import mail


@pytest.mark.parametrize(
    ("query", "subject", "marked"),
    [
        ("Mueller", "Eins", "**Müller**"),
        ("Muller", "Eins", "**Müller**"),
        ('"Herr Mueller"', "Eins", "**Herr Müller**"),
        ("Hauptstrasse", "Eins", "**Hauptstraße**"),
        ("Schröder", "Zwei", "**Schroeder**"),
        ('"Frau Schröder"', "Zwei", "**Frau Schroeder**"),
        ("علي", "Three", "**علی**"),
        ("كتاب", "Three", "**کتاب**"),
        ("محمد", "Four", "**مُحَمَّد**"),
    ],
)
def test_other_spellings_match_and_are_marked(box, query, subject, marked):
    box.index_inputs("folding.mbox")
    assert box.found(query, correctSpelling=False) == box.listed(filter=query) == [subject]
    assert subject not in box.found(f"Herr Frau Three Four -{query}")
    assert marked in box.snippets(query, correctSpelling=False)[0]


def test_spelling_out_reaches_people_and_files_and_spares_english(box):
    box.index(
        mail("One", "A pot of blu tack.", sender="Søren Kühn <s@example.org>"),
        mail("Two", "Room ١٢٣", files=[("a.txt", "Århus".encode())]),
    )
    assert box.listed(filter="from:kuehn") == box.listed(filter="from:soeren") == ["One"]
    assert (box.files_found("Aarhus"), box.found("123")) == (["a.txt"], ["Two"])
    assert box.found("poet blue", correctSpelling=False) == []


@pytest.mark.parametrize("sort", ["relevance", "newest"])
def test_a_quoted_word_is_found_among_any_number_of_its_stem(box, sort):
    box.maildir.deliver("INBOX", mail("Night sky", "We talked about the size of the universe."))
    box.index(
        *(mail(f"University {n}", "university") for n in range(510)),
        mail("Named", sender="University <u@example.org>", files=[("university.txt", b"")]),
    )
    assert box.found('"universe"', sort=sort) == box.listed(filter='"universe"') == ["Night sky"]


def test_a_quoted_phrase_is_word_for_word_in_attachments(box):
    box.index(mail(files=[("a.txt", b"the universe expands"), ("b.txt", b"the university expand")]))
    assert box.files_found("universe") == ["a.txt", "b.txt"]
    assert box.files_found('"universe expands"') == box.files_found('"universe"') == ["a.txt"]


def test_a_correction_is_a_word_of_the_mailbox(box):
    box.index_inputs("spelling.eml")
    assert '"companes" as "companies"' in notices(box.search("companes"))


@pytest.mark.parametrize(
    ("expression", "subjects"),
    [
        ("is:read", ["Keep"]),
        ("is:unread", ["Other"]),
        ("IS:Starred", ["Keep"]),
        ("not is:starred", ["Other"]),
        ("-tag:seen", ["Other"]),
    ],
)
def test_states_are_honoured(box, expression, subjects):
    box.index_inputs("flags.mbox")
    assert box.listed(filter=expression) == subjects


@pytest.mark.parametrize(
    ("expression", "nearest"),
    [
        ("not olderthan:7d", "older_than"),
        ("not is:stared", "is:starred"),
        ("not is:(snoozed)", "is:"),
        ("not msgid:a@b", "id"),
        ("not delivered-to:a@b.org", "deliveredto"),
        ("not größe:5", "'"),
    ],
)
def test_an_unknown_term_is_refused_with_the_nearest(box, expression, nearest):
    box.index_inputs("flags.mbox")
    with pytest.raises(Refused, match=f"not supported; the nearest is '\\w*{nearest}"):
        box.listed(filter=expression)


def test_tagging_what_is_not_starred_spares_what_is(box):
    starred = box.maildir.path(box.maildir.deliver("INBOX", mail("Keep"), flags="FS"))
    box.index(mail("Other"))
    assert box.call("tag_emails", filter="not is:starred", add=["unread"])["changedCount"] == 1
    assert starred.exists() and box.listed(isRemotelySeen=False) == ["Other"]


def test_operators_and_dates_in_the_query_text_are_not_taken_for_words(box):
    box.index_inputs("operators.mbox")
    assert box.found("from:ann invoice") == box.found("has:attachment") == ["Roof"]
    assert box.found("invoice from March 2026") == ["Roof", "Invoice"]


def test_a_name_is_no_language_and_a_choice_on_little_mail_is_made_again(hybrid):
    hybrid.index_inputs("van-der-berg.eml")
    assert hybrid.search("van der Berg invoice")["retrievalMode"] == "hybrid"
    assert hybrid.call("index_status")["model"] == ENGLISH
    hybrid.index_inputs("folding.mbox")
    status = hybrid.call("index_status")
    assert (status["model"], status["semanticCoverage"]) == (MULTILINGUAL, 1)


def test_a_short_reply_does_not_pass_for_the_mail_that_it_names():
    text = b"Subject: Re: pump\n\nAgreed.\n\nAnn wrote:\n> The pump leaks.\n"
    assert passages(parse(b"In-Reply-To: <a@example.org>\n" + text).body)[0] == "Agreed."
    assert "The pump leaks." in passages(parse(text).body)[0]


@pytest.mark.parametrize("part", ["text", "html"])
def test_a_terminals_colours_are_no_part_of_a_word(box, part):
    log = "backup \x1b[31mFAILED\x1b(B\x1b[m on \x1b]8;;http://x\x07\x1b[1;38;5;9mdbhost7\x1b[0m"
    box.index(mail("Cron", **{"text": None, part: log}))
    assert box.text("Cron") == "backup FAILED on dbhost7"
