"""What IMAP and JMAP must both do, against Dovecot and Cyrus."""

import sys
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import anyio
import pytest

from mailfathom.backends.common import remote
from mailfathom.backends.imap import session as imap_session
from mailfathom.index.mirror.database import MailDatabase
from mailfathom.model.errors import Refused
from mailfathom.sync import mirror, runs
from tests.support.box import Box, eventually, notices, unfenced
from tests.support.builder import days_ago, mail
from tests.support.servers import free_port

pytestmark = pytest.mark.parametrize("store", ["imap", "jmap"], indirect=True)


def requests(proxy):
    """The round trips after logging in."""
    return [
        sent
        for sent in proxy.sent
        if b"POST " in sent[:5]
        or any(word in sent for word in (b"EXAMINE", b"LIST", b"UID ", b"ENABLE"))
    ]


def test_reading_sets_no_flag_and_a_rebuild_needs_no_server(box, store, proxy):
    store.deliver("INBOX", mail("Unread", files=[("a.txt", b"inside")]), seen=False)
    box.index()
    assert [flags - {"$hasattachment"} for _, flags in store.mails("INBOX")] == [set()]
    before, proxy.connections = box.contents(), 0
    for path in box.home.glob("index.db*"):
        path.unlink()
    box = Box(box.folder)
    assert box.mailbox.admin.rebuild()[0].new_or_changed == 1
    assert (
        unfenced(box.call("read_attachment", storedEmailId=box.id_of("Unread"))["text"]) == "inside"
    )
    assert (box.contents(), proxy.connections) == (before, 0)


def test_nothing_new_takes_few_round_trips_and_a_move_no_download(box, store, proxy):
    held = store.deliver("INBOX", mail("Large", "padding " * 20_000))
    box.index()
    proxy.sent.clear()
    box.index()
    assert len(requests(proxy)) == (1 if store.account["kind"] == "jmap" else 2 + 6)  # six folders
    store.move(held, "Archive")
    proxy.received_bytes = 0
    box.index()
    assert (box.one("Large")["folderAlias"], proxy.received_bytes < 50_000) == ("Archive", True)


def test_since_and_the_size_limit_bound_the_copy_and_say_so(box, store):
    store.deliver("INBOX", mail("Old"), arrived=datetime(2019, 6, 1, tzinfo=UTC))
    store.deliver("INBOX", mail("Large", "Größe counts.", files=[("big.bin", bytes(300_000))]))
    box.only_account(store.account, since="2020-01-01", max_message_mb=0.1)
    box.index()
    large = box.one("Large")
    assert (box.listed(), box.text("Large")) == (["Large"], "Größe counts.")
    assert (large["contentAvailability"], large["attachmentNames"]) == (
        "exceededSizeLimit",
        ["big.bin"],
    )
    assert "only back to 2020-01-01" in notices(box.search("old"))
    with pytest.raises(Refused, match="max_message_mb"):
        box.call("read_attachment", storedEmailId=large["storedEmailId"])
    box.only_account(store.account)
    box.index()
    assert (box.listed(), box.id_of("Large")) == (["Large", "Old"], large["storedEmailId"])
    assert box.call("save_attachment", storedEmailId=large["storedEmailId"])["sizeBytes"] == 300_000


def test_dropped_connections_resume_with_the_newest_mail_first(box, store, proxy, monkeypatch):
    for age in range(12):
        store.deliver(
            ("INBOX", "Sent")[age % 2],
            mail(f"{age:02}", "padding", files=[("noise", Random(age).randbytes(20_000))]),
            arrived=days_ago(100 * age + 50),
        )
    monkeypatch.setattr(mirror, "_BATCH_MAILS", 1)
    monkeypatch.setattr(runs, "_PAUSES", ())
    monkeypatch.setattr(imap_session, "_MOST_RECONNECTS", 0)
    proxy.cut_after = 90_000
    assert "connection" in box.index().problem
    assert 0 < len(first := box.listed()) < 12 and first == [
        f"{age:02}" for age in range(len(first))
    ]
    assert "complete back to" in notices(box.search("padding"))
    monkeypatch.setattr(runs, "_PAUSES", (0.01,))
    assert (box.index().problem, len(box.listed()), box.search("zzz")["notices"]) == (None, 12, [])


def test_a_stalled_server_is_reported_and_other_accounts_go_on(box, store, proxy, monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(runs, "_PAUSES", ())
    proxy.is_stalled = True
    box.add_account("local", **box.maildir.account)
    box.index(mail("Local"))
    assert box.listed() == ["Local"] and "answer" in notices(box.search("local"))


@pytest.mark.anyio
async def test_a_wrong_password_is_tried_once_and_appears_nowhere(box, store, proxy):
    wrong = {"TEST_SECRET": "hunter2-wrong"}
    failed = box.run("index", env=wrong)
    assert failed.returncode == 1 and "rejected" in failed.stderr and proxy.connections == 1
    async with box.client(env=wrong) as client:
        eventually(box.workspace.home.log_file.exists)
        result = await client.call_tool("index_status", {})
        assert "rejected" in result.structured_content["accounts"][0]["problem"]
        await anyio.sleep(2.5)  # past the first retry of any other fault
    assert proxy.connections == 2
    assert b"hunter2" not in box.bytes_on_disk() + failed.stderr.encode()


def test_login_stores_only_a_secret_that_works(box, store):
    box.only_account({key: value for key, value in store.account.items() if key != "secret_env"})
    assert (
        "mailfathom login it"
        in box.run(
            "index",
            env=(
                keyring := {
                    "PYTHON_KEYRING_BACKEND": "tests.support.keyring.FileKeyring",
                    "TEST_KEYRING": str(box.folder / "ring"),
                }
            ),
        ).stderr
    )
    assert "rejected" in box.run("login", "it", input="wrong\n", env=keyring).stderr
    assert not (box.folder / "ring").exists()
    assert (
        box.run("login", "it", input="secret\n", env=keyring).returncode
        == box.run("index", env=keyring).returncode
        == 0
    )
    assert (
        "secret_command" in box.run("login", "it", input="secret\n").stderr
    )  # there is no keyring


def test_an_expired_token_is_asked_for_again(box, store):
    store.deliver("INBOX", mail("Here"))
    asked = box.folder / "asked"
    script = (
        f"import os; p = {str(asked)!r}; print('secret' if os.path.exists(p) else 'expired');"
        " open(p, 'w')"
    )
    account = {key: value for key, value in store.account.items() if key != "secret_env"}
    box.only_account(
        account,
        secret_command=[sys.executable, "-c", script],
        **{"auth": "xoauth2"} if account["kind"] == "imap" else {},
    )
    assert (box.index().problem, box.listed()) == (None, ["Here"])


def test_an_account_that_is_suddenly_empty_or_away_keeps_its_mail(box, store):
    held = store.deliver("INBOX", mail("Only"))
    store.account["exclude_folders"] = ["Trash"]
    box.only_account(store.account)
    box.index()
    box.only_account(
        store.account,
        url=store.account["url"].replace(str(store.server.port), str(free_port())),
    )
    assert ("cannot be reached" in box.index().problem, box.listed()) == (True, ["Only"])
    store.delete(held)
    box.only_account(store.account)
    assert ("vanished" in box.index().problem, box.listed()) == (True, ["Only"])


def test_an_exclusion_takes_effect_while_the_server_is_away_and_a_rebuild_keeps_the_fault(
    box, store
):
    store.deliver("INBOX", mail("Open"))
    store.deliver("Private", mail("Diagnosis", "xylophonist"))
    box.index()
    away = store.account["url"].replace(str(store.server.port), str(free_port()))
    box.only_account(store.account, url=away, exclude_folders=["Private"])
    box.index()
    assert b"xylophonist" not in box.bytes_on_disk()
    with closing(MailDatabase(box.workspace.home)) as db:
        assert db.value("SELECT count(*) FROM mails") == 1
    assert box.mailbox.admin.rebuild()[0].new_or_changed == 1
    assert "cannot be reached" in notices(box.search("open"))


@pytest.mark.parametrize("cure", [("rebuild", "--download"), ("remove", "it")])
@pytest.mark.parametrize("is_in_the_middle", [False, True])
def test_a_damaged_copy_is_named_and_can_be_cured(box, store, cure, is_in_the_middle):
    store.deliver("INBOX", mail("Kept", files=[("noise", Random(1).randbytes(600_000))]))
    gone = store.deliver("INBOX", mail("Gone"))
    box.run("index")
    store.delete(gone)
    with closing(MailDatabase(box.workspace.home)) as db:
        db.checkpoint()
    with box.workspace.home.mail_file.open("r+b") as file:
        file.seek(400_000 if is_in_the_middle else 0)
        file.write(bytes(32_768))
    for command in ("rebuild", "doctor", "status"):
        done = box.run(command)
        assert "mail.db" in done.stdout + done.stderr and "--download" in done.stdout + done.stderr
    assert box.run(*cure).returncode == 0
    assert box.listed() == (["Kept"] if "rebuild" in cure else [])
