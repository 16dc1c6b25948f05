import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailfathom.evaluation.sample import write_sample
from mailfathom.model.errors import Refused
from tests.support.box import Box, notices
from tests.support.builder import ME, days_ago, mail
from tests.support.stores import NotmuchStore


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("filters"))
    noon = datetime(2024, 5, 1, 12, tzinfo=UTC)
    both = mail(
        "Both",
        date=noon,
        to="Jo Doe <jo@acme.net>",
        cc="cc@acme.net",
        bcc="bcc@acme.net",
        reply_to="rt@acme.net",
    )
    box.maildir.deliver("Archive", both, flags="F")
    box.maildir.deliver("Junk", mail("Prize"))
    box.maildir.deliver(
        "Sent", mail("Mine 100%", sender=ME, to="ana@example.com.au", date=days_ago(0))
    )
    box.maildir.deliver(
        "Lists/Dev",
        mail("ÉTÉ patch", date=days_ago(3), files=[("fix.pdf", b"%PDF-", "application/pdf")]),
    )
    box.index(both, mail("Undated", date="soon"))
    box.configure('[scopes.either]\nfilter = "folder:Sent or folder:Lists/**"')
    return box


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"senderAddress": "KIM@example.org"}, ["Mine 100%"]),
        ({"recipientAddress": "cc@acme.net"}, ["Both"]),
        ({"recipientAddress": "bcc@acme.net"}, []),
        ({"recipientAddress": "rt@acme.net"}, []),
        ({"subjectFragment": "été P"}, ["ÉTÉ patch"]),
        ({"subjectFragment": "%"}, ["Mine 100%"]),
        (
            {
                "receivedOnOrAfter": "2024-05-01T12:00:00Z",
                "receivedBefore": "2024-05-01T14:00:01+02:00",
            },
            ["Both"],
        ),
        ({"receivedBefore": "2024-05-01T12:00:00Z"}, []),
        ({"hasAttachments": True, "senderAddress": "", "keyword": None}, ["ÉTÉ patch"]),
        ({"folders": ["Archive"], "isRemotelyFlagged": True}, ["Both"]),
        (
            {"folders": ["INBOX"], "isRemotelyFlagged": True},
            [],
        ),  # flags and folder hold for one location
        ({"folders": ["role:Junk"], "includeJunkMail": True}, ["Prize"]),
        ({"scope": "either", "filter": "subject:patch or subject:both"}, ["ÉTÉ patch"]),
        *(
            ({"filter": f"to:{who}"}, ["Both"])
            for who in ("jo@acme.net", "acme.net", "acme", "jo", '"Jo Doe"', "bcc@acme.net")
        ),
        ({"filter": "to:ana@example.com"}, []),
        ({"filter": "from:me"}, ["Mine 100%"]),
        ({"filter": "not with:me"}, ["Both"]),
        ({"filter": "subject:both and not folder:INBOX"}, []),
        ({"filter": "folder:Sent folder:Archive"}, ["Both", "Mine 100%"]),
        ({"filter": "attachment:fix mimetype:pdf account:mail"}, ["ÉTÉ patch"]),
        ({"filter": "date:today"}, ["Mine 100%"]),
        ({"filter": "date:7d..yesterday"}, ["ÉTÉ patch"]),
        ({"filter": "date:2024-05"}, ["Both"]),
    ],
)
def test_each_filter(box, arguments, expected):
    assert box.listed(**arguments) == expected
    assert box.call("count_emails", **arguments)["totalCount"] == len(expected)


def test_ids_and_threads(box):
    email = box.one("Both")
    for text in (
        f"id:{email['internetMessageId']}",
        f"id:{email['storedEmailId']}",
        f"thread:{email['threadId']}",
    ):
        assert box.listed(filter=text) == ["Both"]


def test_a_time_without_a_zone_is_local(box, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC-9")
        time.tzset()
        found = box.listed(receivedOnOrAfter="2024-05-01T21:00", receivedBefore="2024-05-01T21:01")
    time.tzset()
    assert found == ["Both"]


def test_naming_the_junk_folder_does_not_include_it_and_says_so(box):
    result = box.call("list_emails", folders=["Junk"])
    assert result["emails"] == [] and "includeJunkMail" in notices(result)


def test_the_default_scope_applies_until_a_call_names_another(tmp_path):
    box = Box(tmp_path)
    box.index(mail("Wanted"), mail("Other"))
    box.configure('[scopes.s]\nfilter = "wanted"\n[search]\ndefault_scope = "s"')
    assert (box.listed(), box.listed(scope="all")) == (["Wanted"], ["Other", "Wanted"])
    assert 'scope "s"' in notices(box.search("other"))


@pytest.mark.parametrize(
    "text",
    [
        "form:ana",
        "from:",
        "(a",
        "a)",
        "a or",
        '"a',
        "a xor b",
        "a NEAR b",
        "from:/a/",
        "from:wild*",
        "date:soon",
        "date:2024..2020",
        "folder:Nope",
        "?",
        "(" * 99 + "a",
    ],
)
def test_what_cannot_be_honoured_is_refused(box, text):
    with pytest.raises(Refused):
        box.listed(filter=text)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("notmuch"))
    store = NotmuchStore(write_sample(box.maildir.root))
    box.add_account("it", kind="maildir", path=str(store.root))
    box.index()
    return box, store


TERMS = st.sampled_from(
    [
        "from:ana",
        "from:tomas",
        "from:kim@example.org",
        "to:ana",
        "subject:outage",
        "subject:invoice",
        'subject:"pipeline outage"',
        "outage",
        "warranty",
        '"maintenance window"',
        "tag:unread",
        "tag:flagged",
        "tag:replied",
        "tag:draft",
        "folder:Sent",
        "folder:Receipts",
        "date:2026-10-01..2026-10-15",
        "date:2026-12..",
        "date:..2026-09",
        "id:outage-3@sample.example",
        "mimetype:application/pdf",
    ]
)
FORMS = st.sampled_from(
    ["({} and {})", "({} OR {})", "({} and not {})", "({} or {} and {})", "(not {})"]
)
EXPRESSIONS = st.recursive(
    TERMS,
    lambda inner: st.tuples(FORMS, st.lists(inner, min_size=3, max_size=3)).map(
        lambda pair: pair[0].format(*pair[1])
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(EXPRESSIONS)
def test_the_language_selects_what_notmuch_does(both, text):
    box, store = both
    theirs = store.notmuch("search", "--output=messages", "--exclude=false", text).split()
    ours = [
        email
        for direction in ("newestFirst", "oldestFirst")
        for email in box.emails(filter=text, includeJunkMail=True, direction=direction)
    ]
    assert {f"id:{email['internetMessageId'][1:-1]}" for email in ours} == set(theirs)
