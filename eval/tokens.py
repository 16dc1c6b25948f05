"""What answers cost an assistant, in GPT-2's tokens, on usrp-users."""

import json
import random
import re

import anyio
import numpy as np

from eval.bench import Bench, call, ours, row, snapshot_of
from mailfathom.model.ids import thread_id
from tests.support.tokens import count_tokens

CORPUS = "usrp-users"


def tool_list(bench):
    """The list of read tools, as compact JSON"""

    async def measure(*options):
        async with ours(bench.home(CORPUS), "--no-sync", *options) as client:
            tools = (await client.list_tools()).tools
        listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
        return count_tokens(json.dumps(listed, separators=(",", ":"), ensure_ascii=False))

    row("detailed", anyio.run(measure))
    row("concise", anyio.run(measure, "--concise"))


def searches(bench):
    """A default search, over the recalled queries: the median and the most"""

    async def measure(*options):
        async with ours(bench.home(CORPUS), "--no-sync", *options) as client:
            calls = [{"queryText": query} for query in bench.queries("recalled")[:100]]
            results = [(await call(client, "search_emails", one))[1] for one in calls]
        counts = [count_tokens(result.content[0].text) for result in results]
        return int(np.median(counts)), max(counts)

    row("detailed", *anyio.run(measure))
    row("concise", *anyio.run(measure, "--concise"))


def threads(bench):
    """Threads read concisely: calls, tokens, and the share that is not the mails' words"""
    home = bench.home(CORPUS)
    with snapshot_of(home) as snapshot:
        keys, sizes = np.unique(
            snapshot.messages.thread[snapshot.locations.message], return_counts=True
        )
    groups = {
        "the longest": keys[np.argsort(-sizes)[:1]].tolist(),
        "40 of 10 mails or more": random.Random(0).sample(keys[sizes >= 10].tolist(), 40),
        "40 of 3 to 9 mails": random.Random(0).sample(
            keys[(sizes >= 3) & (sizes < 10)].tolist(), 40
        ),
    }

    async def measure():
        async with ours(home, "--no-sync", "--concise") as client:
            for title, chosen in groups.items():
                texts = [text for key in chosen for text in await _read(client, thread_id(key))]
                total = sum(map(count_tokens, texts))
                # A mail's own words are the indented lines that are not quotations.
                own = [line for t in texts for line in re.findall(r"(?m)^ (?![> ]*>).*\n", t)]
                row(title, len(texts), total, f"{1 - count_tokens(''.join(own)) / total:.0%}")

    anyio.run(measure)


async def _read(client, thread):
    texts, arguments = [], {"threadId": thread}
    while True:
        texts.append((await call(client, "get_email_content", arguments))[1].content[0].text)
        way_on = re.search(r"(?m)^Note: .* startAt (\d+)(?: and offset (\d+))?", texts[-1])
        if not way_on:
            return texts
        arguments |= {"startAt": int(way_on[1]), "offset": int(way_on[2] or 0)}


if __name__ == "__main__":
    Bench(__doc__, [tool_list, searches, threads]).run()
