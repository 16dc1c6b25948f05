"""What reading costs in tokens, and what cleaning keeps."""

import re
from collections import Counter
from email import message_from_bytes
from statistics import median

import anyio
from lxml import html

from eval.bench import Bench, call, ours, row, snapshot_of
from mailfathom import Mailbox
from mailfathom.mail.charsets import decode
from mailfathom.mail.parse import parse
from mailfathom.model import links
from tests.support.builder import mail
from tests.support.tokens import count_tokens

CORPORA = (
    "enron-inboxes",
    "enron-mailboxes",
    "enron-kaminski",
    "enron-berkeley",
    "spamassassin-ham",
    "chinese-ham",
)


def completeness(bench):
    """Files, the locations that the index has for them, and failures"""
    for name in (*CORPORA, "formats"):
        home = bench.home(name, "--lexical")
        with snapshot_of(home) as snapshot:
            locations = len(snapshot.locations.id)
        row(
            name,
            len(bench.files(name)) if name in CORPORA else "",
            locations,
            Mailbox(home, lexical=True).index_status().failed_count,
        )


def cleaning(bench):
    """What cleaning keeps"""
    changes = Counter()
    for path in bench.files("enron-kaminski"):
        raw = path.read_bytes()
        body = parse(raw).body
        before = _without_links(decode(message_from_bytes(raw).get_payload(decode=True)))
        after = _without_links(links.restored(body.text, body.links))
        if before == after:
            changes["the same"] += 1
        elif re.sub(r"[\x00-\x1f\x7f-\x9f]", "", before) == after:
            changes["lost only control characters"] += 1
        else:
            changes["changed"] += 1
    row("enron-kaminski, white space and links aside", dict(changes))
    shares = {}
    for path in sorted(bench.corpus("formats").glob("postmark-templates/*/content.html")):
        page = html.fromstring(path.read_bytes())
        for hidden in page.xpath("//head | //style | //*[@class='preheader']"):
            hidden.drop_tree()
        visible = Counter(re.findall(r"\w+", " ".join(page.xpath("//text()"))))
        kept = Counter(re.findall(r"\w+", parse(mail(text=None, html=path.read_text())).body.text))
        shares[path.parent.name] = (visible & kept).total() / visible.total()
    row(
        f"visible words kept, the least of {len(shares)} Postmark templates",
        f"{min(shares.values()):.1%}",
    )


def _without_links(text):
    return re.sub(r"\s+", "", re.sub(r"""https?://[^\s<>"]+""", "", text))


def tokens(bench):
    """Tokens, as GPT-2 counts them"""
    anyio.run(_tokens, bench)


async def _tokens(bench):
    async with ours(
        bench.home("spamassassin-ham", "--lexical"), "--no-sync", "--lexical"
    ) as client:
        row(
            "the list of read tools",
            count_tokens(
                [
                    t.model_dump(by_alias=True, exclude_none=True)
                    for t in (await client.list_tools()).tools
                ]
            ),
        )
        pages, cursor = [], ""
        while cursor is not None:
            result = (await call(client, "triage_emails", {"cursor": cursor}))[1].structured_content
            pages, cursor = [*pages, result], result.get("nextCursor")
        sizes = list(map(count_tokens, pages))
        row(
            "`triage_emails`: the first page, the median, the largest",
            sizes[0],
            median(sizes),
            max(sizes),
        )
        row(
            "pages with all 50 rows",
            f"{sum(len(page['emails']) == 50 for page in pages)} of {len(pages)}",
        )
    async with ours(bench.home("enron-inboxes"), "--no-sync") as client:
        results = [
            (await call(client, "search_emails", {"queryText": query}))[1]
            for query in bench.queries("known-item")[:100]
        ]
        sizes = [count_tokens(result.content[0].text) for result in results]
        row("a default search: the median, the largest", median(sizes), max(sizes))


def gource(bench):
    """`export_gource` of enron-inboxes: milliseconds, as the server's first call"""

    async def measure():
        async with ours(
            bench.home("enron-inboxes"),
            "--no-sync",
            "--lexical",
            "--allow-export",
            bench.fresh("export"),
        ) as client:
            await client.list_tools()
            milliseconds, result = await call(client, "export_gource", {})
            row(f"{result.structured_content['lineCount']:,} lines", milliseconds)

    anyio.run(measure)


if __name__ == "__main__":
    Bench(__doc__, [completeness, cleaning, tokens, gource]).run()
