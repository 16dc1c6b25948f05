"""The tools that prepare replies and save drafts. None of them can send."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from mailfathom.api.context import Context
from mailfathom.api.tool import Effects, tool
from mailfathom.api.writing.requests import DraftRequest, ReplyMode, UpdateRequest
from mailfathom.model.draft import Draft
from mailfathom.model.errors import MailFathomError
from mailfathom.model.message import Person
from mailfathom.model.request import request

_SYNC_SECONDS = 3  # A call waits this long for the index to show a new draft.
_WRITES = Effects("drafts", is_read_only=False, may_reach_server=True, is_idempotent=False)


@request
class ReplyRequest:
    stored_email_id: str = field(kw_only=False)
    mode: ReplyMode = "reply"


@dataclass(frozen=True)
class PreparedReply:
    account_id: str
    sender: Person | None
    to: list[Person]
    cc: list[Person]
    subject: str
    attachment_names: list[str]
    quoted_text: str


@tool(ReplyRequest)
def prepare_reply(context: Context, request: ReplyRequest) -> PreparedReply:
    """Work out the recipients, subject and quoted text of a reply or a forward. Writes nothing."""
    from mailfathom.api.writing.reply import prepare  # It brings the whole parser along.

    reply = prepare(context, request.stored_email_id, request.mode)
    names = [file.name for file in reply.files]
    return PreparedReply(
        reply.account, reply.sender, reply.to, reply.cc, reply.subject, names, reply.quotation
    )


@dataclass(frozen=True)
class SavedDraft:
    draft_id: str
    account_id: str
    folder_alias: str
    draft: Draft
    notices: list[str]


@tool(DraftRequest, _WRITES)
def create_mail_draft(context: Context, request: DraftRequest) -> SavedDraft:
    """Save a draft for the user to review; it is never sent. To reply or forward give inReplyTo and
    only your new text: recipients, subject and the quoted original are filled in."""
    from mailfathom.api.writing.drafts import create

    return _indexed(context, SavedDraft(*create(context, request)))


@tool(UpdateRequest, replace(_WRITES, is_destructive=True))
def update_mail_draft(context: Context, request: UpdateRequest) -> SavedDraft:
    """Replace a draft made by create_mail_draft. What is not given stays. Refused once the user has
    edited or sent it."""
    from mailfathom.api.writing.drafts import update

    return _indexed(context, SavedDraft(*update(context, request)))


def _indexed(context: Context, saved: SavedDraft) -> SavedDraft:
    with suppress(MailFathomError):  # The draft is saved, whether or not the index shows it yet.
        context.supervisor.sync([saved.account_id], rebuild=False, seconds=_SYNC_SECONDS)
    return saved
