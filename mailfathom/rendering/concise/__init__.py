"""Each result as plain text, for a model or a person to read.

A module here turns one kind of result into a `Sheet`. `concise` fits that into a response, and the
command line prints all of it.
"""

from mailfathom.rendering.concise import attachments, lists, mails, search, status
from mailfathom.rendering.concise.sheet import Sheet, concise, sheet_of

__all__ = ["Sheet", "attachments", "concise", "lists", "mails", "search", "sheet_of", "status"]
