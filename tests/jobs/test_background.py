"""A server's background process: there is one, and it comes back when it dies."""

import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import psutil
import pytest

from mailfathom.backends.applemail.source import AppleMail
from mailfathom.jobs import supervisor
from mailfathom.system.locks import is_being_done, job_lock
from tests.support.box import eventually, notices
from tests.support.builder import mail
from tests.support.stores import AppleMailStore


def children_of_server(box):
    processes = psutil.Process().children()
    (server,) = (p for p in processes if p.status() != "zombie" and str(box.home) in p.cmdline())
    return server.children()


@pytest.mark.anyio
@pytest.mark.parametrize("flag", ["--watch", "--no-sync"])
async def test_requests_join_one_process_while_it_embeds(hybrid, flag):
    hybrid.maildir.deliver("INBOX", mail())
    hybrid.mailbox.admin.add(hybrid.maildir.root)
    states = []
    async with hybrid.client(flag) as client:

        async def sync(**arguments):
            states.append(
                (await client.call_tool("sync_index", arguments)).structured_content["state"]
            )

        with job_lock(hybrid.workspace.home, "embed"):  # So the embedding lasts as long as we like.
            for _ in range(5):
                await sync()
            async with anyio.create_task_group() as tasks:
                for _ in range(6):
                    tasks.start_soon(lambda: sync(rebuild=True))
            assert (states, len(children_of_server(hybrid))) == (["finished"] * 11, 1)
        eventually(lambda: hybrid.call("index_status")["semanticCoverage"] == 1)
        if flag == "--no-sync":  # The process ends with its work, and comes back on request.
            eventually(lambda: not children_of_server(hybrid))
            await sync()
            assert states[-1] == "finished"


@pytest.mark.anyio
async def test_a_killed_process_is_started_again_and_the_log_says_so(box):
    box.index(mail("First"))
    async with box.client() as client:
        await client.call_tool("sync_index", {})
        (child,) = children_of_server(box)
        child.kill()
        box.maildir.deliver("INBOX", mail("Second"))
        eventually(lambda: box.listed() == ["First", "Second"])
        assert not child.is_running()
    assert "died (signal 9)" in box.run("doctor").stdout


def test_while_the_process_is_down_everyone_says_so(box, monkeypatch):
    monkeypatch.setattr(supervisor, "_FIRST_PAUSE_SECONDS", 1000)
    box.index(mail("First"))
    box.mailbox.keep_fresh()
    assert box.call("sync_index")["state"] == "finished"
    assert box.call("list_accounts")["synchronizationEnabled"]
    box.workspace.supervisor._worker._process.kill()
    eventually(lambda: "has died" in notices(box.search("first")))
    assert box.call("index_status")["accounts"][0]["state"] == "stale"
    assert not box.call("list_accounts")["synchronizationEnabled"]
    assert (box.run("doctor").returncode, "has died" in box.run("status").stdout) == (1, True)
    assert box.call("sync_index")["state"] == "finished"  # A request ends the pause.
    eventually(lambda: box.call("index_status")["accounts"][0]["state"] == "ready")
    box.mailbox.close()


@pytest.mark.parametrize("store", ["imap"], indirect=True)
def test_following_goes_on_once_another_process_has_got_past_a_refusal(box, store):
    store.deliver("INBOX", mail("First"))
    box.configure('exclude_folders = ["Private"]')
    box.mailbox.keep_fresh()
    eventually(lambda: "which is no folder" in notices(box.call("index_status")))
    store.deliver("Private", mail("Diagnosis"))
    assert box.run("index").returncode == 0
    store.deliver("INBOX", mail("Second"))
    eventually(lambda: box.listed() == ["First", "Second"])


def test_apple_mail_is_woken_only_by_its_own_account_and_the_envelope_index(box):
    own, other = (AppleMailStore(box.folder / "Mail", uuid) for uuid in ("AAAA", "BBBB"))
    held = [store.deliver("INBOX", mail()) for store in (own, other)]
    woken = threading.Event()
    with AppleMail(own.root, "AAAA").watch(woken.set):
        woken.clear()
        other.path(held[1]).write_bytes(b"changed")
        (own.root / "V10/MailData/Signatures.plist").write_bytes(b"changed")
        assert not woken.wait(0.3)
        own.mark(held[0], seen=False)
        assert woken.wait(30)


def test_asking_whether_a_job_is_being_done_does_not_look_like_doing_it(box):
    home = box.mailbox.home
    with job_lock(home, "job"):
        assert is_being_done(home, "job")
    with ThreadPoolExecutor(4) as threads:
        assert not any(threads.map(lambda _: is_being_done(home, "job"), range(400)))
