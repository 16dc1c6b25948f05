"""A Message in the form in which it is stored. Worker processes do this part of the writing."""

import json
import threading
from enum import IntEnum
from typing import NamedTuple

import zstandard

from mailfathom.mail import links, subjects
from mailfathom.mail.folding import fold
from mailfathom.mail.ids import key_of
from mailfathom.mail.message import Attachment, Body, Field, Message, Person, Voice

# Raise it when parsing, cleaning, folding or passages change: the next sync derives all text again.
PIPELINE = 1
_VOICES = tuple(Voice)
_LEAD = 250  # characters


class Trait(IntEnum):  # bits
    HAS_ATTACHMENTS = 1
    REPLY = 2
    LIST = 4
    AUTOMATIC = 8
    FORWARD = 16


class Record(NamedTuple):
    stored_id: str
    received_at: int
    copy_key: int
    lineage: list[int]  # the keys of its references, the root first, and then its own
    topic_key: int
    traits: int
    sent_at: int | None
    internet_id: str
    subject: str
    people: list[tuple[str, str]]  # the sender and then the recipients; plain tuples pickle fastest
    fields: bytes  # the Field of each recipient
    attachments: list[Attachment]
    body: bytes
    words: tuple[str, ...]  # the columns of message_words


def record_of(message: Message) -> Record:
    body, topic = message.body, subjects.topic(message.subject)
    own, quoted = body.spoken_by(Voice.OWN, Voice.SIGNATURE), body.spoken_by(Voice.QUOTED)
    if body.links:
        own, quoted = links.MARKER.sub("", own), links.MARKER.sub("", quoted)
    addressed = dict.fromkeys(
        person for field, person in message.recipients if field != Field.REPLY_TO
    )
    names = "\n".join(attachment.name for attachment in message.attachments)
    texts = (
        message.subject,
        _named(message.sender),
        "\n".join(map(_named, addressed)),
        own,
        quoted,
        names,
    )
    words = tuple(map(fold, texts))
    return Record(
        message.stored_id,
        message.received_at or 0,
        message.copy_key,
        [key_of(id_) for id_ in (*message.references, message.internet_id or message.stored_id)],
        key_of(topic) if topic else 0,
        _traits(message),
        message.sent_at,
        message.internet_id,
        message.subject,
        [message.sender[:], *(person[:] for _, person in message.recipients)],
        bytes(field for field, _ in message.recipients),
        message.attachments,
        pack_body(body),
        (*words, _lead(words[3])),
    )


def _traits(message: Message) -> int:
    has = {
        Trait.HAS_ATTACHMENTS: message.attachments,
        Trait.REPLY: message.references or subjects.is_reply(message.subject),
        Trait.LIST: message.is_from_list,
        Trait.AUTOMATIC: message.is_automatic,
        Trait.FORWARD: subjects.is_forward(message.subject),
    }
    return sum(int(trait) for trait, holds in has.items() if holds)


def _lead(text: str) -> str:
    """Whole words only, since half a word would be another word."""
    return text if len(text) <= _LEAD else text[: max(text.rfind(" ", 0, _LEAD), 0)]


def _named(person: Person) -> str:
    return f"{person.name} {person.address}"


def pack_body(body: Body) -> bytes:
    """One line of JSON and then the text, compressed."""
    notes = json.dumps([body.spans, body.links, body.had_hidden_text, body.is_encrypted])
    return compress(f"{notes}\n{body.text}".encode())


def unpack_body(packed: bytes) -> Body:
    notes, _, text = decompress(packed).decode().partition("\n")
    spans, targets, had_hidden_text, is_encrypted = json.loads(notes)
    return Body(
        text,
        [(_VOICES[voice], end) for voice, end in spans],
        targets,
        had_hidden_text,
        is_encrypted,
    )


class _Codecs(threading.local):
    """They are costly to make, and not to be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=2)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def compress(data: bytes) -> bytes:
    return _codecs.compressor.compress(data)


def decompress(data: bytes) -> bytes:
    return _codecs.decompressor.decompress(data)
