"""Every read tool, page and command, on a small mailbox and on the million of `eval.scale`.

Each call has other arguments, so that none is answered from what an earlier one left.
"""

import random
import time

import anyio
import httpx2

from eval.bench import MAILFATHOM, Bench, call, megabytes_of_children, ours, percentiles, row, run
from mailfathom import Mailbox
from tests.support.browser import origin_of, served

CALLS = 30
GROUPS = ("sender", "recipient", "domain", "folder", "month", "thread", "list")


class Inputs:
    """Arguments that are drawn from the mailbox itself."""

    def __init__(self, home, queries):
        chance = random.Random(0)
        self.queries = chance.sample(queries, CALLS)
        with Mailbox(home, lexical=True) as mailbox:
            found = (mailbox.search(query).matches for query in chance.sample(queries, CALLS))
            self.mails = [chance.choice(matches).summary for matches in found if matches]
            self.files = mailbox.find_attachments(page_size=CALLS).attachments
        self.ids = [mail.stored_email_id for mail in self.mails]
        self.threads = [mail.thread_id for mail in self.mails]
        self.names = [mail.sender_address.partition("@")[0] for mail in self.mails]
        self.filters = [chance.choice(_filters_like(mail)) for mail in self.mails]


def _filters_like(mail):
    word = max(mail.subject.split(), key=lambda word: word.isalpha() * len(word), default="")
    word = word if word.isalpha() else "meeting"
    return [
        f"after:{mail.received_at:%Y/%m/%d}",
        f"from:{mail.sender_address}",
        f'to:"{mail.sender_address.partition("@")[0]}" or {word}',
        f"subject:{word} is:unread",
        f'folder:"{mail.folder_alias}" before:{mail.received_at:%Y/%m/%d}',
    ]


def tool_calls(inputs):
    filters = [{"filter": text} for text in inputs.filters]
    ever = {"receivedOnOrAfter": "1990-01-01"}
    return {
        "search_emails": [{"queryText": query} for query in inputs.queries],
        "list_emails": filters,
        "triage_emails": filters,
        "count_emails": [one | {"groupBy": GROUPS[n % 7]} for n, one in enumerate(filters)],
        "count_emails of everything": [{"groupBy": by} for by in GROUPS * 2],
        "list_pending": [
            one | ever | {"direction": ("owed", "waiting")[n % 2]} for n, one in enumerate(filters)
        ],
        "find_people": [{"name": name[:-1] or name} for name in inputs.names],
        "find_attachments": [{"queryText": query} for query in inputs.queries],
        "read_attachment": [
            {"storedEmailId": file.stored_email_id, "position": file.position}
            for file in inputs.files
            if file.media_type.startswith(("text/", "image/", "application/pdf"))
        ],
        "list_events": filters,
        "get_email_content": [{"threadId": id_} for id_ in inputs.threads],
        "get_thread_overview": [{"threadId": id_} for id_ in inputs.threads],
        "find_related_threads": [{"threadId": id_} for id_ in inputs.threads],
        "prepare_reply": [{"storedEmailId": id_} for id_ in inputs.ids],
        "list_accounts": [{}] * 10,
        "index_status": [{}] * 10,
    }


def page_calls(inputs):
    return {
        "the newest mail": [("/", {})] * 10,
        "a search": [("/", {"q": query}) for query in inputs.queries],
        "a filter": [("/", {"q": f"from:{mail.sender_address}"}) for mail in inputs.mails],
        "a conversation": [(f"/mail/{id_}", {}) for id_ in inputs.ids],
        "an original": [(f"/mail/{id_}/html", {}) for id_ in inputs.ids],
        "a person": [("/people", {"q": name}) for name in inputs.names],
        **{
            path: [(path, {})] * 5
            for path in (
                "/attachments",
                "/people",
                "/subscriptions",
                "/pending",
                "/agenda",
                "/status",
            )
        },
    }


def commands(inputs):
    query, id_ = inputs.queries[0], inputs.ids[0]
    return {
        "search": ["search", query],
        "search --lexical": ["search", query, "--lexical"],
        "list": ["list", "--filter", inputs.filters[0]],
        "count": ["count", "--by", "sender"],
        "pending": ["pending"],
        "people": ["people", inputs.names[0]],
        "attachments": ["attachments", query],
        "events": ["events"],
        "related": ["related", id_],
        "show": ["show", id_],
        "status": ["status"],
    }


def _report(title, times):
    if times:
        row(title, times[0], percentiles(times[1:]))


async def _time_tools(home, inputs):
    async with ours(home, "--no-sync") as client:
        for title, calls in tool_calls(inputs).items():
            _report(title, [(await call(client, title.split()[0], one))[0] for one in calls])
        row("megabytes of memory after every tool", megabytes_of_children())


def _time_pages(home, inputs):
    command = [MAILFATHOM, "web", "--no-sync", "--home", home]
    with served(command) as address, httpx2.Client(trust_env=False, timeout=60) as http:
        http.get(address)

        def milliseconds(path, parameters):
            started = time.perf_counter()
            http.get(origin_of(address) + path, params=parameters).raise_for_status()
            return 1000 * (time.perf_counter() - started)

        for title, calls in page_calls(inputs).items():
            _report(f"page: {title}", [milliseconds(*one) for one in calls])


def measure(home, queries):
    inputs = Inputs(home, queries)
    anyio.run(_time_tools, home, inputs)
    _time_pages(home, inputs)
    for title, words in commands(inputs).items():
        row(f"command: {title}", 1000 * run(MAILFATHOM, *words, "--home", home))


def small(bench):
    """usrp-users, in milliseconds: the first call, and p50 / p95 of the others"""
    measure(bench.home("usrp-users"), bench.queries("recalled"))


def million(bench):
    """The million, in milliseconds: the first call, and p50 / p95 of the others"""
    measure(bench.work / "large-home", bench.queries("known-item") + bench.queries("questions"))


if __name__ == "__main__":
    Bench(__doc__, [small, million]).run()
