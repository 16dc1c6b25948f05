"""Finds attachments by their name, their type and the text inside them."""

import re
from dataclasses import field
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from mailfathom.index.attachments import State
from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import Part
from mailfathom.mail.documents.kinds import KINDS, ending_of, kind_of
from mailfathom.model.arrays import Mask
from mailfathom.model.errors import Refused
from mailfathom.model.request import request
from mailfathom.model.snippet import Snippet
from mailfathom.model.stored import StoredAttachment, StoredMail
from mailfathom.query.alternatives import Alternatives, parse_alternatives
from mailfathom.query.filter.expression import Group, parse_filter
from mailfathom.query.filter.selection import Selection
from mailfathom.query.filter.terms import Term
from mailfathom.query.operators import Separated
from mailfathom.query.parsing import parse_query
from mailfathom.query.read.attachment_words import attachment_scores
from mailfathom.query.read.cursors import Page, Paged, page_of
from mailfathom.query.snippets import Highlighter
from mailfathom.text.stems import forms_starting_with
from mailfathom.text.words import WILDCARD, spellings, tokens

_MOST_EXTRACTS = 2


@request
class FindAttachmentsRequest(Paged):
    query_text: Annotated[
        str, Field(max_length=512, description="Words in the name or inside the file")
    ] = field(default="", kw_only=False)
    alternatives: Annotated[
        Alternatives, Field(description="Other words that the file might use")
    ] = field(default_factory=list)
    type: Annotated[
        str,
        Field(
            max_length=100,
            description="pdf, spreadsheet, document, image, calendar…, an extension or a"
            " media type",
        ),
    ] = ""
    sort: Literal["relevance", "newest", "oldest", "largest"] = "relevance"


class FoundFile(NamedTuple):
    attachment: StoredAttachment
    mail: StoredMail
    extracts: list[Snippet]


class FoundFiles(NamedTuple):
    files: list[FoundFile]
    page: Page
    unsearched: dict[State, int]  # So many of the chosen files have no text, or not all of it.


def find_files(
    snapshot: Snapshot, selection: Selection, request: FindAttachmentsRequest, typed: Separated
) -> FoundFiles:
    """`typed` is the request's query, and `selection` has applied its operators to the mail."""
    text = typed.text
    attachments, languages = snapshot.attachments, snapshot.attachment_words.languages
    query = parse_query(text, languages)
    alternatives = parse_alternatives(snapshot, request.alternatives, query, languages)
    has_words = bool(text.strip() or (alternatives and not typed.filter))
    # Pictures in the text are mostly logos, so they are found only when they are asked for.
    with_inline = bool(request.type.strip()) or has_words
    chosen = selection.messages[attachments.message] & snapshot.until_mail_changes(
        ("type", request.type, with_inline), lambda: _of_type(snapshot, request.type, with_inline)
    )
    for expression in filter(None, [typed.filter, request.filter.strip()]):
        chosen &= _named_by(snapshot, expression)
    if has_words:
        rows, scores = attachment_scores(snapshot, query, alternatives, chosen)
    else:
        rows, scores = np.flatnonzero(chosen), np.zeros(int(chosen.sum()))
    received = snapshot.messages.received_at[attachments.message[rows]]
    order = {
        "relevance": -(scores.astype(np.int64) << 33) - received,  # Ties go to the newest.
        "newest": -received,
        "oldest": received,
        "largest": -attachments.size[rows],
    }[request.sort]
    page = page_of(request, order, rows)
    files = attachments.load(rows[page.positions].tolist())
    terms = [term for wording in (query, *alternatives) for term in wording.terms]
    highlighter = Highlighter(terms)
    texts = attachments.names_and_texts([file.id for file in files] if terms else [])
    holders = [
        set(snapshot.attachment_words.holding(phrase).tolist()) for phrase in highlighter.phrases
    ]
    extracts = {
        row: highlighter.limited_to([row in rows for rows in holders]).snippets(
            text, _MOST_EXTRACTS
        )
        for row, _, text in texts
    }
    mails = snapshot.messages.load([file.message for file in files])
    states: tuple[State, ...] = ("pending", "unreadable", "cut")
    return FoundFiles(
        [
            FoundFile(file, mail, extracts.get(file.id, []))
            for file, mail in zip(files, mails, strict=True)
        ],
        page,
        {state: int(chosen[attachments.in_state(state)].sum()) for state in states},
    )


def _named_by(snapshot: Snapshot, expression: str) -> Mask:
    """A filter selects mail. Where it requires a file's name, it selects that file too."""
    mask, either = np.ones(len(snapshot.attachments), bool), parse_filter(expression)
    has_no_choice = isinstance(either, Group) and len(either.members) == 1
    required = either.members[0] if isinstance(either, Group) and has_no_choice else None
    for term in required.members if isinstance(required, Group) else ():
        if isinstance(term, Term) and term.name == "filename" and tokens(term.value):
            name = term.value.removeprefix("*.")
            forms = forms_starting_with(name) if name.endswith(WILDCARD) else spellings(name)
            named = snapshot.attachment_words.holding_any(forms, Part.NAME_OF_FILE)
            mask &= np.isin(np.arange(len(mask)), named)
    return mask


def _of_type(snapshot: Snapshot, wanted: str, with_inline: bool) -> Mask:
    wanted = wanted.strip().lower().lstrip("*.").removesuffix("*")
    if wanted.removesuffix("s") in KINDS:
        wanted = wanted.removesuffix("s")
    if (
        wanted
        and wanted not in KINDS
        and not re.fullmatch(r"[a-z0-9]{1,5}|[\w.+-]+/[\w.+-]*", wanted)
    ):
        raise Refused(
            f"Invalid argument 'type': give one of {', '.join(KINDS)}, an extension or a"
            " media type."
        )
    mask = np.zeros(len(snapshot.attachments), bool)
    for id_, name, media_type, is_inline in snapshot.attachments.names_and_types():
        if is_inline and not (with_inline and media_type.startswith("image/")):
            continue
        mask[id_] = (
            wanted in ("", ending_of(name))
            or ("/" in wanted and media_type.startswith(wanted))
            or wanted == kind_of(name, media_type)
        )
    return mask
