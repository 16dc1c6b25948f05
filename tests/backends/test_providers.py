"""Each provider's odd replies, played by a proxy in front of the real Dovecot."""

import re
import sys
import time
from contextlib import closing

import pytest

from mailfathom.backends.imap import session, source
from mailfathom.index.mirror.database import MailDatabase
from mailfathom.model.errors import Refused
from mailfathom.sync import runs
from tests.support.box import eventually, notices
from tests.support.builder import mail
from tests.support.providers import WITHOUT_CONDSTORE, Provider, Yahoo, replying, uid_in

pytestmark = pytest.mark.parametrize("store", ["imap"], indirect=True)
OVER_QUOTA = b"* BYE [OVERQUOTA] Account exceeded command or bandwidth limits."
BACKOFF = b"BAD Request is throttled. Suggested Backoff Time: 299961 milliseconds"


@pytest.fixture
def provider(box, store, monkeypatch):
    monkeypatch.setattr(session, "_SECOND_TRY_SECONDS", 0)
    with Provider(store) as provider:
        box.only_account(provider.account)
        yield provider


def end_pause(box):
    """Return for how many seconds the account was paused."""
    with closing(MailDatabase(box.workspace.home)) as db:
        until = db.value("SELECT paused_until FROM accounts")
        db.rows("UPDATE accounts SET paused_until = 0")
    return until - time.time()


@pytest.mark.parametrize(
    ("command", "reply", "cause", "seconds"),
    [
        (b"LOGIN", b"NO Server Unavailable. 15", "unavailable", 20),
        (b"LOGIN", b"NO [SERVERBUG] Internal error", "unavailable", 20),
        (b"LOGIN", b"NO [TEMPFAIL] Temporary failure", "unavailable", 20),
        (b"LOGIN", b"NO Please try again later", "unavailable", 20),
        (b"LOGIN", b"NO [ALERT] Too many simultaneous connections", "throttling", 20),
        (b"LOGIN", OVER_QUOTA, "bandwidth", 3600),
        (b"EXAMINE", b"NO Server Unavailable. 15", "unavailable", 20),
        (b"UID FETCH", b"NO Server Unavailable. 15", "unavailable", 20),
        (b"UID FETCH|NOOP", b"NO [UNAVAILABLE] Down for maintenance", "unavailable", 20),
        (b"UID FETCH", OVER_QUOTA, "bandwidth", 3600),
        (b"UID SEARCH", BACKOFF, "throttling", 300),
        (b"LIST", b"BAD User is authenticated but not connected.", "too many logins", 300),
    ],
)
def test_a_passing_fault_pauses_the_account_and_loses_nothing(
    box, store, provider, command, reply, cause, seconds
):
    store.deliver("INBOX", mail("Old"))
    box.index()
    store.deliver("INBOX", mail("New"))
    provider.script, provider.commands = replying(command, reply), []
    for _ in range(2):
        (report,) = runs.sync(box.workspace)
        assert cause in report.problem and not isinstance(report.fault, Refused)
    assert (provider.count(b"LOGIN"), box.listed()) == (1, ["Old"])
    assert end_pause(box) == pytest.approx(seconds, abs=15)
    provider.script = None
    assert (box.index().problem, box.listed()) == (None, ["New", "Old"])


def test_a_no_without_a_code_is_a_wrong_password(box, store, provider):
    provider.script = replying(b"LOGIN", b"NO AUTHENTICATE failed.")
    assert isinstance(runs.sync(box.workspace)[0].fault, Refused)


def test_a_token_that_dovecot_calls_unavailable_is_asked_for_once_more(box, store, provider):
    provider.script = replying(b"AUTHENTICATE", b"NO [UNAVAILABLE] Temporary failure")
    account = {key: value for key, value in provider.account.items() if key != "secret_env"}
    new_each_time = [sys.executable, "-c", "import time; print(time.time_ns())"]
    box.only_account(account, auth="xoauth2", secret_command=new_each_time)
    assert "token is bad" in box.index().problem
    assert provider.count(b"AUTHENTICATE") == 2


@pytest.mark.parametrize("id_works", [True, False])
def test_the_client_names_itself_and_logs_out(box, store, provider, id_works):
    def netease(command, _):
        if command.startswith(b"EXAMINE") and not provider.count(b"ID "):
            return [b"NO EXAMINE Unsafe Login. Please contact kefu@188.com for help"]
        return [b"BAD no"] if command.startswith(b"ID ") and not id_works else None

    store.deliver("INBOX", mail("Here"))
    provider.script = netease
    assert (box.index().problem, box.listed()) == (None, ["Here"])
    assert provider.commands[-1] == b"LOGOUT"


@pytest.mark.parametrize(("user", "sent"), [("jo doe", b'"jo doe"'), ("DOM\\jo", b'"DOM\\\\jo"')])
def test_a_user_with_special_characters_is_quoted(box, store, provider, user, sent):
    def log_in(command, ask):
        is_right = command == b'LOGIN %s "secret"' % sent
        return ask(b"LOGIN %s secret" % store.user.encode()) if is_right else None

    store.deliver("INBOX", mail("Here"))
    provider.script = log_in
    box.only_account(provider.account, user=user)
    assert (box.index().problem, box.listed()) == (None, ["Here"])


def test_yahoo_shows_all_its_mail_with_uidonly_a_few_at_a_time(box, store, provider):
    provider.capabilities = WITHOUT_CONDSTORE + b" UIDONLY MESSAGELIMIT=3"
    provider.script = Yahoo(window=5, limit=3)
    held = [store.deliver("INBOX", mail(f"Mail {n}"), seen=False) for n in range(8)]
    assert (box.index().problem, len(box.listed())) == (None, 8)
    store.mark(held[0], seen=True)
    store.delete(held[1])
    assert (box.index().removed, box.listed(isRemotelySeen=True)) == (1, ["Mail 0"])
    assert box.call("tag_emails", filter='subject:"Mail 2"', add=["seen"])["changedCount"] == 1


def test_mail_that_leaves_the_servers_window_is_kept(box, store, provider, monkeypatch):
    monkeypatch.setattr(source, "_WINDOW", 4)
    provider.capabilities, provider.script = WITHOUT_CONDSTORE, Yahoo(window=4, limit=100)
    held = [store.deliver("INBOX", mail(f"Mail {n}")) for n in range(3)]
    box.index()
    assert "hides older" not in notices(box.search("mail"))
    held += [store.deliver("INBOX", mail(f"Mail {n}")) for n in range(3, 7)]
    box.index()
    assert len(box.listed()) == 7 and "hides older" in notices(box.search("mail"))
    store.delete(held[5])
    box.index()
    assert box.listed() == [f"Mail {n}" for n in (0, 1, 2, 3, 4, 6)]


def test_old_mail_that_comes_into_the_servers_window_is_indexed(box, store, provider, monkeypatch):
    monkeypatch.setattr(source, "_WINDOW", 4)
    provider.capabilities, provider.script = WITHOUT_CONDSTORE, Yahoo(window=4, limit=100)
    held = [store.deliver("INBOX", mail(f"Mail {n}")) for n in range(6)]
    box.index()
    store.delete(held[4])
    box.index()
    assert box.listed() == [f"Mail {n}" for n in (1, 2, 3, 5)]


def test_a_listing_with_a_gap_loses_only_the_mail_that_is_gone(box, store, provider):
    held = [store.deliver("INBOX", mail(f"Mail {n}")) for n in range(4)]

    def with_gap(command, ask):
        return [b"* SEARCH 1 4", b"OK done"] if command.startswith(b"UID SEARCH") else None

    for script, shown in ((with_gap, (0, 3)), (None, (0, 1, 2, 3))):
        provider.script = script
        box.index()
        assert box.listed() == [f"Mail {n}" for n in shown]
    store.delete(held[1])
    provider.script = with_gap
    box.index()
    assert box.listed() == ["Mail 0", "Mail 2", "Mail 3"]


def test_a_listing_that_is_silently_cut_deletes_nothing(box, store, provider):
    provider.capabilities = WITHOUT_CONDSTORE
    for number in range(5):
        store.deliver("INBOX", mail(f"Mail {number}"))
    box.index()
    provider.script = lambda command, ask: ask(command)[-3:] if b"FETCH 1:*" in command else None
    assert (box.index().removed, len(box.listed())) == (0, 5)


@pytest.mark.parametrize("item", [b"BODY.PEEK[]", b"RFC822.SIZE"])
def test_one_bad_mail_costs_only_itself_and_is_named(box, store, provider, item):
    store.deliver("Private", mail())
    box.configure('exclude_folders = ["Private"]')
    held = [store.deliver("INBOX", mail(f"Mail {number}")) for number in range(40)]

    def yahoo(command, ask):
        lines = ask(command)
        is_asked = command.startswith(b"UID FETCH") and (item in command or b"[]" in command)
        if is_asked and held[17].key in map(uid_in, lines[:-1]):
            return [b"NO [UNAVAILABLE] UID FETCH Server error while fetching messages"]
        return lines

    provider.script = yahoo
    assert (box.index().problem, len(box.listed())) == (None, 39)
    status = box.call("index_status")
    assert (status["accounts"][0]["state"], status["failedCount"]) == ("ready", 1)
    provider.script = None
    box.index()
    assert (len(box.listed()), box.call("index_status")["failedCount"]) == (40, 0)


def test_a_followed_account_does_not_ask_for_a_bad_mail_at_every_sync(box, store, provider):
    store.deliver("INBOX", mail())
    provider.script = replying(rb"UID FETCH.*PEEK\[\]", b"NO It is damaged")
    account = box.workspace.config.accounts["it"]
    with (
        box.workspace.index.writer() as index,
        closing(runs.AccountSync(box.workspace, "it", account)) as sync,
    ):
        assert [sync.run(index).failed for _ in range(3)] == [1, 0, 0]
    assert sum(b"PEEK[]" in command for command in provider.commands) == 1
    assert box.call("index_status")["failedCount"] == 1


def test_flags_without_a_uid_go_to_no_other_mail(box, store, provider):
    store.delete(store.deliver("INBOX", mail("Gone")))
    first, _ = (store.deliver("INBOX", mail(name), seen=False) for name in ("First", "Second"))
    unasked = b"* %d FETCH (FLAGS (\\Flagged))" % first.key

    def chatty(command, ask):
        *lines, last = ask(command)
        return [*lines, unasked, last] if command.startswith(b"UID FETCH") else [*lines, last]

    provider.capabilities, provider.script = WITHOUT_CONDSTORE, chatty
    for _ in range(2):
        box.index()
        assert (box.listed(), box.listed(isRemotelyFlagged=True)) == (["First", "Second"], [])


@pytest.mark.parametrize("name", [b"Odd\tName", b'"Odd\tName"', b"{8}\r\nOdd\tName"])
def test_a_folder_with_a_tab_in_its_name_is_skipped_and_named(box, store, provider, name):
    store.deliver("INBOX", mail("Here"))
    line = b'* LIST (\\HasNoChildren) "/" ' + name
    provider.script = lambda command, ask: [line, *ask(command)] if command[:4] == b"LIST" else None
    assert (box.index().problem, box.listed()) == (None, ["Here"])
    assert re.search("'Odd Name'.*Rename", notices(box.search("here")))


def test_exchanges_stubs_are_counted_and_not_indexed(box, store):
    subject = "Retrieval using the IMAP4 protocol failed for the following message: 7"
    stub = b"From: Microsoft Exchange Server 2016\nSubject: %s\n\nError.\n" % subject.encode()
    store.deliver("Kalender", stub)
    store.deliver("INBOX", mail(subject))  # A person may write about them.
    assert (box.index().failed, box.listed()) == (1, [subject])


@pytest.mark.anyio
async def test_a_followed_account_logs_in_once(box, store, proxy):
    async with box.client() as client:
        for count in range(1, 4):
            store.deliver("INBOX", mail())
            eventually(lambda count=count: len(box.emails()) == count)
            await client.call_tool("sync_index", {})
    assert proxy.connections == 1
    eventually(lambda: b"LOGOUT" in proxy.sent[-1])
