"""Logs in to an IMAP server, and names what goes wrong with it."""

import imaplib
import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from mailfathom.config.settings import Account, is_loopback
from mailfathom.errors import Interrupted, Refused, SourceUnavailable
from mailfathom.sources import remote

logging.getLogger("imapclient").disabled = True
imaplib._MAXLINE = 64 * 1024 * 1024  # type: ignore[attr-defined]  # SEARCH lists all UIDs on a line
_REJECTION = re.compile("auth|password|credential|fail", re.I)  # some servers hang up on one
_PAUSE_SECONDS = 20  # at least; the keeper backs off further
_BUSY = (
    "[unavailable]",
    "[throttled]",
    "[limit]",
    "[inuse]",
    "[overquota] account exceeded",
    "too many simultaneous",
    "too many connections",
    "throttl",
    "bandwidth",
)


@contextmanager
def translating(subject: str) -> Iterator[None]:
    """A server's own words are never passed on: they may echo what we sent."""
    try:
        yield
    except TimeoutError:
        raise Interrupted("The server stopped answering.") from None
    except (IMAPClientAbortError, OSError):
        raise Interrupted("The connection to the server was lost.") from None
    except IMAPClientError as error:
        if is_busy(error):
            raise remote.Throttled(_PAUSE_SECONDS) from None
        raise SourceUnavailable(f"The server refused to {subject}.") from None


def is_busy(error: Exception) -> bool:
    return any(sign in str(error).lower() for sign in _BUSY)


def connect(name: str, account: Account, secret: str | None = None) -> IMAPClient:
    given = secret or remote.secret_of(name, account)
    if client := _logged_in(account, given):
        return client
    # A token may have expired just now. The same secret is never tried twice.
    if (
        not secret
        and account.secret_command
        and (fresh := remote.secret_of(name, account)) != given
        and (client := _logged_in(account, fresh))
    ):
        return client
    raise remote.rejected(name, account)


def _logged_in(account: Account, secret: str) -> IMAPClient | None:
    client = _secured(account)
    with translating("log in"):
        try:
            if account.auth == "xoauth2":
                client.oauth2_login(account.user, secret)
            elif (account.user + secret).isascii() and not client.has_capability("LOGINDISABLED"):
                client.login(account.user, secret)
            else:
                client.plain_login(account.user, secret)
        except LoginError as error:
            disconnect(client)
            cause = error.__context__
            is_lost = isinstance(cause, IMAPClientAbortError) and not _REJECTION.search(str(error))
            if (is_lost or is_busy(error)) and "[AUTHENTICATIONFAILED]" not in str(error):
                raise cause or error from None
            return None
    client.normalise_times = False
    return client


def _secured(account: Account) -> IMAPClient:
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
        raise remote.Unreachable(host, error) from None
    return client


def disconnect(client: IMAPClient) -> None:
    """Without LOGOUT, whose answer a stalled server would make us wait for."""
    with suppress(OSError):
        client.shutdown()
