"""How today's mail reads, on the list archive usrp-users, through a real MCP client."""

import re
from itertools import pairwise

import anyio

from eval.bench import Bench, call, ours, row
from mailfathom.mail.mime import open_mail
from mailfathom.text.language import STOP_WORDS

CORPUS = "usrp-users"
# These patterns are wider than the product's rules, and share nothing with them.
FOOTER = re.compile(r"USRP-users mailing list --|usrp-users-leave@")
BANNER = re.compile(
    r"originate[ds] (from )?outside|external (sender|e-?mail)|do not (click|open) (on )?(any )?link"
    r"|LearnAboutSender|intended (only |solely )?(for|recipient).{0,60}(addressee|recipient|person)"
    r"|received this (e-?mail|message) in error|scanned for viruses",
    re.I | re.S,
)


async def _each_mail(client, **arguments):
    cursor = ""
    while cursor is not None:
        _, page = await call(client, "list_emails", {"pageSize": 100, "cursor": cursor})
        for email in page.structured_content["emails"]:
            ids = {"storedEmailIds": [email["storedEmailId"]]}
            _, read = await call(client, "get_email_content", ids | arguments)
            yield email, read.structured_content["emails"][0]["content"]
        cursor = page.structured_content.get("nextCursor")


def bodies(bench):
    """Bodies as they are read by default: how many, and those with a footer, a banner, or either"""

    async def measure():
        async with ours(bench.home(CORPUS), "--no-sync") as client:
            texts = [c["body"]["plainText"]["text"] async for _, c in _each_mail(client)]
        found = [(bool(FOOTER.search(text)), bool(BANNER.search(text))) for text in texts]
        counts = [*map(sum, zip(*found, strict=True)), sum(map(any, found))]
        row(len(texts), *(f"{count} ({count / len(texts):.2%})" for count in counts))

    anyio.run(measure)


def pictures(bench):
    """Picture parts in the raw mail; pictures that are listed; and those that can be read"""
    parts = (p for path in bench.files(CORPUS) for p in open_mail(path.read_bytes())[1].leaves())
    in_mime = sum(part.media_type.startswith("image/") for part in parts)

    async def measure():
        listed = readable = 0
        async with ours(bench.home(CORPUS), "--no-sync") as client:
            async for email, content in _each_mail(client, headChars=0):
                for file in content["attachments"]:
                    if file["mediaType"].startswith("image/"):
                        place = {key: (email | file)[key] for key in ("storedEmailId", "position")}
                        answer = await client.call_tool("read_attachment", place)
                        listed += 1
                        readable += any(block.type == "image" for block in answer.content)
        row(in_mime, listed, readable)

    anyio.run(measure)


def _words(text):
    return re.findall(r"[^\W_]+", text.lower())


def _own_words(raw):
    """Go by the plain part, which the product does not read where there is HTML."""
    plain = next((p for p in open_mail(raw)[1].leaves() if p.media_type == "text/plain"), None)
    text = plain.content.decode("utf-8", "replace") if plain else ""
    history = re.search(r"(?m)^\W*(From|De|Von|Da|发件人|-+ ?Original Message)\W*[:：-]", text)
    lines = text[: history.start() if history else None].splitlines()
    return _words(" ".join(line for line in lines if not line.lstrip().startswith(">")))


def _is_from(snippet, own):
    """Links are written differently in the two parts, so half of the word pairs is enough."""
    words, pairs = _words(snippet), set(pairwise(own))
    if len(words) < 2:
        return set(words) <= set(own)
    return 2 * sum(pair in pairs for pair in pairwise(words)) >= len(words) - 1


def snippets(bench):
    """Matches with a hit in their own words, and the share whose first snippet is from those"""
    raws = (path.read_bytes() for path in bench.files(CORPUS))
    own = {open_mail(raw)[0].first("message-id").strip(): _own_words(raw) for raw in raws}

    async def measure():
        verdicts = []
        async with ours(bench.home(CORPUS), "--no-sync") as client:
            for query in bench.queries("recalled"):
                _, result = await call(client, "search_emails", {"queryText": query})
                for match in result.structured_content["matches"]:
                    words = own.get(match["summary"].get("internetMessageId"), [])
                    if set(words).intersection(_words(query)) - STOP_WORDS:
                        verdicts.append(_is_from(match["snippets"][0], words))
        row(len(verdicts), f"{sum(verdicts) / len(verdicts):.1%}")

    anyio.run(measure)


if __name__ == "__main__":
    Bench(__doc__, [bodies, pictures, snippets]).run()
