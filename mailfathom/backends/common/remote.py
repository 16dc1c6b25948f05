"""What IMAP and JMAP have in common: secrets, TLS, and mail that is too large to download."""

import os
import re
import ssl
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from mailfathom.backends.common import keychain
from mailfathom.backends.common.source import Watchable
from mailfathom.model.account import Account
from mailfathom.model.errors import Refused, ServerUnavailable
from mailfathom.model.location import Entry

TIMEOUT_SECONDS = 45  # A server that is silent for this long counts as stalled.
MOST_TEXT_BYTES = 4 * 1024 * 1024  # This limits each text part of a mail that is too large.
_THROTTLING = (
    "The server is throttling this account. MailFathom waits as it asks, and then goes on."
)
_BOUNDARY = re.compile(rb'boundary\s*=\s*(?:"([^"]+)"|([^\s;]+))', re.I)


class Throttled(ServerUnavailable):
    """The server must not be asked again for some time."""

    def __init__(self, seconds: float, reason: str = _THROTTLING) -> None:
        super().__init__(reason)
        self.seconds = min(seconds, 86_400)


class Remote(Watchable, Protocol):
    """An account on a server.

    A mail has the same stamp anywhere in the account, so a moved mail is not downloaded again.
    """

    daily_bytes: int | None = None  # The provider lets us download this much in a day.

    def download(self, feed: str, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        """Yield the mails that the server delivers. A PARTIAL one has only headers and text."""

    def notices(self) -> list[str]:
        """Return a sentence on each part of the account that the server does not show."""
        return []


def secret_of(name: str, account: Account) -> str:
    """Return the password or token. It is looked up again at each login, since tokens expire."""
    if account.secret_env:
        secret = os.environ.get(account.secret_env, "").strip("\r\n")
        if not secret:
            raise Refused(
                f"The variable {account.secret_env} is not set. An MCP client passes on only"
                " those in its own config."
            )
    elif account.secret_command:
        secret = _output_of(account.secret_command)
    else:
        secret = keychain.read(_keyring_name(account))
        if not secret:
            raise Refused(f"No secret is stored for it. Run `mailfathom login {name}`.")
    return checked(secret)


def checked(secret: str) -> str:
    if not secret or not secret.isprintable():
        raise Refused("The secret is empty, or holds a line break or a control character.")
    return secret


def _output_of(command: Sequence[str]) -> str:
    """Return the first line that a command prints. None of its output is ever shown."""
    try:
        arguments = [os.path.expanduser(word) for word in command]
        done = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True
        )
    except FileNotFoundError:
        raise ServerUnavailable(
            f"secret_command failed: {command[0]!r} was not found on PATH. Give its full path, or"
            " run `mailfathom connect` again, since an MCP client has a PATH of its own."
        ) from None
    except (OSError, subprocess.SubprocessError) as error:
        if isinstance(error, subprocess.CalledProcessError):
            how = f"status {error.returncode}"
        else:
            how = type(error).__name__
        raise ServerUnavailable(f"secret_command failed ({how}). Try it in a terminal.") from None
    return done.stdout.decode("utf-8", "replace").partition("\n")[0].strip("\r")


def rejected(name: str, account: Account) -> Refused:
    if account.auth == "oauth":
        return Refused(
            "The server rejected the sign-in. Check the user and that IMAP is switched on, and run"
            f" `mailfathom login {name}`."
        )
    if account.secret_env:
        fix = f"Check the user and what {account.secret_env} gives"
    elif account.secret_command:
        fix = "Check the user and what secret_command gives"
    else:
        fix = f"Run `mailfathom login {name}`"
    return Refused(
        f"The server rejected the password or token. {fix}. Most providers need an app password."
    )


def _keyring_name(account: Account) -> str:
    """Return a name with the url in it, so that editing the url cannot send a secret elsewhere."""
    return f"{account.user} {account.url}".strip()


def store_secret(account: Account, secret: str) -> None:
    keychain.write(_keyring_name(account), secret)


def tls_context(account: Account) -> ssl.SSLContext:
    if account.ca_file:
        return ssl.create_default_context(cafile=account.ca_file)
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # This uses the system's certificates.


def bad_certificate(error: ssl.SSLCertVerificationError) -> ServerUnavailable:
    return ServerUnavailable(
        f"The server's certificate cannot be verified ({error.verify_message}), so no secret"
        " was sent. For a private authority set ca_file."
    )


class Unreachable(ServerUnavailable):
    def __init__(self, host: str, error: BaseException) -> None:
        reason = getattr(error, "strerror", None)
        if isinstance(error, ssl.SSLError):
            reason = "TLS failed; check the url's scheme and port"
        super().__init__(f"{host} cannot be reached ({reason or 'it did not answer'}).")


class Outline(NamedTuple):
    """A MIME part of a large mail. Only text parts have their body."""

    header: bytes  # The header ends with its blank line.
    body: bytes = b""
    children: Sequence["Outline"] = ()

    def as_bytes(self) -> bytes:
        found = _BOUNDARY.search(self.header) if self.children else None
        if not found:
            return self.header + self.body
        boundary = b"\r\n--" + (found[1] or found[2])
        parts = b"".join(boundary + b"\r\n" + child.as_bytes() for child in self.children)
        return self.header + parts + boundary + b"--\r\n"
