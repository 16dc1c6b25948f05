"""Logs in to an IMAP server, and out again."""

import logging
import re
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from mailfathom import __version__
from mailfathom.backends.common import remote
from mailfathom.backends.imap.replies import PAUSE_SECONDS, pause_asked_for, translating
from mailfathom.model.account import Account, is_loopback
from mailfathom.model.errors import Refused

logging.getLogger("imapclient").disabled = True
# Some servers hang up on a bad login. These words tell that from a lost connection.
_REJECTION = re.compile("auth|password|credential|fail", re.I)
_ATOM = re.compile(r'[^ \\"(){%*]+')
_LOGOUT_SECONDS = 0.5


def connect(name: str, account: Account, secret: str | None = None) -> IMAPClient:
    """Log in with `secret`, or else with the one that the account's settings lead to."""
    given = secret or _secret_of(name, account)
    outcome = _log_in(name, account, given)
    may_expire = account.secret_command or account.auth == "oauth"
    # A token may have expired just now. The same secret is never tried twice.
    if isinstance(outcome, Exception) and not secret and may_expire:
        fresh = _secret_of(name, account, is_rejected=True)
        if fresh != given:
            outcome = _log_in(name, account, fresh)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _secret_of(name: str, account: Account, is_rejected: bool = False) -> str:
    if account.auth != "oauth":
        return remote.secret_of(name, account)
    from mailfathom.backends.imap.oauth import access_token  # Its library loads slowly.

    return access_token(name, account, is_rejected)


def _log_in(name: str, account: Account, secret: str) -> IMAPClient | Exception:
    """Return the logged-in client, or return the error if another secret might succeed."""
    client = _open_connection(account)
    with translating("log in"):
        try:
            _authenticate(client, account, secret)
        except LoginError as error:
            disconnect(client)
            text = str(error).upper()
            # Dovecot gives this response code for a bad token too.
            if account.auth != "password" and "[UNAVAILABLE]" in text:
                reason = "The server is unavailable, or the token is bad. MailFathom tries again."
                return remote.Throttled(PAUSE_SECONDS, reason)
            cause = error.__context__
            is_lost = isinstance(cause, IMAPClientAbortError) and not _REJECTION.search(text)
            if (is_lost or pause_asked_for(error)) and "[AUTHENTICATIONFAILED]" not in text:
                raise cause or error from None
            return remote.rejected(name, account)
        # NetEase's servers open no folder for a client that has not named itself (RFC 2971).
        if client.has_capability("ID"):
            try:
                client.id_({"name": "MailFathom", "version": __version__})
            except IMAPClientError as error:
                if isinstance(error, IMAPClientAbortError):
                    raise
    client.normalise_times = False
    return client


def _authenticate(client: IMAPClient, account: Account, secret: str) -> None:
    user = account.user
    can_use_login = (user + secret).isascii() and user.isprintable()
    if account.auth != "password":
        client.oauth2_login(user, secret)
    elif can_use_login and not client.has_capability("LOGINDISABLED"):
        # imaplib quotes only the password, so the user name is quoted here.
        quoted = '"{}"'.format(user.replace("\\", "\\\\").replace('"', '\\"'))
        client.login(user if _ATOM.fullmatch(user) else quoted, secret)
    else:
        client.plain_login(user, secret)


def _open_connection(account: Account) -> IMAPClient:
    """Connect with TLS or STARTTLS. Only a server on this machine may do without."""
    url = urlsplit(account.url)
    host, context = url.hostname or "", remote.tls_context(account)
    try:
        client = IMAPClient(
            host,
            url.port,
            ssl=url.scheme == "imaps",
            ssl_context=context,
            timeout=remote.TIMEOUT_SECONDS,
        )
        if url.scheme == "imap" and client.has_capability("STARTTLS"):
            client.starttls(context)
        elif url.scheme == "imap" and not is_loopback(host):
            disconnect(client)
            raise Refused(
                "The server offers no STARTTLS, so no secret was sent. Use an imaps:// url."
            )
    except ssl.SSLCertVerificationError as error:
        raise remote.bad_certificate(error) from None
    except (OSError, IMAPClientError) as error:
        # A server may give its reason in its greeting.
        pause = pause_asked_for(error) if isinstance(error, IMAPClientError) else None
        raise pause or remote.Unreachable(host, error) from None
    return client


def disconnect(client: IMAPClient) -> None:
    """Log out, since Microsoft counts open connections, but do not wait for a stalled server."""
    with suppress(OSError, IMAPClientError):
        client.socket().settimeout(_LOGOUT_SECONDS)
        client.logout()
    with suppress(OSError):
        client.shutdown()
