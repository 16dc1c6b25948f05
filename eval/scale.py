"""A million mails: real ones, varied so that they do not collapse into copies.

Their vectors are real ones with noise added, which serves for timing only.
"""

import shutil
import time
from contextlib import closing
from unittest import mock

import anyio
import numpy as np

from eval.bench import (
    MAILFATHOM,
    Bench,
    call,
    megabytes_in,
    megabytes_of_children,
    ours,
    row,
    run,
    run_watched,
    snapshot_of,
    timings,
)
from eval.corpora import varied, write_maildir
from mailfathom.index import blocks
from mailfathom.index import vectors as vector_cache
from mailfathom.index.database import Database
from mailfathom.index.writing.backlog import Backlog
from mailfathom.inference.engine import load_engine, quantise
from tests.support.builder import mail
from tests.support.stores import MaildirStore

CORPUS, COUNT = "enron-inboxes", 1_000_000


def maildir(bench):
    return bench.made(
        "large", lambda root: write_maildir(root, varied(bench.files(CORPUS), COUNT), folders=200)
    )


def indexing(bench):
    """Indexing without embedding"""
    small = min(
        run(MAILFATHOM, "index", bench.corpus(CORPUS), "--no-embed", "--home", bench.fresh("timed"))
        for _ in range(2)
    )
    index = (
        MAILFATHOM,
        "index",
        maildir(bench),
        "--no-embed",
        "--home",
        (home := bench.fresh("large-home")),
    )
    seconds, peak = run_watched(*index)
    row(
        "seconds, and share of the rate on enron-inboxes",
        seconds,
        f"{COUNT / seconds / (len(bench.files(CORPUS)) / small):.0%}",
    )
    row("megabytes of memory, workers included", peak)
    row("seconds for a sync with nothing new", run(*index))
    _give_vectors(bench.home(CORPUS) / "index.db", home / "index.db")
    row("megabytes on disk, with vectors", megabytes_in(home))


def _give_vectors(small, large):
    """Each mail gets the vectors of the mail that it was made from, with noise."""
    chance = np.random.default_rng(0)
    with closing(Database(small)) as real, closing(Database(large)) as db:
        by_id = {}
        for internet_id, vector in real.execute(
            "SELECT internet_id, vector FROM message_passages JOIN messages m ON m.id = message"
            " CROSS JOIN vectors ON vectors.rowid = passage ORDER BY message, position"
        ):
            by_id[internet_id] = by_id.get(internet_id, b"") + vector
        Backlog(db).use_model(real.meta("model"), 384)
        number = 0
        with db.writing():
            for message, internet_id in db.rows("SELECT id, internet_id FROM messages"):
                held = np.frombuffer(
                    by_id.get(internet_id) or by_id.get(internet_id.partition(".")[2], b""), np.int8
                ).reshape(-1, 384)
                for position, vector in enumerate(
                    quantise(held + 8 * chance.standard_normal(held.shape, np.float32))
                ):
                    number += 1
                    db.execute(
                        "INSERT INTO passages VALUES (?, ?); INSERT INTO message_passages VALUES"
                        " (NULL, ?, ?, ?);"
                        "INSERT INTO vectors (rowid, vector) VALUES (?, vec_int8(?))",
                        (number, number, message, position, number, number, vector.tobytes()),
                    )
            db.execute("DELETE FROM backlog")
        blocks.keep_ready(db)
        db.checkpoint()
        row("passages", f"{number:,}")


def searching(bench):
    """Over stdio, in hybrid mode: p50 / p95 in milliseconds"""
    anyio.run(_searching, bench)


async def _searching(bench):
    home, queries = bench.work / "large-home", bench.queries("known-item")
    async with ours(home, "--no-sync") as client:
        row("the first search", (await call(client, "search_emails", {"queryText": "first"}))[0])
        filters = {
            "no filter": {},
            "a broad filter": {"receivedOnOrAfter": "2001-06-01"},
            "a narrow filter": {"senderAddress": "kay.mann@enron.com"},
        }
        for turn, (title, given) in enumerate(filters.items()):
            row(
                title,
                await timings(
                    client,
                    "search_emails",
                    [{"queryText": query, **given} for query in queries[turn::6]],
                ),
            )
        row("megabytes of memory", megabytes_of_children())
        store = MaildirStore(maildir(bench))
        held = store.deliver("INBOX", mail(f"One more at {time.time()}"))
        run(MAILFATHOM, "index", "--home", home)
        store.delete(held)
        row(
            "the first search after one new mail",
            (await call(client, "search_emails", {"queryText": "one more"}))[0],
        )


def under_load(bench):
    """Searching enron-inboxes while enron-mailboxes is taken in: p50 / p95 in milliseconds"""
    anyio.run(_under_load, bench)


async def _under_load(bench):
    home, queries = (
        bench.fresh("loaded"),
        [{"queryText": query} for query in bench.queries("known-item")],
    )
    shutil.copytree(bench.home(CORPUS), home, dirs_exist_ok=True)
    async with ours(home) as client:
        await client.list_tools()
        await anyio.sleep(4)
        row("idle", await timings(client, "search_emails", queries[:150]))
        with (home / "config.toml").open("a") as config:
            config.write(
                f'\n[accounts.more]\nkind = "maildir"\npath = "{bench.corpus("enron-mailboxes")}"\n'
            )
        await anyio.sleep(2)
        row("while indexing", await timings(client, "search_emails", queries[:150]))
        while (await call(client, "index_status", {}))[1].structured_content["accounts"][1][
            "state"
        ] != "ready":
            await anyio.sleep(1)
        row("while embedding", await timings(client, "search_emails", queries[:150]))

        async def one_of_eight(start):
            async with ours(home) as other:
                await timings(
                    other, "search_emails", queries[start : start + 20]
                )  # it raises on an error

        async with anyio.create_task_group() as group:
            for number in range(8):
                group.start_soon(one_of_eight, 20 * number)
        row("eight more servers at once", "no errors")


def recall(bench):
    """The share of the exact top 10 that the candidate stage keeps, on enron-inboxes' vectors"""
    home, tops = bench.home(CORPUS), []
    queries = [query for name in ("known-item", "vague") for query in bench.queries(name)[:150]]
    for most_exact in (10**9, 0):
        with mock.patch.object(vector_cache, "_MOST_EXACT", most_exact), snapshot_of(home) as index:
            everything = np.ones(len(index.messages), bool)
            embedded = quantise(load_engine(index.embedder).run(queries))
            cosines = (index.vectors.similarities(q, everything) for q in embedded)
            tops.append([np.argsort(-sum(pair), kind="stable")[:10] for pair in cosines])
    row(
        f"{len(queries)} queries",
        f"{np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*tops, strict=True)]):.1%}",
    )


if __name__ == "__main__":
    Bench(__doc__, [indexing, searching, under_load, recall]).run()
