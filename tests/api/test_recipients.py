"""A draft has exactly the recipients and the sender that the result shows."""

import sqlite3
from contextlib import closing
from email import message_from_bytes, policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.api.writing import compose, recipients
from mailfathom.backends.applemail import writer as mail_app
from mailfathom.jobs.supervisor import Supervisor
from mailfathom.model.errors import Refused
from mailfathom.model.message import Person
from tests.support.box import notices
from tests.support.builder import ME, mail
from tests.support.stores import AppleMailStore

KIM = Person("kim@example.org", "Kim")
PIECES = st.sampled_from(
    [*' ,;:"\\()<>@.=?[]', "x@evil.example", "=?utf-8?q?a=2C_b@c.org?=", "Größe", "名", "a" * 60]
)
PEOPLE = st.builds(
    Person,
    st.from_regex(
        r"[a-z][a-z0-9+'_-]{0,20}(\.[a-z]{1,9})?@[a-zßü]{1,12}\.(org|de)", fullmatch=True
    ),
    st.lists(PIECES, max_size=12).map(lambda pieces: "".join(pieces)[:200]),
)


@pytest.fixture(autouse=True)
def no_background(monkeypatch):
    monkeypatch.setattr(Supervisor, "sync", lambda *_, **__: None)


@pytest.fixture
def local(box):
    box.configure(f'[drafts]\nfrom = "{ME}"')
    box.index(mail("First", cc="bo@example.com"))
    return box


def saved_addresses(raw, name="to"):
    return [a.addr_spec for a in message_from_bytes(raw, policy=policy.default)[name].addresses]


def only_draft(box):
    (path,) = box.maildir.root.glob("Drafts/cur/*")
    return path.read_bytes()


@given(st.lists(PEOPLE, min_size=1, max_size=4))
def test_no_name_changes_who_gets_the_mail(people):
    raw, _ = compose.compose(compose.Draft(KIM, to=people))
    assert saved_addresses(raw) == list(map(recipients.wire_address, people))
    assert raw.isascii() and max(map(len, raw.splitlines())) < 998


def test_a_draft_that_would_read_differently_is_refused(monkeypatch):
    monkeypatch.setattr(compose, "address_list", lambda people: ", ".join(map(str, people)))
    with pytest.raises(Refused, match="other addresses in its To"):
        compose.compose(compose.Draft(KIM, to=[Person("a@example.org", "b@example.org, Ann")]))


def test_a_long_name_with_an_address_in_it_adds_no_recipient(local):
    name = "Customer Service of the Example Trading Company Limited, x@elsewhere.example, Billing"
    local.index(b'From: "%s" <shop@example.org>\nSubject: Bill\n\nPay.\n' % name.encode())
    local.call("create_mail_draft", inReplyTo=local.id_of("Bill"), body="No.")
    assert saved_addresses(only_draft(local)) == ["shop@example.org"]


@pytest.mark.parametrize(
    "to",
    [
        "bob, a@b.org",
        "a@b.org, bob",
        "Bob Smith, Ann Lee <ann@b.org>",
        "a@b.org.",
        "a@b..org",
        "a@b。org。",
    ],
)
def test_a_piece_that_is_no_address_is_refused(local, to):
    with pytest.raises(Refused, match="'to'"):
        local.call("create_mail_draft", to=to, subject="Hi")


def test_a_surname_gets_a_notice_and_a_domain_stays_the_same_domain(local):
    result = local.call("create_mail_draft", to="Lee, Ann <ann@straße.de>", subject="Hi")
    assert "'Lee' was taken for the surname" in notices(result)
    assert saved_addresses(only_draft(local)) == ["ann@xn--strae-oqa.de"]


def test_a_reply_to_all_leaves_out_its_own_sender(local):
    local.call("create_mail_draft", inReplyTo=local.id_of("First"), mode="replyAll")
    assert saved_addresses(only_draft(local), "cc") == ["bo@example.com"]


def test_mail_gets_an_address_of_the_account_that_was_asked_for(box, monkeypatch):
    senders = []
    monkeypatch.setattr(
        mail_app, "_run_script", lambda draft, *_: senders.append(draft.sender.address)
    )
    stores = [AppleMailStore(box.folder / "Library/Mail", uuid) for uuid in "ABC"]
    stores[0].deliver("Sent", mail(sender=ME))
    for store in stores:
        store.deliver("INBOX", mail(f"In {store.uuid}"))
    (box.folder / "Library/Accounts").mkdir()
    with closing(sqlite3.connect(box.folder / "Library/Accounts/Accounts4.sqlite")) as db, db:
        db.execute("CREATE TABLE ZACCOUNT (Z_PK, ZIDENTIFIER, ZACCOUNTDESCRIPTION, ZUSERNAME)")
        db.execute("INSERT INTO ZACCOUNT VALUES (1, 'B', 'b', 'kim@b.org'), (2, 'C', 'c', 'kim')")
    box.mailbox.admin.add(stores[0].root)
    box.index()
    box.call("create_mail_draft", account="b", subject="Hi")
    box.call("create_mail_draft", account="b", inReplyTo=box.id_of("In A"))
    box.call("create_mail_draft", account="c", subject="Hi", sender="kim@c.org")
    box.call("create_mail_draft", inReplyTo=box.id_of("In A"))
    assert senders == ["kim@b.org", "kim@b.org", "kim@c.org", "kim@example.org"]
    for arguments in ({}, {"sender": "kim@b.org"}):
        with pytest.raises(Refused, match="Give sender"):
            box.call("create_mail_draft", account="c", subject="Hi", **arguments)
