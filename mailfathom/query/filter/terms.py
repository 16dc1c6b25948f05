"""The terms of the filter language. A function with `@term` is all that a new one needs."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import Part
from mailfathom.mail.documents.kinds import KINDS
from mailfathom.model import addresses, ids
from mailfathom.model.arrays import Mask
from mailfathom.model.errors import Refused, nearest
from mailfathom.model.location import FLAG_NAMES, FLAG_TAGS, ROLES, Flag
from mailfathom.model.message import Field, Trait
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.dates import date_range, start_of
from mailfathom.query.filter.me import is_me, my_identities
from mailfathom.query.phrases import ExactPhrases, holds_verbatim
from mailfathom.text.stems import forms_of, forms_starting_with
from mailfathom.text.words import WILDCARD, Phrase, spellings

_ROLE_TAGS = {"inbox": "Inbox", "sent": "Sent", "spam": "Junk", "junk": "Junk", "trash": "Trash"}
_FLAG_TAGS = FLAG_NAMES | FLAG_TAGS | {"read": Flag.SEEN, "starred": Flag.FLAGGED}
_STATES = (*_FLAG_TAGS, *_ROLE_TAGS, "unread", "attachment", "important")
_RECIPIENT_FIELDS = (Field.TO, Field.CC, Field.BCC, Field.DELIVERED_TO)
_AFTER = ("after", "newer", "newer_than")
_BEFORE = ("before", "older", "older_than")
DATE_TERMS = ("date", *_AFTER, *_BEFORE)
_SIZE = re.compile(r"(?P<number>\d{1,12}(?:\.\d+)?)(?P<unit>[kmg]?)b?", re.I)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


class Term(NamedTuple):
    """One `name:value` of a filter. The name is empty for words that may stand anywhere."""

    name: str
    value: str
    is_quoted: bool = False


Matcher = Callable[[Conditions, Term], Mask]


class TermKind(NamedTuple):
    match: Matcher
    repeats_mean_or: bool  # Several side by side are alternatives, as in notmuch.
    takes_wildcard: bool


TERMS: dict[str, TermKind] = {}


def term(
    *names: str, repeats_mean_or: bool = False, takes_wildcard: bool = False
) -> Callable[[Matcher], Matcher]:
    def register(match: Matcher) -> Matcher:
        TERMS.update(dict.fromkeys(names, TermKind(match, repeats_mean_or, takes_wildcard)))
        return match

    return register


@term("", takes_wildcard=True)
def _anywhere(where: Conditions, term: Term) -> Mask:
    return where.served() if term.value == "*" else _with_words(where, term, Part.ANYWHERE)


@term("subject", takes_wildcard=True)
def _subject(where: Conditions, term: Term) -> Mask:
    return _with_words(where, term, Part.SUBJECT)


@term("body", takes_wildcard=True)
def _body(where: Conditions, term: Term) -> Mask:
    return _with_words(where, term, Part.BODY)


@term("attachment", "filename", takes_wildcard=True)
def _attachment(where: Conditions, term: Term) -> Mask:
    if term.value == "*":
        return where.with_trait(Trait.HAS_ATTACHMENTS)
    ending = term.value.removeprefix("*.")
    return _with_words(where, term._replace(value=ending), Part.FILE_NAMES)


@term("has")
def _has(where: Conditions, term: Term) -> Mask:
    kind = term.value.casefold()
    if kind in ("attachment", "attachments"):
        return where.with_trait(Trait.HAS_ATTACHMENTS)
    if kind not in KINDS:
        raise Refused(
            f"filter: has:{term.value[:40]} is not supported. Use has:attachment, a kind of file"
            f" ({', '.join(KINDS)}), or filename:."
        )
    is_of_kind = where.file_kinds() == KINDS.index(kind)
    return where.of_rows(where.snapshot.attachments.message[is_of_kind])


@term("larger", "size")
def _larger(where: Conditions, term: Term) -> Mask:
    return where.larger_than(_bytes(term))


@term("smaller")
def _smaller(where: Conditions, term: Term) -> Mask:
    return ~where.larger_than(_bytes(term) - 1)


@term("mimetype", takes_wildcard=True)
def _media_type(where: Conditions, term: Term) -> Mask:
    return where.of_rows(
        where.snapshot.attachments.messages_with_type(term.value.lower().strip("*"))
    )


@term("from")
def _from(where: Conditions, term: Term) -> Mask:
    found = where.sent_by(_people(where.snapshot, term))
    if "@" in term.value:
        # The address that really stands in From still finds a mail whose author was restored.
        found |= where.sent_to(
            where.snapshot.people.with_address(term.value.strip("<>")), Field.VIA
        )
    return found


@term("to")
def _to(where: Conditions, term: Term) -> Mask:
    return where.sent_to(_people(where.snapshot, term), *_RECIPIENT_FIELDS)


@term("cc")
def _cc(where: Conditions, term: Term) -> Mask:
    return where.sent_to(_people(where.snapshot, term), Field.CC)


@term("bcc")
def _bcc(where: Conditions, term: Term) -> Mask:
    return where.sent_to(_people(where.snapshot, term), Field.BCC)


@term("with")
def _with(where: Conditions, term: Term) -> Mask:
    people = _people(where.snapshot, term)
    return where.sent_by(people) | where.sent_to(people, *_RECIPIENT_FIELDS)


@term("deliveredto")
def _delivered_to(where: Conditions, term: Term) -> Mask:
    return where.sent_to(_people(where.snapshot, term), Field.DELIVERED_TO)


@term("list")
def _list(where: Conditions, term: Term) -> Mask:
    """A list goes by its id, by its address, which has "@" for the first dot, or by words."""
    exact = where.snapshot.people.with_address(term.value.strip("<>").replace("@", "."))
    return where.sent_to(exact if exact.any() else _people_called(where.snapshot, term), Field.LIST)


@term("tag")
def _tag(where: Conditions, term: Term) -> Mask:
    tag = term.value.casefold()
    found = where.with_keyword(tag)
    if tag == "unread":
        found |= ~where.flagged(Flag.SEEN)
    elif tag == "attachment":
        found |= where.with_trait(Trait.HAS_ATTACHMENTS)
    elif tag == "draft":
        found |= where.drafts()
    elif tag == "important":
        found |= where.with_role("Important")
    elif tag in _FLAG_TAGS:
        found |= where.flagged(_FLAG_TAGS[tag])
    elif tag in _ROLE_TAGS:
        with_own_tags = where.folders_of_backends(lambda backend: backend.has_role_tags)
        found |= where.with_role(_ROLE_TAGS[tag]) & ~where.in_folders(with_own_tags)
    return found


@term("is")
def _state(where: Conditions, term: Term) -> Mask:
    """An unknown state is refused, since under `not` it would select all mail."""
    state = term.value.casefold()
    if state not in _STATES and not where.with_keyword(state).any():
        similar = nearest(f"is:{state[:40]}", [f"is:{known}" for known in _STATES])
        raise Refused(
            f"filter: is:{state[:40]} is not supported; the nearest is {similar}."
            " For a keyword or a label use tag:."
        )
    return _tag(where, term)


@term("folder", repeats_mean_or=True, takes_wildcard=True)
def _folder(where: Conditions, term: Term) -> Mask:
    return where.in_folders(where.folders_named(term.value))


@term("label")
def _label(where: Conditions, term: Term) -> Mask:
    """An unknown label is refused, since under `not` it would select all mail."""
    found, snapshot = _labelled(where, term), where.snapshot
    known = [*_STATES, *(folder.path for folder in snapshot.folders.values())]
    if not found.any() and _as_label(term.value) not in map(_as_label, known):
        raise Refused(
            f"filter: no mail has the label {term.value[:60]!r}, and there is no folder of that"
            " name. list_accounts has the folders, and tag: takes any keyword."
        )
    return found


def _labelled(where: Conditions, term: Term) -> Mask:
    """Gmail's labels are keywords in one source and folders in another."""
    wanted = _as_label(term.value)
    found = _tag(where, term)
    for keyword in where.snapshot.keywords:
        if _as_label(keyword) == wanted:
            found |= where.with_keyword(keyword)
    folders = where.snapshot.folders.values()
    found |= where.in_folders(f.id for f in folders if _as_label(f.path) == wanted)
    # A mail can have two labels, while each of its locations is in one folder.
    return where.of_same_messages(found & where.served())


@term("in")
def _in(where: Conditions, term: Term) -> Mask:
    place = term.value.casefold()
    if place in ("anywhere", "all"):
        return where.served()
    if place == "drafts":
        return where.drafts()
    if place in _STATES or place.title() in ROLES:
        return _labelled(where, term) | where.with_role(place.title())
    return _label(where, term)


@term("account", repeats_mean_or=True)
def _account(where: Conditions, term: Term) -> Mask:
    return where.in_folders(where.folders_of([term.value]))


@term("id", "mid", "rfc822msgid", repeats_mean_or=True)
def _id(where: Conditions, term: Term) -> Mask:
    messages = where.snapshot.messages
    found = messages.internet_key == ids.key_of(term.value.strip("<>"))
    if row := messages.row_of(term.value.lower()):
        found[row] = True
    return where.of_messages(found)


@term("thread", repeats_mean_or=True)
def _thread(where: Conditions, term: Term) -> Mask:
    return where.of_messages(in_thread(where.snapshot, term.value))


@term("date")
def _date(where: Conditions, term: Term) -> Mask:
    return where.received(*date_range(term.value))


@term(*_AFTER)
def _after(where: Conditions, term: Term) -> Mask:
    return where.received(start_of(term.name, term.value), None)


@term(*_BEFORE)
def _before(where: Conditions, term: Term) -> Mask:
    return where.received(None, start_of(term.name, term.value))


def in_thread(snapshot: Snapshot, thread_id: str) -> Mask:
    """Return the messages of a thread, as a mask over messages."""
    if not ids.THREAD_ID.fullmatch(thread_id.lower()):
        raise Refused(
            f"{thread_id[:40]!r} is no threadId. Use one from a result: 13 letters and digits."
        )
    messages = snapshot.messages
    return np.asarray(messages.thread == messages.current_thread(ids.thread_key(thread_id)))


def _with_words(where: Conditions, term: Term, part: Part) -> Mask:
    snapshot, words = where.snapshot, where.snapshot.words
    _phrases_of(term)  # It refuses a value that holds no word.
    if term.is_quoted:
        exact = ExactPhrases([term.value])
        rows = words.holding_any(exact.in_index, part)
        return where.of_rows(rows[holds_verbatim(snapshot, rows, exact, part)])
    if term.value.endswith(WILDCARD):
        return where.of_rows(words.holding_any(forms_starting_with(term.value), part))
    return where.of_rows(words.holding_any(forms_of(term.value, words.languages), part))


def _as_label(name: str) -> str:
    """In a search, Gmail writes the spaces and slashes of a label as hyphens."""
    return re.sub(r"[\s/&]", "-", name.strip().casefold())


def _bytes(term: Term) -> float:
    if not (found := _SIZE.fullmatch(term.value)):
        raise Refused(
            f"filter: {term.name}:{term.value[:40]} is no size. Write bytes, or 500K, or 10M."
        )
    return float(found["number"]) * _UNITS[found["unit"].lower()]


def _people(snapshot: Snapshot, term: Term) -> Mask:
    value = term.value.removeprefix("*")
    if value.casefold() == "me":
        if not my_identities(snapshot):
            raise Refused(
                'filter: "me" is unknown, as no sent mail is indexed. Set identity.addresses'
                " in the config."
            )
        return is_me(snapshot)
    # A whole address is no part of a longer one, nor a name that imitates it.
    if "@" in value[1:] and "." in value.rpartition("@")[2] and " " not in value:
        return snapshot.people.reaching([value.strip("<>")])
    return _people_called(snapshot, term)


def _people_called(snapshot: Snapshot, term: Term) -> Mask:
    people = np.zeros(len(snapshot.people), bool)
    for phrase in {*_phrases_of(term), *spellings(addresses.canonical(term.value))}:
        people[snapshot.people.called(phrase)] = True
    return people


def _phrases_of(term: Term) -> list[Phrase]:
    if not (phrases := spellings(term.value))[0]:
        name = f"{term.name}:" if term.name else ""
        raise Refused(f"filter: {name}{term.value[:40]!r} holds no word to look for.")
    return phrases
