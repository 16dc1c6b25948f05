"""Local sources: rates, live updates, memory, and kills."""

import random
import shutil
import subprocess
import sys
import time
from itertools import cycle
from statistics import median

import anyio
import psutil

from eval.bench import (
    MAILFATHOM,
    Bench,
    call,
    ours,
    percentiles,
    row,
    run,
    run_watched,
    seconds_until,
)
from eval.corpora import varied
from eval.peers import AppleMailMcp
from tests.support.box import Box
from tests.support.builder import mail
from tests.support.stores import MaildirStore, mbox_entry

CORPUS, RELEASE = "enron-inboxes", "537c553"


def write_mbox(folder, mails):
    with (folder / "all.mbox").open("wb") as file:
        file.writelines(map(mbox_entry, mails))


def rates(bench):
    """enron-inboxes in each format: seconds to index, and for a sync with nothing new"""
    files = bench.files(CORPUS)
    paths = {
        "Maildir": bench.corpus(CORPUS),
        "emlx": AppleMailMcp(bench, CORPUS, files).home / "Library/Mail",
        "mbox": bench.made(
            "mbox", lambda folder: write_mbox(folder, (path.read_bytes() for path in files))
        ),
    }
    for name, path in paths.items():
        first = min(
            run(MAILFATHOM, "index", path, "--no-embed", "--home", home := bench.fresh("timed"))
            for _ in range(2)
        )
        row(
            name,
            first,
            median(run(MAILFATHOM, "index", "--no-embed", "--home", home) for _ in range(5)),
        )


def large_mbox(bench):
    """An mbox of 2 GB: seconds and megabytes of memory, workers included; seconds for an append"""
    path = (
        bench.made(
            "large-mbox", lambda folder: write_mbox(folder, varied(bench.files(CORPUS), 550_000))
        )
        / "all.mbox"
    )
    index = MAILFATHOM, "index", path, "--no-embed", "--home", bench.fresh("timed")
    figures = run_watched(*index)
    with path.open("ab") as file:
        file.write(mbox_entry(mail(f"Appended at {time.time()}")))
    row(f"{path.stat().st_size / 1e9:.2f} GB", *figures, run(*index))


def delivery(bench):
    """A running server on enron-inboxes: the median and the worst of 10 deliveries, in seconds"""
    box = Box(bench.fresh("live"), lexical=False)
    shutil.copytree(bench.home(CORPUS), box.home)
    maildir, folder = MaildirStore(bench.corpus(CORPUS)), "dean-c/inbox"

    def searchable_and_embedded(number):
        held.append(maildir.deliver(folder, mail(f"Delivery {number}")))
        first = seconds_until(
            lambda: box.call("count_emails", filter="from:ana@example.com")["totalCount"] > number
        )
        return first, first + seconds_until(
            lambda: box.call("index_status")["semanticCoverage"] == 1
        )

    async def measure():
        async with ours(box.home) as client:
            await client.list_tools()
            times = []
            for number in range(10):
                await anyio.sleep(2 if number else 5)
                times.append(searchable_and_embedded(number))
            for title, values in zip(
                ("searchable", "embedded"), zip(*times, strict=True), strict=True
            ):
                row(title, median(values), max(values))
            await anyio.sleep(2)
            processes = psutil.Process().children(recursive=True)
            before = sum(sum(process.cpu_times()[:2]) for process in processes)
            await anyio.sleep(20)
            row(
                "idle, share of a core",
                f"{(sum(sum(process.cpu_times()[:2]) for process in processes) - before) / 20:.2%}",
            )

    held = []
    try:
        anyio.run(measure)
    finally:
        for one in held:
            maildir.delete(one)


def upgrade(bench):
    """An index of enron-inboxes from release 0.1.0, searched while a server upgrades it"""

    def check_out(folder):
        run("git", "archive", "--output", folder / "release.tar", RELEASE)
        shutil.unpack_archive(folder / "release.tar", folder)

    release, home = bench.made("release", check_out), bench.fresh("upgraded")
    index = ["index", bench.corpus(CORPUS), "--no-embed", "--home", home]
    seconds = run(
        sys.executable, "-P", "-m", "mailfathom", *index, env={"PYTHONPATH": str(release)}
    )
    row("seconds for that release to index it", seconds)

    async def measure():
        started, times = time.perf_counter(), []
        async with ours(home, "--lexical") as client:
            for query in cycle(bench.queries("known-item")):
                milliseconds, result = await call(client, "search_emails", {"queryText": query})
                times.append(milliseconds)
                if "earlier release" not in " ".join(result.structured_content["notices"]):
                    break
                await anyio.sleep(0.2)
        row("seconds to upgrade", time.perf_counter() - started)
        row(
            f"milliseconds: the first search, and {len(times)} more",
            times[0],
            percentiles(times[1:]),
        )

    anyio.run(measure)


def kills(bench):
    """kill -9 at 50 random moments, each of a fresh index, and then a run to the end"""
    chance, folder = random.Random(0), bench.fresh("kills")
    files = bench.files("spamassassin-ham")
    for number, path in enumerate(files[:600]):
        MaildirStore(folder / "mail").deliver(f"F{number % 5}", path.read_bytes()[: 1500 + number])
    whole = Box(folder, lexical=False, home="whole")
    seconds = run(*whole.command("index", folder / "mail"))
    equal = 0
    for number in range(50):
        box = Box(folder, lexical=False, home=str(number))
        with subprocess.Popen(
            box.command("index", folder / "mail"),
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        ) as process:
            time.sleep(seconds * chance.random() ** 2)  # more of them early, while mail is written
            process.kill()
        box.call("index_status")
        box.index()
        equal += (box.contents(), box.search("linux")["matches"]) == (
            whole.contents(),
            whole.search("linux")["matches"],
        )
    row("ended as an uninterrupted run", f"{equal} of 50")


if __name__ == "__main__":
    Bench(__doc__, [rates, large_mbox, delivery, upgrade, kills]).run()
