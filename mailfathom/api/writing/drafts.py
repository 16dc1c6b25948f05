"""Makes a draft from a request, and replaces one that we made."""

import json
import re
import secrets
from contextlib import closing
from dataclasses import fields, replace
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import to_json

from mailfathom.api.writing import attach, compose, recipients, reply, senders
from mailfathom.api.writing.requests import DraftRequest, Recipient, UpdateRequest
from mailfathom.backends.common.writer import Writer
from mailfathom.backends.registry import backend_for
from mailfathom.index.mirror.drafts import find_draft, record_draft
from mailfathom.model import addresses
from mailfathom.model.draft import ComposedDraft, Draft, DraftRecord, File
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.model.message import Person
from mailfathom.query.filter.filters import Scoped
from mailfathom.query.filter.selection import select
from mailfathom.system.locks import job_lock
from mailfathom.workspace import Workspace

_SYNC_HEADER = re.compile(rb"^X-TUID:.*", re.M)  # mbsync adds it to a mail that it uploads.
_DECIDE_THE_BODY = ("body", "in_reply_to", "mode", "quote_original", "include_signature")


class Saved(NamedTuple):
    draft_id: str
    account: str
    folder: str
    draft: Draft
    notices: list[str]


def create(workspace: Workspace, request: DraftRequest) -> Saved:
    account, draft = _draft(workspace, request)
    with closing(_writer(workspace, account)) as writer:
        return _save(workspace, writer, f"draft-{secrets.token_hex(5)}", account, draft, request)


def update(workspace: Workspace, request: UpdateRequest) -> Saved:
    """Replace a draft. What the request does not give stays as it was."""
    with job_lock(workspace.home, "drafts"):
        old = _updatable(workspace, request)
        earlier = {to_snake(name): value for name, value in json.loads(old.request).items()}
        arguments: dict[str, Any] = {**earlier, **_given(request), "account": old.account}
        merged = DraftRequest(**arguments)
        with closing(_writer(workspace, old.account)) as writer:
            held = writer.read_draft(old.key, old.message_id)
            if set(map(_digest, held)) != {old.digest} or _was_sent(workspace, old):
                raise Refused(
                    "The draft has been edited, sent or deleted since, so it is left alone."
                    " Create a new one."
                )
            draft = _updated(workspace, merged, set(_given(request)), compose.read_back(held[0]))
            # The new version is saved first, so that one always exists.
            saved = _save(workspace, writer, old.id, old.account, draft, merged)
            try:
                writer.delete_draft(old.key, old.message_id)
            except (MailFathomError, OSError):
                saved.notices.append(
                    "The earlier version could not be removed, and is still among the drafts."
                )
    return saved


def _updatable(workspace: Workspace, request: UpdateRequest) -> DraftRecord:
    """Return the record of the draft to replace, or raise Refused if it cannot be updated."""
    old, config = find_draft(workspace.home, request.draft_id), workspace.config
    if not old or old.account not in config.accounts:
        raise Refused("No draft that MailFathom made has this draftId. Only those can be updated.")
    if not backend_for(config.accounts[old.account]).can_update_drafts:
        raise Refused(
            f"Drafts in {old.account!r} cannot be updated. Edit it in your mail program, or"
            " create a new one."
        )
    if request.account and config.account_id(request.account) != old.account:
        raise Refused("A draft cannot move to another account. Create a new one there.")
    return old


def _updated(workspace: Workspace, request: DraftRequest, given: set[str], old: Draft) -> Draft:
    """Return the new version of a draft.

    The files, body and sender come from the old draft unless the update affects them, because the
    files on disk and the settings may have changed since.
    """
    # The user's own files come last, after those of a forwarded mail.
    own_files = old.files[len(old.files) - len(request.attachments or ()) :]
    _, draft = _draft(workspace, request, None if "attachments" in given else own_files)
    if given.isdisjoint(_DECIDE_THE_BODY):
        draft.body = old.body
    if given.isdisjoint(("sender", "in_reply_to")):
        draft.sender = old.sender
    return draft


def _given(request: DraftRequest) -> dict[str, Any]:
    values = {field.name: getattr(request, field.name) for field in fields(DraftRequest)}
    return {name: value for name, value in values.items() if value is not None}


def _writer(workspace: Workspace, name: str) -> Writer:
    account = workspace.config.accounts[name]
    return backend_for(account).open_writer(name, account)


def _save(
    workspace: Workspace,
    writer: Writer,
    draft_id: str,
    account: str,
    draft: Draft,
    request: DraftRequest,
) -> Saved:
    raw, message_id = compose.compose(draft)
    composed = ComposedDraft(draft, raw, message_id, request.open_compose_window is not False)
    place = writer.save_draft(composed, workspace.home.attached_folder)
    arguments = {to_camel(name): value for name, value in _given(request).items()}
    if not backend_for(workspace.config.accounts[account]).can_update_drafts:
        arguments = {}
    record = DraftRecord(
        draft_id, account, place.key, message_id, _digest(raw), to_json(arguments).decode()
    )
    record_draft(workspace.home, record)
    return Saved(draft_id, account, place.folder, draft, [*place.notices, *draft.notices])


def _digest(raw: bytes) -> str:
    """Return a hash of a draft that ignores white space and the header that mbsync adds."""
    return sha256(b"".join(_SYNC_HEADER.sub(b"", raw).split())).hexdigest()


def _was_sent(workspace: Workspace, record: DraftRecord) -> bool:
    """Tell whether the draft is among the sent mail, since some programs leave a sent draft."""
    sent = Scoped(scope="all", filter=f'id:"{record.message_id}" and tag:sent')
    with workspace.snapshot() as snapshot:
        return bool(select(snapshot, sent).messages.any())


def _draft(
    workspace: Workspace, request: DraftRequest, own_files: list[File] | None = None
) -> tuple[str, Draft]:
    """Return the account that is to hold the draft, and the draft."""
    if own_files is None:
        allowed, home = workspace.config.drafts.attach_from, workspace.home.data
        paths = [attach.permitted_path(path, allowed, home) for path in request.attachments or ()]
        own_files = attach.read_files(paths)
    original = _original(workspace, request)
    asked = recipients.one_person(request.sender, "sender") if request.sender else None
    account = senders.choose_account(workspace, request.account or "", asked, original)
    draft = Draft(senders.choose_sender(workspace, account, asked, original))
    if original:
        cc = [p for p in original.cc if not addresses.reaches(p.address, draft.sender.address)]
        draft = replace(
            draft,
            to=original.to,
            cc=cc,
            subject=original.subject,
            references=original.references,
            files=original.files,
        )
    for name in ("to", "cc", "bcc"):
        items = getattr(request, name)
        if items is not None:
            setattr(draft, name, [p for item in items for p in _people(item, name, draft.notices)])
    draft.subject = recipients.single_line(request.subject or "", "subject") or draft.subject
    draft.body = _body(request, workspace.config.drafts.signature, original)
    draft.files = [*draft.files, *own_files]
    attach.check_size(draft.files)
    if not (draft.to or draft.cc or draft.bcc or draft.subject or draft.body or draft.files):
        raise Refused("The draft would be empty. Give to, subject and body, or inReplyTo.")
    return account, draft


def _original(workspace: Workspace, request: DraftRequest) -> reply.Reply | None:
    if not request.in_reply_to:
        if request.mode:
            raise Refused("Invalid argument 'mode': it needs inReplyTo.")
        return None
    original = reply.prepare(workspace, request.in_reply_to, request.mode or "reply")
    if not all(file.content for file in original.files):
        raise Refused(
            "The original's attachments were never downloaded, so a forward would lack them."
        )
    return original


def _body(request: DraftRequest, signature: str, original: reply.Reply | None) -> str:
    blocks = [(request.body or "").replace("\0", "").rstrip()]
    if signature and request.include_signature is not False:
        blocks.append(f"-- \n{signature.strip()}")
    if original and request.quote_original is not False:
        blocks.append(original.quotation)
    return "\n\n".join(filter(None, blocks))


def _people(item: str | Recipient, argument: str, notices: list[str]) -> list[Person]:
    if isinstance(item, str):
        return recipients.people_in(item, argument, notices)
    address = recipients.single_line(item.address, argument)
    name = recipients.single_line(item.name or "", argument)
    return [recipients.checked(Person(address.strip(), name), argument)]
