"""A Message in the form in which it is stored. Worker processes do this part of the writing."""

import json
import struct
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from pydantic_core import from_json, to_json

from mailfathom.index.zstd import compress, decompress
from mailfathom.mail import subjects
from mailfathom.mail.boilerplate.edges import edge_blocks
from mailfathom.model import addresses, links
from mailfathom.model.event import Event
from mailfathom.model.ids import key_of
from mailfathom.model.message import Attachment, Body, Field, Message, Person, Trait, Voice
from mailfathom.text.language import Language, languages_of
from mailfathom.text.stems import foreign_tokens
from mailfathom.text.words import indexed_text, is_unspaced

# Raise this version when parsing, cleaning, folding or passages change. The next sync then derives
# all text again.
PIPELINE = 2
# A recipient is stored as one number: the person's row, and in the lowest bits the Field.
PACKED = "<i4"
FIELD_BITS = 3
FIELD_MASK = 2**FIELD_BITS - 1
EDGE_KEY = "<i8"
_VOICES = tuple(Voice)
_LEAD_CHARACTERS = 250


class Record(NamedTuple):
    stored_id: str
    variant_id: str
    parts: bytes
    received_at: int
    copy_key: int
    lineage: list[int]  # These are the keys of its references, the root first, and then its own.
    gmail_thread: int  # This is the key of its X-GM-THRID, or 0.
    topic_key: int
    traits: int
    sent_at: int | None
    internet_id: str
    subject: str
    # The sender comes first, and then the recipients. They are plain tuples, which pickle fastest.
    people: list[tuple[str, str]]
    fields: bytes  # Each byte is the Field of one recipient.
    attachments: list[Attachment]
    body: bytes
    edge_keys: bytes
    unsubscribe: str
    events: list[tuple[int, int, int, bytes]]  # These are the columns of `events` after the first.
    words: tuple[str, ...]  # These are the columns of the table message_words.


def record_of(message: Message) -> Record:
    identity, topic = message.identity, subjects.topic(message.subject)
    ids = (*message.references, message.internet_id or identity.stored_id)
    people = [message.sender, *(person for _, person in message.recipients)]
    gmail_thread = key_of(f"X-GM-THRID {message.gmail_thread}") if message.gmail_thread else 0
    return Record(
        stored_id=identity.stored_id,
        variant_id=identity.variant_id,
        parts=identity.parts,
        received_at=message.received_at or 0,
        copy_key=identity.copy_key,
        lineage=[key_of(id_) for id_ in ids],
        gmail_thread=gmail_thread,
        topic_key=key_of(topic) if topic else 0,
        traits=_traits(message),
        sent_at=message.sent_at,
        internet_id=message.internet_id,
        subject=message.subject,
        people=[(person.address, person.name) for person in people],
        fields=bytes(field for field, _ in message.recipients),
        attachments=message.attachments,
        body=pack_body(message.body),
        edge_keys=b"".join(struct.pack("<q", block.key) for block in edge_blocks(message.body)),
        unsubscribe=message.unsubscribe,
        events=list(map(_event_columns, message.events)),
        words=_word_columns(message),
    )


def merged_record(copies: list[Record]) -> Record:
    """Return the fullest copy of a message, with the recipients that only other copies name."""
    fullest = max(copies, key=lambda copy: (len(copy.parts), len(copy.people), copy.people))
    recipients = dict.fromkeys(zip(fullest.fields, fullest.people[1:], strict=True))
    for copy in copies:
        for field, person in zip(copy.fields, copy.people[1:], strict=True):
            if field in (Field.BCC, Field.DELIVERED_TO):
                recipients[field, person] = None
    in_order = sorted(recipients, key=lambda recipient: recipient[0])
    subject, sender, _, *others = fullest.words
    addressed = _recipient_text((Field(field), Person(*person)) for field, person in in_order)
    return fullest._replace(
        people=[fullest.people[0], *(person for _, person in in_order)],
        fields=bytes(field for field, _ in in_order),
        words=(subject, sender, indexed_text(addressed), *others),
    )


def _recipient_text(recipients: Iterable[tuple[Field, Person]]) -> str:
    people = dict.fromkeys(person for field, person in recipients if field <= Field.BCC)
    return "\n".join(map(_person_text, people))


def _word_columns(message: Message) -> tuple[str, ...]:
    body = message.body
    own = links.without_markers(body.spoken_by(Voice.OWN, Voice.SIGNATURE))
    others = links.without_markers(body.spoken_by(Voice.QUOTED, Voice.BOILERPLATE))
    languages = languages_of(f"{message.subject[:200]}\n{own}")
    file_names = "\n".join(file.name for file in message.attachments if not file.is_inline)
    return (
        searchable(message.subject, languages),
        indexed_text(_person_text(message.sender)),
        indexed_text(_recipient_text(message.recipients)),
        searchable(own, languages),
        searchable(others, languages_of(others) or languages),
        searchable(file_names, languages),
        searchable(_lead(own), languages),
    )


def searchable(text: str, languages: list[Language]) -> str:
    """Return what FTS5 is given for a text that is in these languages, or else in English."""
    if not languages:
        return indexed_text(text)
    return f"{indexed_text(text)} {foreign_tokens(text, languages)}"


def _traits(message: Message) -> int:
    has = {
        Trait.HAS_ATTACHMENTS: any(not file.is_inline for file in message.attachments),
        Trait.REPLY: message.references or subjects.is_reply(message.subject),
        Trait.LIST: message.is_from_list,
        Trait.DISCUSSION: message.is_discussion,
        Trait.AUTOMATIC: message.is_automatic,
        Trait.FORWARD: subjects.is_forward(message.subject),
    }
    return sum(int(trait) for trait, holds in has.items() if holds)


def _lead(text: str) -> str:
    """Return the start of a text in whole words, since half a word would be another word."""
    if len(text) <= _LEAD_CHARACTERS:
        return text
    lead = text[:_LEAD_CHARACTERS]
    return lead if is_unspaced(lead[-1]) else lead.rpartition(" ")[0]


def _person_text(person: Person) -> str:
    if "xn--" in person.address:
        return f"{person.name} {person.address} {addresses.canonical(person.address)}"
    return f"{person.name} {person.address}"


def _event_columns(event: Event) -> tuple[int, int, int, bytes]:
    first, last = (event.starts[0], event.starts[-1] + event.seconds) if event.starts else (0, 0)
    return key_of(event.series), first, last, pack_event(event)


def pack_event(event: Event) -> bytes:
    """Return an event in its stored form. The gaps between its repeats compress to very little."""
    gaps = [later - earlier for earlier, later in pairwise([0, *event.starts])]
    return compress(json.dumps(event._replace(starts=gaps)).encode())


def unpack_event(packed: bytes) -> Event:
    event = Event(*json.loads(decompress(packed)))
    return event._replace(starts=list(accumulate(event.starts)))


def pack_body(body: Body) -> bytes:
    return compress(serialized_body(body))


def serialized_body(body: Body) -> bytes:
    """Return one line of JSON, and then the text."""
    flags = body.had_hidden_text, body.is_encrypted, body.names_its_parent
    return b"%s\n%s" % (to_json([body.spans, body.links, *flags]), body.text.encode())


def unpack_body(packed: bytes) -> Body:
    notes, _, text = decompress(packed).decode().partition("\n")
    spans, targets, *flags = from_json(notes)
    return Body(text, [(_VOICES[voice], end) for voice, end in spans], targets, *flags)
