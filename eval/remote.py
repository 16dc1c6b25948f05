"""IMAP and JMAP: 10,000 mails, with 50 ms added to each round trip by a proxy on loopback."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import anyio

from eval.bench import Bench, row, run, seconds_until
from tests.support.box import Box
from tests.support.builder import mail
from tests.support.remote_stores import ImapStore, JmapStore, crlf
from tests.support.servers import Proxy, Server

COUNT, DELAY = 10_000, 0.05
os.environ["TEST_SECRET"] = "secret"
MBSYNC = """IMAPStore far\nHost 127.0.0.1\nPort {port}\nUser {user}\nPass secret
SSLType None\nAuthMechs LOGIN\n
MaildirStore near\nPath {folder}/\nInbox {folder}/INBOX\n
Channel all\nFar :far:\nNear :near:\nPatterns *\nCreate Near\nSync Pull\nSyncState *\n"""


def mails(bench):
    return [crlf(path.read_bytes()) for path in bench.files("enron-inboxes")[::4][:COUNT]]


def box_for(bench, name, account):
    box = Box(bench.fresh(name))
    box.add_account("it", **account)
    return box


def sync(box):
    return run(*box.command("index"))


def killed_ten_times(bench, server, account, whole):
    """Each time another eleventh has arrived, or a pause has ended."""
    box = box_for(bench, "killed", account)
    process = subprocess.Popen(
        box.command("index"), stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    during = 0
    for turn in range(1, 11):
        while box.call("count_emails")["totalCount"] < turn * COUNT / 13 and process.poll() is None:
            time.sleep(0.05)
        during += process.poll() is None
        server.kill()
        server.start()
    status = process.wait()
    row(
        f"the server killed 10 times, {during} of them during the sync",
        f"exit status {status}",
        "equal" if box.contents() == whole.contents() else "NOT EQUAL",
    )


def imap(bench):
    """Dovecot"""
    with Server("dovecot") as server, Proxy(server.port, DELAY) as proxy:
        store, raws = ImapStore(server), mails(bench)
        for start in range(0, COUNT, 500):
            store.client.multiappend(
                ("INBOX", "Archive")[start % 1000 > 0], raws[start : start + 500]
            )
        flags = [store.mails(folder) for folder in ("INBOX", "Archive")]
        box, folder = (
            box_for(bench, "imap", account := proxy.url_for(store.account)),
            bench.fresh("mbsync"),
        )
        (folder / "config").write_text(
            MBSYNC.format(port=proxy.port, user=store.user, folder=folder)
        )
        theirs = run("mbsync", "-c", folder / "config", "all")
        row("first sync, seconds", sync(box), "mbsync", theirs)
        proxy.sent.clear()
        sync(box)
        row(
            "commands with nothing new, for 6 folders",
            " ".join(sent.split()[1].decode() for sent in proxy.sent),
        )
        proxy.delay = 4 * DELAY  # so that ten kills fit into the sync
        killed_ten_times(bench, server, account, box)
        proxy.delay = DELAY
        store.reconnect()
        row(
            "flags on the server",
            "unchanged"
            if flags == [store.mails(folder) for folder in ("INBOX", "Archive")]
            else "CHANGED",
        )

        async def new_mail():
            async with box.client():
                for number in range(3):
                    await anyio.sleep(5)
                    store.deliver("INBOX", mail())
                    row(
                        "new mail is searchable after",
                        seconds_until(
                            lambda n=number: len(box.emails(filter="from:ana@example.com")) > n
                        ),
                    )

        anyio.run(new_mail)


def jmap(bench):
    """Cyrus, with its extension for batches of blobs"""
    with (
        Server("cyrus", "jmap_nonstandard_extensions: yes") as server,
        Proxy(server.port, DELAY) as proxy,
    ):
        store = JmapStore(server)
        inbox = {store.mailbox("INBOX"): True}
        with ThreadPoolExecutor(3) as threads:
            blobs = list(threads.map(store.client.upload, mails(bench)))
        for start in range(0, COUNT, 500):
            store.call(
                "Email/import",
                emails={
                    str(n): {"blobId": blob, "mailboxIds": inbox}
                    for n, blob in enumerate(blobs[start : start + 500])
                },
            )
        accepted = store.call("Email/query", limit=1, calculateTotal=True)["total"]
        state = store.call("Email/get", ids=[])["state"]
        box = box_for(bench, "jmap", account := proxy.url_for(store.account))
        seconds, count, lanes = (
            sync(box),
            box.call("count_emails")["totalCount"],
            store.client.most_requests,
        )
        row(
            f"first sync of {count:,} of the {accepted:,} that the server took, seconds",
            seconds,
            f"one by one, {lanes} requests at once would need",
            count * DELAY / lanes,
        )
        proxy.sent.clear()
        sync(box)
        row(
            "requests with nothing new",
            " ".join(sent.split()[0].decode() for sent in proxy.sent if b" HTTP/1.1" in sent),
        )
        killed_ten_times(bench, server, account, box)
        row(
            "mail on the server",
            "unchanged" if state == store.call("Email/get", ids=[])["state"] else "CHANGED",
        )


if __name__ == "__main__":
    Bench(__doc__, [imap, jmap]).run()
