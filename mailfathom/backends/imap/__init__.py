"""IMAP (RFC 3501), with CONDSTORE, IDLE and the extensions of Gmail and Yahoo."""

from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import RemoteBackend
from mailfathom.model.account import Account

if TYPE_CHECKING:
    from mailfathom.backends.common.remote import Remote
    from mailfathom.backends.common.writer import Writer


class ImapBackend(RemoteBackend):
    kind, url_schemes = "imap", ("imaps", "imap")
    required_keys = ("url", "user")
    optional_keys = (*RemoteBackend.optional_keys, "auth")

    def open(self, name: str, account: Account) -> "Remote":
        from mailfathom.backends.imap.source import Imap

        return Imap(name, account)

    def open_writer(self, name: str, account: Account) -> "Writer":
        from mailfathom.backends.imap.writer import ImapWriter

        return ImapWriter(name, account)

    def check_login(self, name: str, account: Account, secret: str) -> None:
        from mailfathom.backends.imap.connection import connect, disconnect

        disconnect(connect(name, account, secret))


BACKEND = ImapBackend()
