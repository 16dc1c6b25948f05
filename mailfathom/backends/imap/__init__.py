"""IMAP (RFC 3501), with CONDSTORE, IDLE and the extensions of Gmail and Yahoo."""

from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import RemoteBackend
from mailfathom.backends.imap.issuers import known_issuer
from mailfathom.model.account import Account, is_private

if TYPE_CHECKING:
    from mailfathom.backends.common.remote import Remote
    from mailfathom.backends.common.writer import Writer

_OAUTH_KEYS = ("oauth_client_id", "oauth_client_secret", "oauth_issuer", "oauth_scope")


class ImapBackend(RemoteBackend):
    kind, url_schemes = "imap", ("imaps", "imap")
    required_keys = ("url", "user")
    optional_keys = (*RemoteBackend.optional_keys, "auth", *_OAUTH_KEYS)

    def check(self, account: Account) -> None:
        super().check(account)
        if account.auth != "oauth":
            if given := account.model_fields_set.intersection(_OAUTH_KEYS):
                raise ValueError(f'{min(given)} needs auth = "oauth"')
        elif not account.oauth_client_id:
            raise ValueError('auth = "oauth" needs oauth_client_id')
        elif account.secret_env or account.secret_command:
            raise ValueError(
                'auth = "oauth" takes no secret. For a token of your own use "xoauth2"'
            )
        elif not (account.oauth_issuer or known_issuer(account)):
            raise ValueError("a server that is not Google's or Microsoft's needs oauth_issuer")
        elif account.oauth_issuer and not is_private(account.oauth_issuer):
            raise ValueError("oauth_issuer must use https, except on this machine")

    def open_origin(self, name: str, account: Account) -> "Remote":
        from mailfathom.backends.imap.source import Imap

        return Imap(name, account)

    def open_writer(self, name: str, account: Account) -> "Writer":
        from mailfathom.backends.imap.writer import ImapWriter

        return ImapWriter(name, account)

    def check_login(self, name: str, account: Account, secret: str) -> None:
        from mailfathom.backends.imap.connection import connect, disconnect

        disconnect(connect(name, account, secret))


BACKEND = ImapBackend()
