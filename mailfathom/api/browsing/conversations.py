"""A thread with all its text, which tells what to fold away and where a query's words stand."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mailfathom.api.browsing.unfinished import completed
from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.tool import tool
from mailfathom.api.tools.content import ContentRequest, Email, email_of
from mailfathom.index.snapshot import Snapshot
from mailfathom.model import ids
from mailfathom.model.arrays import Integers
from mailfathom.model.message import Body, Voice
from mailfathom.model.request import request
from mailfathom.model.snippet import Snippet
from mailfathom.query.filter.selection import everything
from mailfathom.query.located import locate
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.understanding import understand
from mailfathom.query.read import lookup
from mailfathom.query.read.bodies import Reading
from mailfathom.query.snippets import Highlighter

PAGE_SIZE = 50
_SHORT_QUOTATION = 400  # A quotation of so many characters stays in view above its answer.
_QUOTE_MARK = re.compile(r"^> ?", re.M)

Kind = Literal["own", "quoted", "signature", "boilerplate"]
_KINDS: dict[Voice, Kind] = {
    Voice.OWN: "own",
    Voice.QUOTED: "quoted",
    Voice.SIGNATURE: "signature",
    Voice.BOILERPLATE: "boilerplate",
}


@request
class ConversationRequest:
    id: str = field(kw_only=False)  # It is of a thread, or of the mail to open the thread at.
    query_text: Annotated[str, Field(max_length=512)] = ""
    start_at: Annotated[int | None, Field(ge=0)] = None


@dataclass(frozen=True)
class Stretch:
    text: Snippet
    kind: Kind
    is_folded: bool


@dataclass(frozen=True)
class Turn:
    email: Email
    stretches: list[Stretch]
    subject: Snippet


@dataclass(frozen=True)
class Conversation:
    thread_id: str
    message_count: int
    start_at: int
    turns: list[Turn]
    opened_id: str  # This is the mail that was asked for, or the first with the query's words.
    notices: list[str]


@tool(ConversationRequest)
def conversation(context: Context, request: ConversationRequest) -> Conversation:
    """Read up to 50 mails of a thread, the oldest first."""
    with context.snapshot() as snapshot:
        rows, position = _rows_and_position(snapshot, request.id)
        start = request.start_at
        if start is None:
            start = (position or 0) // PAGE_SIZE * PAGE_SIZE
        start = min(start, len(rows) - 1)
        terms = []
        if request.query_text.strip():
            as_search = SearchRequest(completed(snapshot, request.query_text))
            terms = understand(snapshot, as_search, None).query.terms
        highlighter = Highlighter(terms)
        turns, opened_id = [], ""
        for located in locate(snapshot, everything(snapshot), rows[start:][:PAGE_SIZE].tolist()):
            mail = located.mail
            whole = ContentRequest([mail.stored_id], include_quoted=True)
            stretches = _stretches(mail.body, highlighter)
            email = email_of(snapshot, located, Reading(mail.body.text), whole)
            turns.append(Turn(email, stretches, highlighter.marked(mail.subject)))
            if position is None:
                is_opened = any(one.text.highlights for one in stretches)
            else:
                is_opened = mail.row == rows[position]
            if is_opened and not opened_id:
                opened_id = mail.stored_id
        thread_id, notices = turns[0].email.summary.thread_id, notices_for(context, snapshot)
        return Conversation(thread_id, len(rows), start, turns, opened_id, notices)


def _rows_and_position(snapshot: Snapshot, id_: str) -> tuple[Integers, int | None]:
    """Return the mail of a thread and, given a mail's id, where that one stands."""
    if ids.THREAD_ID.fullmatch(id_.lower()):
        return lookup.thread_rows(snapshot, id_), None
    mail = lookup.find(snapshot, id_).mail
    rows = lookup.thread_rows(snapshot, ids.thread_id(mail.thread))
    copy_key = snapshot.messages.copy_key
    position = int(np.argmax(copy_key[rows] == copy_key[mail.row]))
    rows[position] = mail.row  # A copy of it may have stood for it.
    return rows, position


def _stretches(body: Body, highlighter: Highlighter) -> list[Stretch]:
    own = [number for number, (voice, _) in enumerate(body.spans) if voice == Voice.OWN]
    stretches = []
    for number, (voice, text) in enumerate(body.stretches()):
        is_folded = voice == Voice.BOILERPLATE
        if voice == Voice.QUOTED:
            text = _QUOTE_MARK.sub("", text)
            is_folded = bool(own) and (number > own[-1] or len(text) > _SHORT_QUOTATION)
        stretches.append(Stretch(highlighter.marked(text.strip("\n")), _KINDS[voice], is_folded))
    return stretches
