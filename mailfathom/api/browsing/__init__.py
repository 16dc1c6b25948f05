"""What a person's eyes need besides the tools: facets, conversations, and mail as it was sent."""

from mailfathom.api.browsing import conversations, finding, originals
from mailfathom.api.context import Context


class Browse:
    """This is `Mailbox.browse`. Nothing here changes anything, or is offered to an assistant."""

    find = finding.find
    conversation = conversations.conversation
    original = originals.original
    original_body = originals.original_body
    attachment = originals.attachment

    def __init__(self, context: Context) -> None:
        self._context = context
