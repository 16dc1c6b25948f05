"""Turns the options that every command takes into a home and a mailbox."""

from argparse import Namespace
from typing import TYPE_CHECKING

from mailfathom.system.home import Home

if TYPE_CHECKING:
    from mailfathom.api.mailbox import Mailbox


def home_of(arguments: Namespace) -> Home:
    return Home.locate(getattr(arguments, "home", None), getattr(arguments, "config", None))


def is_lexical(arguments: Namespace) -> bool:
    return "lexical" in arguments


def mailbox_of(
    arguments: Namespace, lexical: bool = False, download_patience: float | None = None
) -> "Mailbox":
    """Open the mailbox that the options name. It is closed when the command ends."""
    # This slow import is delayed, so that `serve` can answer `initialize` without waiting for it.
    from mailfathom.api.mailbox import Mailbox

    home = home_of(arguments)
    mailbox = Mailbox(
        home.data,
        config=home.config_file,
        lexical=lexical or is_lexical(arguments),
        download_patience=download_patience,
    )
    arguments.cleanup.callback(mailbox.close)
    return mailbox
