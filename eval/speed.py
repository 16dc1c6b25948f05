"""MailFathom and its peers on the same mail, through the interfaces that users call."""

import sys
import time
from contextlib import AsyncExitStack
from statistics import median
from zlib import crc32

import anyio
import numpy as np

from eval import textbook
from eval.bench import MAILFATHOM, Bench, call, connected, megabytes_in, ours, percentiles, row, run
from eval.corpora import varied, write_maildir
from eval.peers import AppleMailMcp, Notmuch, keywords, mu_index
from eval.sets import queries_of
from mailfathom.inference.engine import load_engine
from mailfathom.inference.manifest import ENGLISH, manifest_for
from mailfathom.inference.torch_engine import SentenceTransformersEngine
from mailfathom.mail.parse import parse
from mailfathom.mail.passages import passages, with_subject

CORPUS = "enron-inboxes"
BARE_SERVER = "from mcp.server import MCPServer; MCPServer('bare').run()"


def compare(title, our_figure, peer, their_figure):
    row(title, our_figure, peer, their_figure, our_figure / their_figure)


def indexing(bench):
    """Indexing without embedding, the whole process: seconds (best of 2 turns), and megabytes"""
    modern = bench.made(
        "usrp-40000", lambda root: write_maildir(root, varied(bench.files("usrp-users"), 40_000))
    )
    for name, root, files in (
        (CORPUS, bench.corpus(CORPUS), bench.files(CORPUS)),
        (modern.name, modern, sorted(modern.glob("*/cur/*"))),
    ):
        peer = AppleMailMcp(bench, name, files)
        turns = [
            (
                run(
                    MAILFATHOM, "index", root, "--no-embed", "--home", home := bench.fresh("timed")
                ),
                *peer.index(),
            )
            for _ in range(2)
        ]
        our_seconds, their_seconds, their_size = map(min, zip(*turns, strict=True))
        compare(name, our_seconds, "apple-mail-mcp", their_seconds)
        compare("size", megabytes_in(home), "apple-mail-mcp", their_size)
        if name == CORPUS:
            compare(
                "size with vectors", megabytes_in(bench.home(CORPUS)), "apple-mail-mcp", their_size
            )


def xapian(bench):
    """The indexers that build on Xapian: seconds and megabytes"""
    row("notmuch", *Notmuch(bench, CORPUS).index())
    row("mu", *mu_index(bench, CORPUS))


def embedding(bench):
    """Passages a second, on the same passages"""
    messages = [parse(path.read_bytes()) for path in bench.files(CORPUS)[::100]]
    texts = [
        with_subject(message.subject, passage)
        for message in messages
        for passage in passages(message.body)
    ]
    rates = []
    for engine in (
        load_engine(manifest_for(ENGLISH)),
        SentenceTransformersEngine(manifest_for(ENGLISH)),
    ):
        engine.run(texts[:32])
        started = time.perf_counter()
        engine.run(texts)
        rates.append(len(texts) / (time.perf_counter() - started))
    compare(f"{len(texts)} passages", rates[0], "sentence-transformers", rates[1])


def searching(bench):
    """Search over stdio, 20 results: p50 / p95 in milliseconds"""
    anyio.run(_searching, bench)


async def _searching(bench):
    home, apple, notmuch = (
        bench.home(CORPUS),
        AppleMailMcp(bench, CORPUS, bench.files(CORPUS)),
        Notmuch(bench, CORPUS),
    )
    apple.index(afresh=False)
    notmuch.index()
    baseline = bench.made(
        f"textbook-{CORPUS}", lambda folder: textbook.build(bench.mailbox(CORPUS).home, folder)
    )
    others = [one.alternatives for one in queries_of(bench, "vague")]
    servers = {
        "lexical": (
            ours(home, "--no-sync", "--lexical"),
            "search_emails",
            lambda q: {"queryText": q},
        ),
        "hybrid": (ours(home, "--no-sync"), "search_emails", lambda q: {"queryText": q}),
        # These queries have no alternatives, so each borrows those of another Enron query.
        "hybrid, with alternatives": (
            ours(home, "--no-sync"),
            "search_emails",
            lambda q: {"queryText": q, "alternatives": others[crc32(q.encode()) % len(others)]},
        ),
        "apple-mail-mcp, OR": (
            apple.client(),
            "search",
            lambda q: {"query": " OR ".join(keywords(q).split()), "limit": 20},
        ),
        "apple-mail-mcp": (apple.client(), "search", lambda q: {"query": keywords(q), "limit": 20}),
        "mcp-server-notmuch": (
            notmuch.client(),
            "mail_search",
            lambda q: {"query": keywords(q), "limit": 20},
        ),
        "textbook": (
            connected(sys.executable, "-m", "eval.textbook", baseline),
            "search",
            lambda q: {"query": q},
        ),
    }
    async with AsyncExitStack() as stack:
        clients = {
            name: await stack.enter_async_context(server) for name, (server, *_) in servers.items()
        }

        async def measure(queries):
            """The servers take turns, 25 queries each, so that noise hits all alike."""
            times = {name: [] for name in servers}
            for start in range(0, len(queries), 25):
                for name, (_, tool, arguments) in servers.items():
                    times[name] += [
                        (await call(clients[name], tool, arguments(q)))[0]
                        for q in queries[start : start + 25]
                    ]
            return {name: percentiles(values) for name, values in times.items()}

        await measure(["warming up", "meeting"])
        await anyio.sleep(5)  # apple-mail-mcp syncs when it starts
        known, common = (
            await measure(bench.queries("known-item")[::2]),
            await measure(["enron"] * 25),
        )
    for mode, peer in (
        ("lexical", "apple-mail-mcp, OR"),
        ("lexical", "apple-mail-mcp"),
        ("lexical", "mcp-server-notmuch"),
        ("hybrid", "textbook"),
        ("hybrid, with alternatives", "textbook"),
    ):
        compare(f"known-item, {mode}", known[mode], peer, known[peer])
    compare("`enron`, lexical", common["lexical"], "apple-mail-mcp", common["apple-mail-mcp"])


def starting(bench):
    """From a cold process: seconds, the median of 7"""
    home = bench.home(CORPUS)

    async def until_initialized(server):
        started = time.perf_counter()
        async with server:
            return time.perf_counter() - started

    turns = [
        [
            anyio.run(until_initialized, server)
            for server in (ours(home), connected(sys.executable, "-c", BARE_SERVER))
        ]
        for _ in range(7)
    ]
    our_seconds, their_seconds = np.median(turns, axis=0).tolist()
    compare("`initialize`", our_seconds, "a bare MCP SDK server", their_seconds)
    search = ["search", "who approved the pipeline outage", "--home", home]
    for title, arguments in (
        ("`search`, lexical", [*search, "--lexical"]),
        ("`search`, hybrid", search),
        ("`--help`", ["--help"]),
    ):
        row(title, median(run(MAILFATHOM, *arguments) for _ in range(7)))


if __name__ == "__main__":
    Bench(__doc__, [indexing, xapian, embedding, searching, starting]).run()
