"""The sync loop, the store, and what goes wrong with them."""

import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
from contextlib import closing, suppress

import pytest

from mailfathom.backends.common.source import MAX_MAIL_BYTES
from mailfathom.index.database import MIGRATIONS, Database
from mailfathom.index.records import PIPELINE
from mailfathom.index.writing import messages, sync_state
from mailfathom.model.errors import MailFathomError
from mailfathom.sync import parsing
from mailfathom.sync.parsing import parse_batch
from tests.support.box import Box, eventually, notices
from tests.support.builder import mail

WORDS = "harbour lantern meadow quartz ribbon saddle timber velvet walnut zephyr".split()


def deliver_many(box, count):
    chance = random.Random(1)
    for number in range(count):
        parent = "<root@example.com>" if number % 5 == 0 else None
        text = " ".join(chance.choices(WORDS, k=30))
        box.maildir.deliver(
            f"F{number % 7}", mail(f"Mail {number}", text, id=f"many{number}", references=parent)
        )


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_chain_of_replies_is_one_thread_in_any_order_and_across_folders(box, order):
    chain = [
        mail("A", id="a"),
        mail("B", id="b", in_reply_to="<a@example.com>"),
        mail("C", id="c", in_reply_to="<b@example.com>"),
    ]
    ever = set()
    for position in order:
        box.index(chain[position], folder="Sent" if position == 1 else "INBOX")
        ever |= {email["threadId"] for email in box.emails()}
    assert {email["threadId"] for email in box.emails()} == {"balizwan7vjuu"}
    for thread in ever:  # an id from before a merge still resolves
        assert box.call("get_email_content", threadId=thread)["messageCount"] == 3


def test_identity_keeps_apart_what_differs_and_joins_what_does_not(box):
    same = mail("Same")
    box.index(
        same,
        b"X-TUID: abc\n" + same,
        mail("One", message_id=None),
        mail("Two", message_id=None),
        mail("Id 1", id="x"),
        mail("Id 2", id="x"),
    )
    assert box.listed() == ["Id 1", "Id 2", "One", "Same", "Two"]


def test_bad_mail_is_named_and_the_rest_goes_on(box):
    huge = box.maildir.path(box.maildir.deliver("INBOX", mail("Huge")))
    os.truncate(huge, MAX_MAIL_BYTES + 1)
    report = box.index(
        mail("Before"),
        b"",
        b"\x00\x01 not mail",
        b'Subject: Odd\nContent-Type: text/plain; charset=""\n\nx',
        mail("After"),
    )
    assert (report.failed, report.problem, box.listed()) == (3, None, ["After", "Before", "Odd"])
    printed = box.run("status").stdout
    assert all(
        text in printed
        for text in (
            huge.name.partition(":")[0],
            "over the limit of 100 MB",
            "it is empty",
            "no mail headers",
        )
    )
    huge.unlink()
    assert (box.index().failed, box.call("index_status")["failedCount"]) == (0, 2)


def crashing_batch(batch):
    if any(b"Poison" in raw for raw, _ in batch):
        os.kill(os.getpid(), signal.SIGKILL)
    return parse_batch(batch)


def test_a_mail_that_kills_its_worker_costs_only_itself(box, monkeypatch):
    monkeypatch.setattr(parsing, "_WITHOUT_WORKERS", 0)
    monkeypatch.setattr(parsing, "parse_batch", crashing_batch)
    report = box.index(mail("One"), mail("Poison"), mail("Two"))
    assert (report.failed, box.listed()) == (1, ["One", "Two"])


def test_a_new_pipeline_derives_the_text_again_and_keeps_ids_and_vectors(hybrid, monkeypatch):
    hybrid.index(mail("One"), mail("Two"))
    before = hybrid.contents()
    for module in (sync_state, messages):
        monkeypatch.setattr(module, "PIPELINE", PIPELINE + 1)
    assert [hybrid.index().new_or_changed for _ in range(2)] == [2, 0]
    assert (hybrid.contents(), hybrid.search("one")["semanticCoverage"]) == (before, 1)
    with hybrid.database() as db:
        assert db.next_id("passages") == 3


def test_migrations_run_once_and_a_newer_file_is_refused(tmp_path):
    scripts = shutil.copytree(MIGRATIONS / "index", tmp_path / "scripts")
    with closing(Database(tmp_path / "a.db")) as db:
        db.set_meta("kept", 1)
    (scripts / "999_later.sql").write_text("ALTER TABLE meta ADD COLUMN later;")
    for _ in range(2):
        with closing(Database(tmp_path / "a.db", scripts)) as db:
            assert db.rows("SELECT value, later FROM meta WHERE key = 'kept'") == [(1, None)]
    with pytest.raises(MailFathomError, match="newer"):
        Database(tmp_path / "a.db")


def test_deleted_mail_leaves_the_text_the_words_the_vectors_and_the_vocabulary(hybrid):
    held = hybrid.maildir.deliver(
        "INBOX", mail("Concert", "The xylophonist plays.", sender="Zed <zed@example.net>")
    )
    hybrid.index(mail("Taxes", "The return is due."))
    assert hybrid.found("xylophonisf")[0] == "Concert"
    with hybrid.database() as db:
        vector = db.value(
            "SELECT vector FROM vectors WHERE rowid = (SELECT passage FROM message_passages WHERE"
            " message = 1)"
        )
        hybrid.maildir.delete(held)
        hybrid.index()
        assert [
            db.value(f"SELECT count(*) FROM {table}") for table in ("bodies", "vectors", "people")
        ] == [1, 1, 2]
        assert db.rows("SELECT * FROM vocabulary WHERE term = 'xylophonist'") == []
    assert "Concert" not in hybrid.found("xylophonist")
    assert "Spelling" not in notices(hybrid.search("xylophonisf"))
    hybrid.mailbox.admin.remove("mail")
    assert vector not in hybrid.bytes_on_disk()


def test_an_account_that_the_config_does_not_list_is_not_served(box):
    box.index(mail("Secret", "xylophonist"))
    stored_id = box.id_of("Secret")
    (box.home / "config.toml").write_text("")
    assert (box.listed(), box.found("xylophonist"), box.call("index_status")["messageCount"]) == (
        [],
        [],
        0,
    )
    assert "xylophonist" not in notices(box.search("xylophonisf"))
    assert "failure" in box.call("get_email_content", storedEmailIds=[stored_id])["emails"][0]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_after_kills_the_index_ends_as_an_uninterrupted_one(hybrid, stop):
    deliver_many(hybrid, 700)
    hybrid.mailbox.admin.add(hybrid.maildir.root)
    chance = random.Random(stop)
    for _ in range(4):
        with subprocess.Popen(
            hybrid.command("index"), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as process:
            process.stderr.read(1)  # a progress bar: it is at work
            with suppress(subprocess.TimeoutExpired):
                process.wait(chance.uniform(0, 1.2))
            process.send_signal(stop)
            assert (
                b"Traceback" not in process.stderr.read()
            )  # which ends only when the workers have
        assert hybrid.call("index_status")["failedCount"] == 0
    hybrid.index()
    fresh = Box(hybrid.folder, home="fresh")
    fresh.index()
    assert hybrid.contents() == fresh.contents()
    assert hybrid.call("index_status")["semanticCoverage"] == 1


def test_a_full_disk_is_named_and_the_next_run_goes_on(box):
    box.index(mail("First"))
    deliver_many(box, 250)
    limited = box.run(
        "index", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
    )
    assert limited.returncode == 1
    assert "full" in limited.stderr and "Traceback" not in limited.stderr
    assert box.run("index").returncode == 0
    assert box.call("count_emails")["totalCount"] == 251


@pytest.mark.parametrize("offset", [0, 16_384])
def test_a_damaged_index_names_its_remedy_which_works(box, offset):
    box.maildir.deliver("INBOX", mail("Kept"))
    box.run("index", box.maildir.root)
    with (box.home / "index.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 150_000)
    for command in (("search", "kept"), ("index",), ("doctor",)):
        failed = box.run(*command)
        assert failed.returncode == 1 and "mailfathom rebuild" in failed.stderr + failed.stdout
    assert box.run("rebuild").returncode == 0
    assert box.listed() == ["Kept"]


@pytest.mark.anyio
@pytest.mark.parametrize(
    "store", ["maildir", "mbox", "applemail", "notmuch", "imap"], indirect=True
)
async def test_a_server_follows_new_changed_and_deleted_mail(box, store):
    store.deliver("INBOX", mail("First"))
    async with box.client():
        eventually(lambda: box.listed() == ["First"])
        held = store.deliver("INBOX", mail("Second"), seen=False)
        eventually(lambda: box.listed(isRemotelySeen=False) == ["Second"])
        store.mark(held, seen=True)
        eventually(lambda: not box.listed(isRemotelySeen=False))
        store.delete(held)
        eventually(lambda: box.listed() == ["First"])


@pytest.mark.anyio
async def test_two_servers_and_a_command_share_an_index_and_one_takes_over(hybrid):
    deliver_many(hybrid, 400)
    hybrid.mailbox.admin.add(hybrid.maildir.root)

    def is_embedded(count):
        status = hybrid.call("index_status")
        return (status["messageCount"], status["semanticCoverage"]) == (count, 1)

    with subprocess.Popen(hybrid.command("serve"), stdin=subprocess.PIPE) as first:
        eventually(lambda: hybrid.call("index_status")["messageCount"])
        async with hybrid.client() as second:
            await second.list_tools()
            assert hybrid.run("index").returncode == 0
            assert is_embedded(400)
            first.kill()
            hybrid.maildir.deliver("F0", mail("Dentist", "Your teeth will be cleaned on Monday."))
            eventually(lambda: is_embedded(401))
            found = await second.call_tool(
                "search_emails", {"queryText": "oral hygiene appointment"}
            )
            assert found.structured_content["matches"][0]["summary"]["subject"] == "Dentist"
    with hybrid.database() as db:  # ids are never reused, so nothing was done twice
        assert [db.next_id(table) for table in ("messages", "locations", "passages")] == [402] * 3
    assert not hybrid.workspace.home.log_file.exists()


@pytest.mark.anyio
async def test_sync_index_syncs_and_searches_answer_during_a_rebuild(box):
    deliver_many(box, 400)
    box.index()
    box.maildir.deliver("F0", mail("Late"))
    async with box.client("--no-sync") as client:
        assert (await client.call_tool("sync_index", {})).structured_content["accounts"][0][
            "newOrChanged"
        ] == 1
    with subprocess.Popen(box.command("rebuild"), stdout=subprocess.PIPE) as rebuild:
        while rebuild.poll() is None:
            assert (box.found("late"), box.call("count_emails")["totalCount"]) == (["Late"], 401)
        assert b"401 new or changed" in rebuild.stdout.read()
