"""Other wordings of a query, and the learned order."""

import pytest

from mailfathom.model.errors import Refused
from tests.support.box import notices
from tests.support.builder import mail

VAGUE = "lift upkeep costs more than promised"
GOOD = [
    "elevator maintenance invoice",
    "invoice higher than the quote",
    "The invoice for the elevator repair is higher than your quote.",
]


@pytest.fixture(params=["box", "hybrid"])
def building(request):
    box = request.getfixturevalue(request.param)
    box.index(
        mail("Elevator", "Your invoice for the elevator maintenance is higher than the quote."),
        mail("Ski trip", "The lift opens at nine, as promised."),
        mail("Lunch", "Pasta or soup on Friday? The canteen closes early."),
        mail("Aufzug", "Die Rechnung für den Aufzug ist zu hoch.", sender="jo@example.de"),
        *(mail(f"Note {n}", f"Minutes of meeting number {n}.") for n in range(30)),
    )
    return box


def test_alternatives_find_mail_that_has_none_of_the_words(building):
    result = building.search(VAGUE, alternatives=GOOD)
    first = result["matches"][0]
    assert (first["summary"]["subject"], result["matchQuality"]) == ("Elevator", "strong")
    assert "**elevator** **maintenance**" in first["snippets"][0]
    assert set(first["missingWords"]) <= set(VAGUE.split())
    assert "Aufzug" in building.found(VAGUE, alternatives=["Rechnungen Aufzug"])[:3]


def test_a_search_that_fails_asks_for_alternatives_in_the_mailboxs_languages(building):
    said = notices(building.search("zeppelin hangar rental"))
    assert "Alternatives" in said and "German" in said
    assert "Alternatives" not in notices(building.search("canteen closes"))


def test_bad_alternatives_do_not_displace_a_mail_that_has_the_words(building):
    assert building.found("canteen closes early on Friday", alternatives=GOOD)[0] == "Lunch"


def test_alternatives_only_rank(building):
    binding = ['"ski trip" -elevator from:nobody', "", "???"]
    result = building.search("elevator quote", alternatives=binding)
    assert result["matches"][0]["summary"]["subject"] == "Elevator" and "understood" not in result
    assert building.found('"lift opens"', alternatives=GOOD) == ["Ski trip"]
    assert "Elevator" not in building.found(f"{VAGUE} -quote", alternatives=GOOD)
    assert building.found("from:jo bill", alternatives=["Rechnung", *GOOD]) == ["Aufzug"]


@pytest.mark.parametrize("alternatives", [["a"] * 6, ["a" * 513], "one text"])
def test_too_many_or_too_long_alternatives_are_refused(box, alternatives):
    with pytest.raises(Refused, match="alternatives"):
        box.search("a", alternatives=alternatives)


def test_alternatives_find_attachments_behind_those_that_have_the_words(box):
    texts = {"a.txt": b"Elevator maintenance", "b.txt": b"Lift upkeep", "c.txt": b"Lunch"}
    box.index(mail(files=[(name, text, "text/plain") for name, text in texts.items()]))
    result = box.call("find_attachments", queryText="lift upkeep", alternatives=GOOD)
    assert [file["fileName"] for file in result["attachments"]] == ["b.txt", "a.txt"]
    assert "**Elevator**" in result["attachments"][1]["extracts"][0]


@pytest.mark.parametrize("kind", ["box", "hybrid"])
def test_the_mail_that_first_said_it_goes_before_the_replies_that_quote_it(request, kind):
    box = request.getfixturevalue(kind)
    said = "The cooling pump leaks because its gasket has cracked."
    box.index(
        mail("Pump", f"Hello all. {said} I have ordered a new one.", id="first"),
        *(
            mail(
                "Re: Pump", f"Thanks for that, {n}.\n\n> {said}", in_reply_to="<first@example.com>"
            )
            for n in range(6)
        ),
        *(mail(f"Note {n}") for n in range(20)),
    )
    assert box.found("cracked gasket pump leak")[0] == "Pump"


def test_an_alternative_finds_mail_in_a_language_that_the_model_cannot_read(sample):
    alternatives = ["shipment delay new date", "部品 出荷 遅延", "納期 遅れ 発送予定"]
    found = sample.found("supplier in Japan is late with parts", alternatives=alternatives)
    assert "圧力センサーの納期について" in found[:3]


def test_the_cross_encoder_decides_a_close_race_only_if_it_is_switched_on(hybrid):
    def scores():
        return [match["relevanceRank"] for match in hybrid.search("who approved it")["matches"]]

    hybrid.index(mail("Plan", "Ana approved it."), mail("Plan", "It was never approved."))
    without = scores()
    hybrid.configure("[semantic]\nrerank = true")
    assert scores() != without and len(without) == 2
