"""tag_emails."""

from mailfathom.api.context import Context
from mailfathom.api.tool import Effects, tool
from mailfathom.api.writing.requests import TagRequest
from mailfathom.api.writing.tags import Tagged, tag

_CHANGES_MAIL = Effects(
    "tags", is_read_only=False, may_reach_server=True, is_destructive=True, is_idempotent=False
)


@tool(TagRequest, _CHANGES_MAIL)
def tag_emails(context: Context, request: TagRequest) -> Tagged:
    """Add or remove tags on mail chosen by id or by filter: mark read or unread, flag, or set a
    keyword. This changes the user's real mailbox. It cannot delete or hide mail."""
    return tag(context, request)
