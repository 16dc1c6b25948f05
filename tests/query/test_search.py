import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfathom import Mailbox
from mailfathom.model.errors import Refused
from tests.support.box import notices
from tests.support.builder import days_ago, mail
from tests.support.tokens import count_tokens


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("Crème brûlée in der Straße, Łódź", ["CREME", "brulee", "strasse", "lodz", "cre\u0300me"]),
        ("新しいデータです", ["デー", "データ", "新", "新しいデータです", '"いデー"', "ﾃﾞｰﾀ"]),
        ("项目预算已经批准", ["预算", "预算已经", "批"]),
        ("मेरी किताब यहाँ है", ["किताब"]),
        ("Write to jo.doe@mail.acme.net", ["jo.doe@mail.acme.net", "acme.net", "acme"]),
        ("Invoice INV-2024-07 is attached", ["inv-2024-07", "invoices"]),
        ("What's the cost?", ["what's the cost, roughly?"]),
    ],
)
def test_words_are_found_and_marked_however_they_are_typed(box, text, queries):
    box.index(mail("Wanted", text), mail("Other", "Unrelated filler about INV-2023-08."))
    for query in queries:
        first = box.search(query)["matches"][0]
        assert (first["summary"]["subject"], "**" in first["snippets"][0]) == ("Wanted", True), (
            query
        )


@given(
    st.text(st.sampled_from("ab \"-*^:(){}+.,'\\\0OR\ud800デ—%_"), min_size=1, max_size=30).filter(
        str.strip
    )
    | st.sampled_from(["NEAR(a b)", "a AND", "subject:x", "NOT"])
)
def test_no_query_is_a_syntax_error(sample, text):
    try:
        assert sample.search(text)["matchQuality"] in ("strong", "weak", "none")
    except Refused as error:
        assert "\ud800" in text and "queryText" in str(error)


@pytest.mark.parametrize("kind", ["box", "hybrid"])
def test_phrases_and_exclusions_bind_and_bare_words_only_rank(request, kind):
    box = request.getfixturevalue(kind)
    box.index(
        mail("A", "the red apple is ripe"),
        mail("B", "the apple is red"),
        mail("C", "a green pear is ripe"),
    )
    assert box.found('"red apple" fruit') == ["A"]
    assert sorted(box.found('“red apple” OR "green pear"')) == ["A", "C"]
    assert set(box.found('"red apple" OR pear')) >= {"A", "C"}
    assert "A" not in (found := box.found("apple -ripe")) and "B" in found
    assert box.found('apple -"red apple" -pear') == ["B"]
    best = box.search("ripe apple zeppelin")["matches"][0]
    assert (best["summary"]["subject"], best["missingWords"]) == ("A", ["zeppelin"])


def test_a_narrow_filter_does_not_starve_the_semantic_leg(hybrid):
    hybrid.maildir.deliver("Pets", mail("Checkup", "The puppy needs its shots."))
    hybrid.index(
        *(mail(f"Dog {n}", f"Dog vaccination at the veterinarian, part {n}.") for n in range(130))
    )
    result = hybrid.search("dog vaccination", folders=["Pets"])
    assert result["retrievalMode"] == "hybrid"
    assert [match["snippets"] for match in result["matches"]] == [["The puppy needs its shots."]]


def test_copies_are_one_match_after_filtering_but_last_months_is_no_copy(box):
    march, april = (datetime(2024, month, 1, tzinfo=UTC) for month in (3, 4))
    box.maildir.deliver("Other", mail("Invoice", date=march))
    box.index(mail("Invoice", date=march), mail("Invoice", date=april))
    matches = box.search("invoice")["matches"]
    assert [(m["summary"]["receivedAt"][:7], m.get("copies")) for m in matches] == [
        ("2024-04", None),
        ("2024-03", 2),
    ]
    (match,) = box.search("invoice", folders=["Other"])["matches"]
    assert (match["summary"]["folderAlias"], "copies" in match) == ("Other", False)


@pytest.mark.parametrize("kind", ["box", "hybrid"])
def test_a_name_prefers_that_persons_mail(request, kind):
    box = request.getfixturevalue(kind)
    box.index(
        mail("Numbers", "Here is the budget for next year.", sender="Karen Holt <kh@example.com>"),
        mail("Budget", "Has Karen sent the budget? Karen said the budget was ready."),
        *(mail(f"Filler {n}") for n in range(5)),
    )
    assert box.found("budget from karen")[0] == "Numbers"


def test_grouping_by_thread_and_sorting_by_date(sample):
    plain, grouped = (
        sample.search("pipeline outage", groupByThread=flag)["matches"] for flag in (False, True)
    )
    threads = [match["summary"]["threadId"] for match in grouped]
    assert len(set(threads)) == len(threads) and grouped[0]["summary"] == plain[0]["summary"]
    assert len({match["summary"]["threadId"] for match in plain}) < len(plain)
    ranks = [match["relevanceRank"] for match in plain]
    assert ranks == sorted(ranks, reverse=True) and ranks[0] > ranks[-1]
    newest = sample.search("pipeline outage", sort="newest")["matches"]
    dates = [match["summary"]["receivedAt"] for match in newest]
    assert dates == sorted(dates, reverse=True) and 1 < len(newest) < len(plain)


def test_slips_are_widened_but_not_in_phrases_exclusions_or_ids(box):
    box.index(
        mail("Wanted", "The pipeline report, ref AB1234.", sender="Gwendolyn <g@example.com>"),
        mail("Other"),
    )
    for slip in ("pipelnie", "pipeine", "piperline", "gwendolym"):
        assert box.found(slip) == ["Wanted"]
    assert '"pipelnie" as "pipeline"' in notices(box.search("pipelnie"))
    assert (
        box.found("pipelnie", correctSpelling=False)
        == box.found('"pipelnie"')
        == box.found("AB1235")
        == []
    )
    assert box.found("report -pipelnie") == ["Wanted"]


def test_a_slip_that_someone_else_made_too_is_still_widened(box):
    box.index(mail("Slip", "recieve"), *(mail(f"Right {n}", "receive") for n in range(40)))
    assert len(found := box.found("recieve", resultLimit=50)) == 41 and found[0] == "Slip"


def test_match_quality_is_honest(sample):
    assert sample.search("who approved the pipeline outage")["matchQuality"] == "strong"
    assert sample.search("when is the llama shearing workshop in Peru")["matchQuality"] != "strong"
    for gibberish in ("xqzvbn wrtplk", "asdfghjkl", "???"):
        assert (sample.search(gibberish)["matches"], sample.search(gibberish)["matchQuality"]) == (
            [],
            "none",
        )


def test_mail_that_the_model_cannot_read_is_ranked_by_its_words(hybrid):
    hybrid.configure('[semantic]\nmodel = "all-MiniLM-L6-v2"')
    hybrid.index(
        mail("预算", "项目预算已经批准"),
        mail("午饭", "今天中午吃什么"),
        mail("Lunch", "What shall we eat?"),
    )
    result = hybrid.search("项目预算")
    assert ([m["summary"]["subject"] for m in result["matches"]], result["matchQuality"]) == (
        ["预算"],
        "strong",
    )


def test_snippets_are_few_and_short(box):
    box.index(
        mail(
            "Long",
            " ".join(f"{word} {'filler ' * 80}" for word in ("alpha", "bravo", "charlie", "delta")),
        ),
        mail("Blob", "alpha" + "-x" * 9000),
    )
    long, blob = (match["snippets"] for match in box.search("alpha bravo charlie delta")["matches"])
    assert len(long) == 3 and all(
        len(snippet.split()) <= 24 and re.search(r"\*\*\w+\*\*", snippet) for snippet in long
    )
    assert len(blob[0]) <= 24 * 64 + 10


def test_a_search_sheds_snippets_but_never_matches(box):
    noise = "".join(chr(0x4E00 + 7 * n) for n in range(290))
    box.index(
        *(
            mail(f"{n} {noise}", f"alpha {noise}", sender=f"{noise[:90]} <a@example.com>")
            for n in range(50)
        )
    )
    result = box.search("alpha", resultLimit=50)
    assert len(result["matches"]) == 50 and count_tokens(result) < 12_000
    assert "left out for length" in notices(result)


def test_a_default_search_is_cheap(sample):
    assert count_tokens(sample.search("invoice for the monthly subscription")) < 6500


def test_an_unbuilt_or_stale_index_never_looks_like_no_matches(box):
    assert "has not been built" in notices(box.search("anything"))
    box.maildir.deliver("INBOX", mail())
    box.mailbox.admin.add(box.maildir.root)
    assert "has not been built" in notices(box.search("anything"))
    box.index()
    assert box.search("anything")["notices"] == []
    with box.database() as db:
        db.execute("UPDATE accounts SET synced_at = synced_at - 25 * 3600")
    assert "stale" in notices(box.search("anything"))


def test_past_twenty_folders_the_stale_ones_come_first(box):
    for number in range(25):
        box.maildir.deliver(f"F{number:02}", mail())
    box.index()
    with box.database() as db:
        db.execute("UPDATE folders SET is_stale = 1 WHERE path = 'F24'")
    result = box.search("hello")
    assert (
        result["folderCount"],
        len(result["folderFreshness"]),
        result["folderFreshness"][0]["folderAlias"],
    ) == (25, 20, "F24")
    assert [
        folder["folderAlias"] for folder in box.search("hello", folders=["f03"])["folderFreshness"]
    ] == ["F03"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"queryText": " "}, "queryText"),
        ({"queryText": "a" * 513}, "512"),
        ({"resultLimit": 51}, "resultLimit"),
        ({"resultLimit": "5"}, "resultLimit"),
        ({"senderAdress": "a@b.c"}, "'senderAddress'"),
        ({"senderAddress": "ana"}, "senderAddress"),
        ({"receivedBefore": "01/02/2024"}, "ISO 8601"),
        ({"isRemotelySeen": "yes"}, "isRemotelySeen"),
        ({"accounts": ["nope"]}, "'mail'"),
        ({"folders": ["Reciepts"]}, "'Receipts'"),
        ({"folders": ["role:Nope"]}, "role:Inbox"),
        ({"folders": ["INBOX"] * 65}, "64"),
        ({"scope": "nope"}, "all"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(sample, arguments, named):
    with pytest.raises(Refused, match=named):
        sample.call("search_emails", **{"queryText": "a"} | arguments)


def test_quoted_words_are_taken_as_they_are_and_bare_ones_in_any_form(box):
    box.index(mail("A", "The universe is big."), mail("B", "The Université or university is old."))
    assert sorted(box.found("universities")) == box.listed(filter="university") == ["A", "B"]
    assert box.found('"university"') == box.listed(filter='"University is"') == ["B"]


def test_newest_and_grouping_reach_past_many_better_matches(box):
    old = (mail(f"Flight {n}", "Flight, flight.", references="<root@x>") for n in range(120))
    box.index(*old, mail("Booking", "Your flight " + "and more " * 50, date=days_ago(1)))
    assert (
        box.found("flight", sort="newest")[0]
        == box.found("flight", groupByThread=True)[1]
        == "Booking"
    )


def test_contractions_and_foreign_looking_names_are_plain_english(hybrid):
    hybrid.index(mail("Trip", "I can't book the hotel in Las Vegas."))
    for query in ("can't book", "Las Vegas hotel"):
        result = hybrid.search(query)
        assert (result["retrievalMode"], "missingWords" in result["matches"][0]) == (
            "hybrid",
            False,
        )


def test_lists_that_are_kept_as_bits_give_the_same_matches(sample, monkeypatch):
    expected = sample.mailbox.search("who approved the pipeline outage").matches
    monkeypatch.setattr("mailfathom.index.words._LONG_LIST", 1)
    with Mailbox(sample.home) as mailbox:
        assert mailbox.search("who approved the pipeline outage").matches == expected


def test_a_word_that_most_mail_has_still_ranks_the_mail_that_has_no_other(box):
    notes = [mail(f"Note {n}", f"One invoice. {'Other words. ' * 50}") for n in range(120)]
    box.index(notes[0], mail("Invoice", "The invoice.", date=days_ago(3000)), *notes[1:])
    box.index(mail("Stripes", "A zebra."))
    assert box.found("invoice zebra")[:2] == ["Stripes", "Invoice"]
