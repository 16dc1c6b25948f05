"""IMAP against Dovecot and JMAP against Cyrus."""

import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import anyio
import httpx2
import pytest

from mailfathom.errors import Refused
from mailfathom.ingest import accounts, mirror
from mailfathom.sources import remote
from mailfathom.sources.imap import source as imap_source
from mailfathom.sources.jmap.client import Client
from mailfathom.store import copies
from mailfathom.store.database import open_mail_db
from tests.support.box import Box, eventually, notices, unfenced
from tests.support.builder import days_ago, mail
from tests.support.gmail import Gmail
from tests.support.servers import Proxy, Server, free_port
from tests.support.stores import ImapStore

both = pytest.mark.parametrize("store", ["imap", "jmap"], indirect=True)
imap, jmap = (pytest.mark.parametrize("store", [kind], indirect=True) for kind in ("imap", "jmap"))


def reconfigure(box, account, **keys):
    (box.home / "config.toml").unlink(missing_ok=True)
    box.add_account("it", **account | keys)


@pytest.fixture
def proxy(box, store):
    with Proxy(store.server.port) as proxy:
        reconfigure(box, proxy.url_for(store.account))
        yield proxy


def requests(proxy):
    """The round trips after logging in."""
    return [
        sent
        for sent in proxy.sent
        if b"POST " in sent[:5]
        or any(word in sent for word in (b"EXAMINE", b"LIST", b"UID ", b"ENABLE"))
    ]


@both
def test_reading_sets_no_flag_and_a_rebuild_needs_no_server(box, store, proxy):
    store.deliver("INBOX", mail("Unread", files=[("a.txt", b"inside")]), seen=False)
    box.index()
    assert [flags - {"$hasattachment"} for _, flags in store.mails("INBOX")] == [set()]
    before, proxy.connections = box.contents(), 0
    for path in box.home.glob("index.db*"):
        path.unlink()
    box = Box(box.folder)
    assert accounts.rebuild(box.library)[0].read == 1
    assert (
        unfenced(box.call("read_attachment", storedEmailId=box.id_of("Unread"))["text"]) == "inside"
    )
    assert (box.contents(), proxy.connections) == (before, 0)


@both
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


@both
def test_since_and_the_size_limit_bound_the_copy_and_say_so(box, store):
    store.deliver("INBOX", mail("Old"), arrived=datetime(2019, 6, 1, tzinfo=UTC))
    store.deliver("INBOX", mail("Large", "Größe counts.", files=[("big.bin", bytes(300_000))]))
    reconfigure(box, store.account, since="2020-01-01", max_message_mb=0.1)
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
    reconfigure(box, store.account)
    box.index()
    assert (box.listed(), box.id_of("Large")) == (["Large", "Old"], large["storedEmailId"])
    assert box.call("save_attachment", storedEmailId=large["storedEmailId"])["sizeBytes"] == 300_000


@both
def test_dropped_connections_resume_with_the_newest_mail_first(box, store, proxy, monkeypatch):
    for age in range(12):
        store.deliver(
            ("INBOX", "Sent")[age % 2],
            mail(f"{age:02}", "padding", files=[("noise", Random(age).randbytes(20_000))]),
            arrived=days_ago(100 * age + 50),
        )
    monkeypatch.setattr(mirror, "_BATCH_MAILS", 1)
    monkeypatch.setattr(accounts, "_PAUSES", ())
    monkeypatch.setattr(imap_source, "_MOST_RECONNECTS", 0)
    proxy.cut_after = 90_000
    assert "connection" in box.index().problem
    assert 0 < len(first := box.listed()) < 12 and first == [
        f"{age:02}" for age in range(len(first))
    ]
    assert "complete back to" in notices(box.search("padding"))
    monkeypatch.setattr(accounts, "_PAUSES", (0.01,))
    assert (box.index().problem, len(box.listed()), box.search("zzz")["notices"]) == (None, 12, [])


@both
def test_a_stalled_server_is_reported_and_other_accounts_go_on(box, store, proxy, monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(accounts, "_PAUSES", ())
    proxy.is_stalled = True
    box.add_account("local", **box.maildir.account)
    box.index(mail("Local"))
    assert box.listed() == ["Local"] and "answer" in notices(box.search("local"))


@both
@pytest.mark.anyio
async def test_a_wrong_password_is_tried_once_and_appears_nowhere(box, store, proxy):
    wrong = {"TEST_SECRET": "hunter2-wrong"}
    failed = box.run("index", env=wrong)
    assert failed.returncode == 1 and "rejected" in failed.stderr and proxy.connections == 1
    async with box.client(env=wrong) as client:
        eventually(box.library.home.log_file.exists)
        result = await client.call_tool("index_status", {})
        assert "rejected" in result.structured_content["accounts"][0]["problem"]
        await anyio.sleep(2.5)  # past the first retry of any other fault
    assert proxy.connections == 2
    assert b"hunter2" not in box.bytes_on_disk() + failed.stderr.encode()


@both
def test_login_stores_only_a_secret_that_works(box, store):
    reconfigure(box, {key: value for key, value in store.account.items() if key != "secret_env"})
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


@both
def test_an_expired_token_is_asked_for_again(box, store):
    store.deliver("INBOX", mail("Here"))
    asked = box.folder / "asked"
    script = (
        f"import os; p = {str(asked)!r}; print('secret' if os.path.exists(p) else 'expired');"
        " open(p, 'w')"
    )
    account = {key: value for key, value in store.account.items() if key != "secret_env"}
    reconfigure(
        box,
        account,
        secret_command=[sys.executable, "-c", script],
        **{"auth": "xoauth2"} if account["kind"] == "imap" else {},
    )
    assert (box.index().problem, box.listed()) == (None, ["Here"])


@both
def test_an_account_that_is_suddenly_empty_or_away_keeps_its_mail(box, store):
    held = store.deliver("INBOX", mail("Only"))
    store.account["exclude_folders"] = ["Trash"]
    reconfigure(box, store.account)
    box.index()
    reconfigure(
        box,
        store.account,
        url=store.account["url"].replace(str(store.server.port), str(free_port())),
    )
    assert ("cannot be reached" in box.index().problem, box.listed()) == (True, ["Only"])
    store.delete(held)
    reconfigure(box, store.account)
    assert ("vanished" in box.index().problem, box.listed()) == (True, ["Only"])


@imap
def test_a_new_uidvalidity_lists_the_folder_again(box, store):
    store.deliver("Work", mail("Before"))
    box.index()
    store.client.delete_folder("Work")
    store.deliver("Work", mail("Afterwards"))
    box.index()
    assert (box.listed(), box.text("Afterwards")) == (["Afterwards"], "Some words.")


def test_without_condstore_changes_are_still_followed(box):
    with Server("dovecot", "imap_capability = IMAP4rev1 UIDPLUS") as server:
        store = ImapStore(server)
        box.add_account("it", **store.account)
        marked, deleted = (
            store.deliver("INBOX", mail(name), seen=False) for name in ("Marked", "Deleted")
        )
        box.index()
        store.mark(marked, seen=True)
        store.delete(deleted)
        store.deliver("INBOX", mail("New"))
        box.index()
        assert box.listed() == box.listed(isRemotelySeen=True) == ["Marked", "New"]


def test_a_certificate_is_verified_before_any_secret_is_sent(box):
    server = Server("dovecot")
    key, certificate = server.folder.with_suffix(".key"), server.folder.with_suffix(".pem")
    options = (
        "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()
    )
    subprocess.run(
        ["openssl", "req", *options, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    key.chmod(0o644)
    port = free_port()
    server.extra = (
        f"ssl = yes\nssl_cert = <{certificate}\nssl_key = <{key}\nservice imap-login"
        f" {{\ninet_listener imaps {{\nport = {port}\n}}\n}}"
    )
    with server:
        store = ImapStore(server)
        store.deliver("INBOX", mail("Here"))
        for url in (store.account["url"], f"imaps://127.0.0.1:{port}"):
            reconfigure(box, store.account, url=url)
            assert "certificate" in box.index().problem
            reconfigure(box, store.account, url=url, ca_file=str(certificate))
            assert (box.index().problem, box.listed()) == (None, ["Here"])
    key.unlink()
    certificate.unlink()


def test_gmail_gives_each_mail_once_with_its_labels(box):
    with Gmail() as gmail:
        everything = "[Gmail]/All Mail"
        gmail.mails = {
            1: (everything, 11, '"\\\\Inbox" Work', mail("Labelled")),
            2: (everything, 12, "Private", mail("Secret")),
            9: ("[Gmail]/Spam", 19, "Private", mail()),
        }
        box.add_account("it", **gmail.account, exclude_folders=["Private"])
        box.index()
        assert (
            box.listed(),
            box.one("Labelled")["alsoIn"],
            box.listed(keyword="work", folders=["role:Inbox"]),
        ) == (["Labelled"], ["Work", everything], ["Labelled"])
        gmail.mails[2] = (everything, 12, "", gmail.mails[2][3])
        gmail.mails[3] = ("[Gmail]/Spam", *gmail.mails.pop(1)[1:])
        box.index()
        assert (box.listed(), box.one("Labelled")["folderAlias"], gmail.downloaded) == (
            ["Secret"],
            "[Gmail]/Spam",
            [11, 12],
        )


def test_gmails_daily_limit_and_an_answer_without_a_body(box, monkeypatch):
    with Gmail() as gmail:
        gmail.mails = {
            uid: ("[Gmail]/All Mail", uid, "", mail(f"Day {uid}", "x " * 2000)) for uid in (1, 2, 3)
        }
        box.add_account("it", **gmail.account)
        gmail.sends_bodies = False
        assert ("did not deliver" in box.index().problem, box.listed()) == (True, [])
        gmail.sends_bodies = True
        monkeypatch.setattr(imap_source, "_GMAIL_DAILY_BYTES", 7000)
        assert ("daily" in box.index().problem, box.listed()) == (True, ["Day 2", "Day 3"])
        tomorrow = copies._hour() + 25
        monkeypatch.setattr(copies, "_hour", lambda: tomorrow)
        assert (box.index().problem, len(box.listed())) == (None, 3)


@jmap
def test_jmap_pages_a_burst_follows_a_rename_and_takes_a_token(box, store):
    first = store.deliver("Work", mail("First"))
    reconfigure(
        box,
        {"kind": "jmap", "url": store.account["url"]},
        secret_command=["cat", str(store.server.folder / "token")],
    )
    box.index()
    assert box.one("First")["remoteId"] == first.key
    for number in range(45):
        store.deliver("INBOX", mail(f"Burst {number}"))
    assert box.index().read == 45
    store.call("Mailbox/set", update={store.mailbox("Work"): {"name": "Jobs"}})
    assert (box.index().read, box.one("First")["folderAlias"], len(box.listed())) == (0, "Jobs", 46)


def answering(monkeypatch, fake):
    """This Cyrus never throttles or loses a state, so `fake` may answer in its place."""
    real = Client._send

    def send(client, method, url, secret, content):
        answer = fake(url, content.get("json"))
        return real(client, method, url, secret, content) if answer is None else answer

    monkeypatch.setattr(Client, "_send", send)


@jmap
def test_a_lost_state_lists_everything_again(box, store, monkeypatch):
    store.deliver("INBOX", mail("Kept"))
    gone = store.deliver("INBOX", mail("Gone"))
    box.index()
    store.delete(gone)
    mailboxes = store.call("Mailbox/get")
    lost = {
        "methodResponses": [
            ["Mailbox/get", mailboxes, "0"],
            ["error", {"type": "cannotCalculateChanges"}, "1"],
        ]
    }
    answering(
        monkeypatch,
        lambda _, body: httpx2.Response(200, json=lost) if "Email/changes" in str(body) else None,
    )
    assert (box.index().problem, box.listed()) == (None, ["Kept"])


@jmap
def test_retry_after_is_obeyed_also_by_the_next_sync(box, store, proxy, monkeypatch):
    store.deliver("INBOX", mail("Here"))
    waits = ["0", "0"]
    answering(
        monkeypatch,
        lambda *_: httpx2.Response(429, headers={"Retry-After": waits.pop()}) if waits else None,
    )
    assert (box.index().problem, box.listed()) == (None, ["Here"])
    waits.append("3600")
    proxy.connections = 0
    assert all("throttling" in box.index().problem for _ in range(2)) and proxy.connections == 0


@jmap
def test_a_download_that_is_redirected_to_another_host_goes_without_the_secret(
    box, store, monkeypatch
):
    store.deliver("INBOX", mail("Here"))
    with Proxy(store.server.port) as other:
        own = f":{store.server.port}/jmap/download"
        answering(
            monkeypatch,
            lambda url, _: (
                httpx2.Response(
                    302, headers={"Location": url.replace(str(store.server.port), str(other.port))}
                )
                if own in url
                else None
            ),
        )
        box.index()
        assert other.sent and b"authorization" not in b"".join(other.sent).lower()


@imap
def test_a_mail_that_makes_the_server_hang_up_costs_only_itself(box, store):
    for number in range(5):
        store.deliver("INBOX", mail(f"Mail {number}"))
    files = (store.server.folder / "mail" / store.user / "cur").iterdir()
    (damaged,) = (path for path in files if b"Mail 2" in path.read_bytes())
    damaged.chmod(0)
    box.index()
    assert box.listed() == ["Mail 0", "Mail 1", "Mail 3", "Mail 4"]
    damaged.chmod(0o600)
    assert (box.index().problem, len(box.listed())) == (None, 5)


@jmap
def test_a_blob_that_the_server_fails_on_costs_only_itself(box, store, monkeypatch):
    store.deliver("INBOX", mail("Fine"))
    blob = store.call("Email/get", ids=[store.deliver("INBOX", mail()).key])["list"][0]["blobId"]
    answering(monkeypatch, lambda url, _: httpx2.Response(500) if blob in url else None)
    assert ("did not deliver 1" in box.index().problem, box.listed()) == (True, ["Fine"])


@both
def test_an_exclusion_takes_effect_while_the_server_is_away_and_a_rebuild_keeps_the_fault(
    box, store
):
    store.deliver("INBOX", mail("Open"))
    store.deliver("Private", mail("Diagnosis", "xylophonist"))
    box.index()
    away = store.account["url"].replace(str(store.server.port), str(free_port()))
    reconfigure(box, store.account, url=away, exclude_folders=["Private"])
    box.index()
    assert b"xylophonist" not in box.bytes_on_disk()
    with closing(open_mail_db(box.library.home)) as db:
        assert db.value("SELECT count(*) FROM mails") == 1
    assert accounts.rebuild(box.library)[0].read == 1
    assert "cannot be reached" in notices(box.search("open"))


def test_a_view_of_all_mail_does_not_show_an_excluded_folder(box):
    with Server("dovecot", "namespace inbox {\nmailbox All {\nspecial_use = \\All\n}\n}") as server:
        store = ImapStore(server)
        store.copy(store.deliver("Private", mail("Diagnosis")), "All")
        box.add_account("it", **store.account, exclude_folders=["Private"])
        assert (box.index().problem, box.listed()) == (None, [])
