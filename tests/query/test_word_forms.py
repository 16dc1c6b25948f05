"""Starts of words, parts of compounds, and stems in the mail's own language."""

import pytest

from tests.support.box import notices
from tests.support.builder import mail

INFLECTED = [
    ("Die Häuser sind verkauft, und wir haben die Verträge.", "Haus", "Häuser"),
    ("Anbei die Rechnung für den März.", "Rechnungen", "Rechnung"),
    ("Les dépenses ont été approuvées par la direction.", "approuver", "approuvées"),
    ("Nous avons réservé les chevaux pour vous.", "cheval", "chevaux"),
    ("Hola, ya pagamos las facturas de la luz.", "pagar", "pagamos"),
    ("Мы подписали договоры вчера.", "договором", "договоры"),
    ("Hej, jag har betalat fakturorna och hyran.", "faktura", "fakturorna"),
    ("Grazie, le prenotazioni sono confermate.", "prenotazione", "prenotazioni"),
]


def test_each_mail_of_a_mixed_mailbox_is_stemmed_in_its_own_language(box):
    box.index(
        *(mail(f"N{n}", text) for n, (text, _, _) in enumerate(INFLECTED)),
        mail("English", "The rider is on the cover of the magazines."),
    )
    for number, (_, typed, written) in enumerate(INFLECTED):
        result = box.search(typed, correctSpelling=False)
        (match,) = result["matches"]
        assert match["summary"]["subject"] == f"N{number}" and "missingWords" not in match
        assert f"**{written}**" in match["snippets"][0]
        assert box.listed(filter=typed) == [f"N{number}"]
        assert box.found(f'"{typed}"') == box.found(f"{written} -{typed}") == []
    assert box.found("magazine") == ["English"]
    # To the German stemmer "rider" and "riden" are one word, but this mail is not German.
    assert box.found("riden", correctSpelling=False) == []


def test_the_text_of_a_file_is_stemmed_in_its_own_language(box):
    text = "Die Häuser sind verkauft und bezahlt.".encode()
    box.index(mail("Files", "See the file.", files=[("a.txt", text, "text/plain")]))
    assert box.files_found("Haus") == ["a.txt"]


@pytest.mark.parametrize(
    ("start", "word"),
    [
        ("budg*", "Budgeting"),
        ("organiz*", "organization"),
        ("meeti*", "meetings"),
        ("prü*", "Prüfung"),
    ],
)
def test_an_asterisk_matches_the_words_that_start_so(box, start, word):
    box.index(mail("Wanted", f"About {word} today."), mail("Other", "About a debudget today."))
    assert box.found(start) == box.listed(filter=start) == ["Wanted"]
    assert box.snippets(start) == [f"About **{word}** today."]
    assert box.found(f"about -{start}") == ["Other"]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("refrig", "refrigerator"),
        ("Abrechnung", "Nebenkostenabrechnung"),
        ("Kosten", "Nebenkostenabrechnung"),
        ("board", "motherboards"),
        ("Stromrechnung", "Strom"),
        ("Arbeitsvertrag", "Vertrag"),
    ],
)
def test_a_word_that_the_mailbox_lacks_is_tried_as_a_part_or_in_parts(box, typed, written):
    box.index(
        mail("A", "The refrigerator and the motherboards."),
        mail("B", "Anbei die Nebenkostenabrechnung."),
        mail("C", "Die Rechnung für den Strom, und der Vertrag für die Arbeit."),
    )
    result = box.search(typed)
    assert f"**{written}**" in result["matches"][0]["snippets"][0]
    assert typed in notices(result)
    assert box.found(typed, correctSpelling=False) == []


def test_a_word_that_the_mailbox_has_is_taken_as_it_is(box):
    box.index(mail("A", "The board met."), mail("B", "A motherboard and a boardwalk."))
    assert box.found("board") == ["A"]


def test_every_start_of_a_word_finds_that_word(box):
    words = (
        "license licensee releases responsibility status samples meetings databases proposal"
        " houses computerization generously happily agreed universities james".split()
    )
    box.index(*(mail(f"N{n}", word) for n, word in enumerate(words)))
    missed = [
        word[:length]
        for n, word in enumerate(words)
        for length in range(2, len(word) + 1)
        if f"N{n}" not in box.listed(filter=f"body:{word[:length]}*")
    ]
    assert missed == []
