"""Makes a draft from a request, and replaces one that we made."""

import json
import re
import secrets
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from mailfathom.api.writing import attach, compose, recipients, reply, senders
from mailfathom.api.writing.compose import Draft, File
from mailfathom.backends.applemail import writer as mail_app
from mailfathom.backends.places import open_place
from mailfathom.index.mirror import drafts
from mailfathom.index.mirror.drafts import DraftRecord
from mailfathom.index.mirror.store import MailDatabase
from mailfathom.model import addresses
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.model.message import Person
from mailfathom.model.request import Request
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.selection import select
from mailfathom.system.locks import job_lock
from mailfathom.workspace import Library

_SYNC_HEADER = re.compile(rb"^X-TUID:.*", re.M)


class Recipient(Request):
    address: str
    name: str = ""


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Recipients = Annotated[list[str | Recipient], Field(max_length=500), BeforeValidator(_listed)]


class CreateRequest(Request):
    to: Recipients = []
    cc: Recipients = []
    bcc: Recipients = []
    subject: str = Field("", max_length=900)
    body: str = Field("", max_length=1_000_000, description="Plain text")
    attachments: list[str] = Field([], max_length=100, description="Full paths of the user's files")
    sender: str = Field("", description="One of the user's addresses")
    in_reply_to: str = Field(
        "", description="A storedEmailId; sets account, sender, recipients and subject"
    )
    mode: reply.Mode = "reply"
    quote_original: bool = True
    include_signature: bool = True
    account: str = ""
    open_compose_window: bool = Field(True, description="Apple Mail only")


class UpdateRequest(CreateRequest):
    draft_id: str


class Saved(NamedTuple):
    draft_id: str
    account: str
    folder: str
    draft: Draft
    notices: list[str]


def create(library: Library, request: CreateRequest) -> Saved:
    name, draft = _draft(library, request)
    account, draft_id = library.config.accounts[name], f"draft-{secrets.token_hex(5)}"
    if account.kind == "applemail":
        notices = mail_app.save(draft, request.open_compose_window, library.home)
        _record(library, DraftRecord(draft_id, name, "", "", "", "{}"))
        return Saved(draft_id, name, "Drafts in Mail", draft, [*notices, *draft.notices])
    return _save(library, draft_id, name, draft, request)


def update(library: Library, request: UpdateRequest) -> Saved:
    """What the request does not give stays as it was."""
    with job_lock(library.home, "drafts"):
        with closing(MailDatabase(library.home)) as db:
            old = drafts.find(db, request.draft_id)
        if not old or not (account := library.config.accounts.get(old.account)):
            raise Refused(
                "No draft that MailFathom made has this draftId. Only those can be updated."
            )
        if account.kind == "applemail":
            raise Refused(
                "Drafts in Apple Mail cannot be updated. Edit it in Mail, or create a new one."
            )
        if request.account and library.config.account_id(request.account) != old.account:
            raise Refused("A draft cannot move to another account. Create a new one there.")
        given = request.model_dump(by_alias=True, exclude_unset=True, exclude={"draft_id"})
        merged = CreateRequest.model_validate(
            json.loads(old.request) | given | {"account": old.account}
        )
        with closing(open_place(old.account, account)) as place:
            held = place.read_draft(old.place, old.message_id)
            if (
                not held
                or {_digest(raw) for raw in held} != {old.digest}
                or _was_sent(library, old)
            ):
                raise Refused(
                    "The draft has been edited, sent or deleted since, so it is left alone."
                    " Create a new one."
                )
            draft = _updated(library, merged, request.model_fields_set, held[0])
            # The new version is saved first, so that one always exists.
            saved = _save(library, old.id, old.account, draft, merged)
            try:
                place.delete_draft(old.place, old.message_id)
            except (MailFathomError, OSError):
                saved.notices.append(
                    "The earlier version could not be removed, and is still among the drafts."
                )
    return saved


def _updated(library: Library, request: CreateRequest, given: set[str], old: bytes) -> Draft:
    """Take what is not given from the old draft, since its files may have changed on disk."""
    body, files = compose.read_back(old)
    own_files = None if "attachments" in given else files[len(files) - len(request.attachments) :]
    _, draft = _draft(library, request, own_files)
    if given.isdisjoint(("body", "in_reply_to", "mode", "quote_original", "include_signature")):
        draft.body = body
    return draft


def _save(
    library: Library, draft_id: str, name: str, draft: Draft, request: CreateRequest
) -> Saved:
    raw, message_id = compose.compose(draft)
    account = library.config.accounts[name]
    with closing(open_place(name, account)) as place:
        folder, where = place.save_draft(raw)
    arguments = request.model_dump_json(by_alias=True, exclude_unset=True)
    _record(library, DraftRecord(draft_id, name, where, message_id, _digest(raw), arguments))
    upload = (
        "It is on the server now."
        if account.is_remote
        else "If a program syncs this folder, it will upload the draft."
    )
    return Saved(
        draft_id,
        name,
        folder,
        draft,
        [f"Saved, not sent: the user sends it from their mail program. {upload}", *draft.notices],
    )


def _record(library: Library, record: DraftRecord) -> None:
    with closing(MailDatabase(library.home)) as db:
        drafts.keep(db, record)


def _digest(raw: bytes) -> str:
    return sha256(b"".join(_SYNC_HEADER.sub(b"", raw).split())).hexdigest()


def _was_sent(library: Library, record: DraftRecord) -> bool:
    """Some mail programs leave the draft behind."""
    with library.view() as view:
        sent = Filters.model_construct(scope="all", filter=f'id:"{record.message_id}" and tag:sent')
        return bool(select(view, sent).messages.any())


def _draft(
    library: Library, request: CreateRequest, own_files: list[File] | None = None
) -> tuple[str, Draft]:
    given, settings = request.model_fields_set, library.config.drafts
    if "mode" in given and not request.in_reply_to:
        raise Refused("Invalid argument 'mode': it needs inReplyTo.")
    if own_files is None:
        own_files = attach.read_files(
            [
                attach.permitted_path(p, settings.attach_from, library.home.data)
                for p in request.attachments
            ]
        )
    original = (
        reply.prepare(library, request.in_reply_to, request.mode) if request.in_reply_to else None
    )
    if original and not all(file.content for file in original.files):
        raise Refused(
            "The original's attachments were never downloaded, so a forward would lack them."
        )
    asked = recipients.one_person(request.sender, "sender") if request.sender else None
    name = senders.choose_account(library, request.account, asked, original)
    draft = Draft(senders.choose_sender(library, name, asked, original))
    if original:
        draft = replace(
            draft,
            to=original.to,
            cc=[p for p in original.cc if not addresses.reaches(p.address, draft.sender.address)],
            subject=original.subject,
            references=original.references,
            files=original.files,
        )
    for field in given & {"to", "cc", "bcc"}:
        setattr(
            draft,
            field,
            [
                person
                for item in getattr(request, field)
                for person in _people(item, field, draft.notices)
            ],
        )
    draft.subject = recipients.single_line(request.subject, "subject") or draft.subject
    signature = (
        f"-- \n{settings.signature.strip()}"
        if settings.signature and request.include_signature
        else ""
    )
    quotation = original.quotation if original and request.quote_original else ""
    draft.body = "\n\n".join(
        filter(None, (request.body.replace("\0", "").rstrip(), signature, quotation))
    )
    draft.files = [*draft.files, *own_files]
    if not (draft.to or draft.cc or draft.bcc or draft.subject or draft.body or draft.files):
        raise Refused("The draft would be empty. Give to, subject and body, or inReplyTo.")
    return name, draft


def _people(item: str | Recipient, argument: str, notices: list[str]) -> list[Person]:
    if isinstance(item, str):
        return recipients.people_in(item, argument, notices)
    return [
        recipients.checked(
            Person(
                recipients.single_line(item.address, argument).strip(),
                recipients.single_line(item.name, argument),
            ),
            argument,
        )
    ]
