"""Rewords notices and errors for a person, who has neither tools nor their arguments."""

import re
from typing import Literal

Place = Literal["terminal", "page"]

# Each row has what a model is told, then the same for the terminal, and then for the page.
_WORDINGS = [
    ("; use find_attachments", "; see `mailfathom attachments`", "; see Attachments"),
    ("; see index_status", "; see `mailfathom status`", "; see Status"),
    ("index_status has", "`mailfathom status` has", "Status has"),
    (" list_accounts has all.", " `mailfathom accounts` has all.", ""),
    ("list_accounts has", "`mailfathom accounts` has", "`mailfathom accounts` has"),
    (" To list mail use list_emails.", " To list mail, run `mailfathom list`.", ""),
    ("to list mail use list_emails", "to list mail, run `mailfathom list`", ""),
    ("need search_emails", "need `mailfathom search`", "need a search"),
    ("count_emails by list", "`mailfathom count --by list`", "Subscriptions, under People,"),
    ("set receivedOnOrAfter, or filter by date", "add --filter newer_than:1y", 'choose "Any time"'),
    (" correctSpelling false turns", " Quotation marks turn", " Quotation marks turn"),
    ("includeJunkMail does", "--junk does", '"Include junk" does'),
    ('scope "all" lifts', "--scope all lifts", 'the scope "all" lifts'),
    ("Alternatives in its language", "With --also, words in its language", "Words in its language"),
    ("In queryText, ", "", ""),
    ("Invalid argument 'query_text': it", "The query", "The query"),
    ("Invalid argument 'limit'", "Invalid --limit", ""),
    ("Invalid argument 'alternatives'", "Invalid --also", ""),
    ("Invalid argument 'olderThan'", "Invalid --older-than", ""),
    ("Invalid argument 'start'", "Invalid --from", "Invalid day"),
    ("Invalid argument 'end'", "Invalid --to", "Invalid day"),
    ("Invalid argument 'cursor'", "Invalid --cursor", "This page of the list is no longer there"),
    ("pass a nextCursor unchanged", "pass it unchanged", "use a link of the list"),
    ("Invalid argument 'position'", "Invalid POSITION", "There is no such attachment"),
    ("Invalid argument 'type'", "Invalid --type", "Invalid kind of file"),
    ("Invalid argument 'name'", "Invalid NAME", "That is no name"),
    ("Invalid argument 'sender_address'", "Invalid sender", "Invalid sender"),
    ("storedEmailId", "storedEmailId", "mail id"),  # `--json` has these names.
    ("threadId", "threadId", "thread id"),
]
_FOR_MODELS = re.compile("|".join(re.escape(row[0]) for row in _WORDINGS))
_REPLACEMENTS = {row[0]: {"terminal": row[1], "page": row[2]} for row in _WORDINGS}


def for_people(text: str, place: Place) -> str:
    return _FOR_MODELS.sub(lambda found: _REPLACEMENTS[found[0]][place], text)
