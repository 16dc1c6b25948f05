"""What the tools that write drafts and tags are asked for."""

from dataclasses import field
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from mailfathom.model.request import request
from mailfathom.query.filter.filters import Scoped

ReplyMode = Literal["reply", "replyAll", "forward"]


class Recipient(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    address: str
    name: str | None = None


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Recipients = Annotated[list[str | Recipient], Field(max_length=500), BeforeValidator(_listed)]


@request
class DraftRequest:
    """A field that is None has not been given, which matters to a reply and to an update."""

    to: Recipients | None = None
    cc: Recipients | None = None
    bcc: Recipients | None = None
    subject: Annotated[str | None, Field(max_length=900)] = None
    body: Annotated[str | None, Field(max_length=1_000_000, description="Plain text")] = None
    attachments: Annotated[
        list[str] | None, Field(max_length=100, description="Full paths of the user's files")
    ] = None
    sender: Annotated[str | None, Field(description="One of the user's addresses")] = None
    in_reply_to: Annotated[
        str | None,
        Field(description="A storedEmailId; sets account, sender, recipients and subject"),
    ] = None
    mode: Annotated[ReplyMode | None, Field(description="Default reply")] = None
    quote_original: Annotated[bool | None, Field(description="Default true")] = None
    include_signature: Annotated[bool | None, Field(description="Default true")] = None
    account: str | None = None
    open_compose_window: Annotated[
        bool | None, Field(description="Apple Mail only; default true")
    ] = None


@request
class UpdateRequest(DraftRequest):
    draft_id: str = field(kw_only=False)


@request
class TagRequest(Scoped):
    stored_email_ids: Annotated[list[str], Field(max_length=5000)] = field(default_factory=list)
    add: Annotated[
        list[str],
        Field(max_length=32, description="flagged, unread, seen, answered, or any keyword"),
    ] = field(default_factory=list)
    remove: Annotated[list[str], Field(max_length=32)] = field(default_factory=list)
    expected_count: Annotated[
        int | None, Field(ge=0, description="Needed past 500 mails; count_emails tells it")
    ] = None

    def __post_init__(self) -> None:
        if bool(self.stored_email_ids) == bool(self.filter.strip()):
            raise ValueError("Give either storedEmailIds or a filter that is not empty")
        if self.stored_email_ids and self.scope:
            raise ValueError("scope goes with filter, not with storedEmailIds")
        if not self.add and not self.remove:
            raise ValueError("Give add or remove")
