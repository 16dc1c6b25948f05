"""Gmail's operators, in `filter` and in `queryText`, and dates in words."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.model.errors import Refused
from mailfathom.query.periods import period_in
from tests.support.box import Box, notices
from tests.support.builder import days_ago, mail


@pytest.fixture(scope="module")
def gmail(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("gmail"))
    ann, bo = "Ann Reed <ann@example.org>", "Bo Dahl <bo@example.org>"
    files = [("roof plan.pdf", b"x" * 300_000), ("costs.txt", b"Slates: 900", "text/plain")]
    march = datetime(2024, 3, 5, 12, tzinfo=UTC)
    box.index(mail("Roof", "The invoice.", sender=ann, cc=bo, files=files, date=march, id="roof"))
    box.index(mail("Fence", "Ann has the invoice.", sender=bo, date=days_ago(3)), flags="F")
    box.index(mail("Taxes", "Re:budget", bcc=ann, date=days_ago(90)), folder="Home/Tax Papers")
    with box.mailbox:
        yield box


@pytest.mark.parametrize(
    ("operators", "expected"),
    [
        ("from:ann", ["Roof"]),
        ('FROM:"Ann Reed"', ["Roof"]),
        ("-from:ann", ["Fence", "Taxes"]),
        ("NOT from:ann", ["Fence", "Taxes"]),
        ("cc:bo", ["Roof"]),
        ("cc:ann", []),
        ("bcc:ann", ["Taxes"]),
        ("has:attachment", ["Roof"]),
        ("filename:pdf", ["Roof"]),
        ("filename:*.pdf", ["Roof"]),
        ("filename:doc", []),
        ("is:unread is:starred", ["Fence"]),
        ("label:home-tax-papers", ["Taxes"]),
        ('in:"Home/Tax Papers"', ["Taxes"]),
        ("in:inbox", ["Fence", "Roof"]),
        ("in:anywhere", ["Fence", "Roof", "Taxes"]),
        ("rfc822msgid:<roof@example.com>", ["Roof"]),
        ("after:2024/03/05 before:2024/3/7", ["Roof"]),
        ("before:2024/03/05", []),
        ("after:1735689600", ["Fence", "Taxes"]),
        ("newer_than:7d", ["Fence"]),
        ("older_than:2m newer_than:1y", ["Taxes"]),
        ("larger:200K", ["Roof"]),
        ("larger:1M", []),
        ("smaller:0.1mb", ["Fence", "Taxes"]),
        ("from:ann OR from:bo", ["Fence", "Roof"]),
        ("from:ann or from:bo", ["Fence", "Roof"]),
        ("from:ann OR from:bo is:read", None),
        ("{from:ann from:bo} is:read", ["Roof"]),
        ("-{from:ann from:bo}", ["Taxes"]),
        ("(from:ann OR from:bo) AND is:unread", ["Fence"]),
        ("subject:(roof OR taxes)", ["Roof", "Taxes"]),
        ("subject:{roof taxes}", ["Roof", "Taxes"]),
        ("subject:fen*", ["Fence"]),
    ],
)
def test_an_operator_means_the_same_in_a_filter_and_in_a_query(gmail, operators, expected):
    result = gmail.search(operators)
    found = sorted(match["summary"]["subject"] for match in result["matches"])
    assert found == gmail.listed(filter=result["understood"])
    if expected is None:  # In a query OR binds as tightly as in Gmail.
        assert found == ["Roof"]
    else:
        assert found == gmail.listed(filter=operators) == expected


def test_operators_filter_while_the_words_rank(gmail):
    result = gmail.search("invoice from:ann has:attachment", filter="in:inbox")
    (match,) = result["matches"]
    assert (match["summary"]["subject"], "missingWords" in match) == ("Roof", False)
    assert (result["understood"], result["matchQuality"]) == ("from:ann has:attachment", "strong")
    assert "understood" not in gmail.search("invoice")
    assert gmail.files_found("from:ann slates") == ["costs.txt"]
    assert gmail.files_found("from:bo slates") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("invoice -{fence wall}", ["Roof"]),
        ("invoice -(fence OR wall)", ["Roof"]),
        ("invoice has:attachment, please", ["Roof"]),
        ("from:ann | from:bo", ["Fence", "Roof"]),
        ("from:ann OR", ["Roof"]),
        ("from:*@example.org", ["Fence", "Roof"]),
        ("from:ann yesterday", ["Roof"]),
    ],
)
def test_operators_as_people_type_them(gmail, text, expected):
    assert gmail.found(text) == expected


def test_a_file_name_selects_the_file_and_an_or_without_brackets_is_explained(gmail):
    assert gmail.files_found("filename:pdf") == ["roof plan.pdf"]
    assert "brackets" in notices(gmail.call("count_emails", filter="from:ann OR from:bo is:read"))


def test_operators_alone_give_the_newest_mail_first(gmail):
    assert gmail.found("in:anywhere") == ["Fence", "Taxes", "Roof"]
    assert gmail.found("in:anywhere -invoice") == ["Taxes"]
    assert gmail.snippets("from:ann") == ["The invoice."]


@pytest.mark.parametrize("text", ["Re:budget", "budget https://example.org/to:x", '"Re: budget"'])
def test_what_is_no_operator_stays_text(gmail, text):
    result = gmail.search(text)
    assert "understood" not in result and result["matches"][0]["summary"]["subject"] == "Taxes"


@pytest.mark.parametrize(
    ("operator", "reason"),
    [
        ("is:shiny", "nearest"),
        ("has:youtube", "has:attachment"),
        ("after:03/04/2024", "differs by country"),
        ("larger:big", "no size"),
        ("in:nowhere", "no folder"),
        ("label:nothing", "no mail has the label"),
    ],
)
def test_a_bad_operator_is_refused_in_a_filter_and_named_in_a_query(gmail, operator, reason):
    with pytest.raises(Refused, match=reason):
        gmail.listed(filter=f"not {operator}")
    result = gmail.search(f"invoice {operator}")
    assert result["matchQuality"] == "weak" and reason in notices(result)


PIECES = 'from:ann is: in:x OR AND NOT or ( ) { } " - * invoice subject: last March'.split()


@given(st.lists(st.sampled_from([*PIECES, " ", " ", " "]), min_size=1, max_size=12).map("".join))
def test_no_mix_of_operators_is_an_error_and_what_was_understood_is_a_filter(gmail, text):
    result = gmail.search(f"{text} invoice")
    operators = result.get("understood", "").partition("prefer date:")[0].rstrip("; ")
    found = {match["summary"]["subject"] for match in result["matches"]}
    assert found <= set(gmail.listed(filter=operators))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("invoice last March", "2025-03-01..2025-03-31"),
        ("invoice from last february", "2026-02-01..2026-02-28"),
        ("invoice in March", "2026-03-01..2026-03-31"),
        ("invoice in Sept", "2025-09-01..2025-09-30"),
        ("March of last year", "2025-03-01..2025-03-31"),
        ("the June 2024 trip", "2024-06-01..2024-06-30"),
        ("sent on 3rd May 2024?", "2024-05-03"),
        ("taxes in 2024", "2024-01-01..2024-12-31"),
        ("yesterday's notes", "2026-03-17"),
        ("two weeks ago", "2026-03-01..2026-03-07"),
        ("last week", "2026-03-09..2026-03-15"),
        ("in the past 10 days", "2026-03-08..2026-03-18"),
        ("last Wednesday", "2026-03-11"),
        ("last month", "2026-02-01..2026-02-28"),
        ("since last week", "2026-03-09..2026-03-18"),
        ("before 2024", "1980-01-01..2023-12-31"),
        ("after January", "2026-02-01..2026-03-18"),
        ("the day before yesterday", "2026-03-16"),
        ("last year in May", "2025-05-01..2025-05-31"),
        ("pension from Jan", None),
        ("this may be wrong", None),
        ("not in 2024", None),
        ("from 2020 to 2024", None),
        ("half a year ago", None),
        ("fİve days ago", None),
        ("the March meeting", None),
        ("it may rain", None),
        ("order 2024", None),
        ("the last week of the course", None),
        ('"last March"', None),
        ("due in 2030", None),
        ("999 years ago", None),
    ],
)
def test_dates_in_words(text, expected):
    period = period_in(text, today=date(2026, 3, 18))
    assert (period.as_filter.removeprefix("date:") if period else None) == expected


@pytest.mark.parametrize("kind", ["box", "hybrid"])
def test_a_date_in_words_prefers_mail_from_then_and_excludes_none(request, kind):
    box = request.getfixturevalue(kind)
    box.index(
        *(mail(f"Invoice {n}", f"Invoice, invoice {n}.", date=days_ago(n)) for n in range(1, 130)),
        mail("Roof", "Here is the invoice.", date=datetime(2019, 3, 9, tzinfo=UTC)),
    )
    result = box.search("invoice in March 2019")
    first, *others = result["matches"]
    assert (first["summary"]["subject"], "missingWords" in first) == ("Roof", False)
    assert len(others) == 19 and "date:2019-03-01..2019-03-31" in result["understood"]
    assert box.found("in 2019")[0] == "Roof"
