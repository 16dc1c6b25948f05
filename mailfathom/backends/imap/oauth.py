"""Signs in with OAuth, and keeps an access token fresh. Only the refresh token is stored."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import httpx2
import platformdirs
from authlib.integrations.httpx_client import OAuth2Client, OAuthError

from mailfathom.backends.common import keychain, remote
from mailfathom.backends.imap.issuers import Issuer, known_issuer
from mailfathom.model.account import Account, is_private
from mailfathom.model.errors import Refused, ServerUnavailable
from mailfathom.system.files import private_folder
from mailfathom.system.locks import locked
from mailfathom.text.invisible import one_line

_USUAL_SCOPE = "openid email offline_access"
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_SIGN_IN_SECONDS = 600
_MARGIN_SECONDS = 120  # A token that lasts no longer than this is not used for another login.
_PASSING_ERRORS = ("server_error", "temporarily_unavailable")


class Invitation(NamedTuple):
    """What the user must do to sign in: open an address and, with a device flow, type a code."""

    url: str
    code: str = ""


class Tokens(NamedTuple):
    access: str
    refresh: str


_access_tokens: dict[str, tuple[str, float]] = {}  # Each has the time until which it is used.


def access_token(name: str, account: Account, is_rejected: bool = False) -> str:
    """A refresh may void the refresh token, so only one process at a time may do one."""
    entry = _keyring_name(account)
    with _lock(entry):
        token, until = _access_tokens.get(entry, ("", 0))
        if time.time() < until and not is_rejected:
            return token
        if not (refresh_token := keychain.read(entry)):
            raise Refused(f"It is not signed in. Run `mailfathom login {name}`.")
        with _client(name, account) as (client, issuer):
            fresh = client.refresh_token(issuer.token_url, refresh_token=refresh_token)
        if fresh.get("refresh_token", refresh_token) != refresh_token:
            keychain.write(entry, fresh["refresh_token"])
        token = remote.checked(fresh.get("access_token", ""))
        _access_tokens[entry] = token, (fresh.get("expires_at") or 0) - _MARGIN_SECONDS
        return token


def keep(account: Account, tokens: Tokens) -> None:
    with _lock(_keyring_name(account)):
        keychain.write(_keyring_name(account), tokens.refresh)
        _access_tokens.pop(_keyring_name(account), None)


def sign_in_with_browser(
    name: str, account: Account, invite: Callable[[Invitation], None]
) -> Tokens:
    state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    with _client(name, account) as (client, issuer), _listening(state) as (port, answers):
        client.redirect_uri = f"http://{issuer.redirect_host}:{port}/"
        url, _ = client.create_authorization_url(
            issuer.authorization_url,
            state=state,
            code_verifier=verifier,
            login_hint=account.user,
            access_type="offline",  # Without these two, Google gives no refresh token.
            prompt="consent",
        )
        invite(Invitation(url))
        try:
            answer = answers.get(timeout=_SIGN_IN_SECONDS)
        except Empty:
            raise Refused("Nobody has signed in. Without a browser here, use --device.") from None
        if "code" not in answer:
            raise OAuthError(answer.get("error"), answer.get("error_description"))
        return _tokens(
            client.fetch_token(issuer.token_url, code=answer["code"], code_verifier=verifier)
        )


def sign_in_with_code(name: str, account: Account, invite: Callable[[Invitation], None]) -> Tokens:
    """This is the device flow of RFC 8628, which authlib's client lacks."""
    with _client(name, account) as (client, issuer):
        if not issuer.device_url:
            raise Refused(f"{issuer.name} does not allow --device for mail. Use the browser.")
        form = {"client_id": account.oauth_client_id, "scope": client.scope, "prompt": "consent"}
        if account.oauth_client_secret:
            form["client_secret"] = account.oauth_client_secret
        offer = client.request("POST", issuer.device_url, data=form, withhold_token=True).json()
        if "device_code" not in offer:
            raise OAuthError(offer.get("error"), offer.get("error_description"))
        invite(Invitation(offer["verification_uri"], offer["user_code"]))
        interval, deadline = max(1, offer.get("interval", 5)), time.monotonic() + _SIGN_IN_SECONDS
        while time.monotonic() < deadline:
            time.sleep(interval)
            try:
                grant = {"grant_type": _DEVICE_GRANT, "device_code": offer["device_code"]}
                return _tokens(client.fetch_token(issuer.token_url, **grant))
            except OAuthError as error:
                if error.error == "slow_down":
                    interval += 5
                elif error.error != "authorization_pending":
                    raise
    raise Refused("Nobody has entered the code in time.")


def _tokens(answer: dict[str, Any]) -> Tokens:
    if not answer.get("refresh_token"):
        raise Refused("The provider gave no refresh token. oauth_scope may need offline_access.")
    return Tokens(remote.checked(answer["access_token"]), answer["refresh_token"])


@contextmanager
def _client(name: str, account: Account) -> Iterator[tuple[Any, Issuer]]:
    """Only the provider's own refusal asks for a new sign-in. Anything else may pass."""
    client = OAuth2Client(
        account.oauth_client_id,
        account.oauth_client_secret or None,
        token_endpoint_auth_method="client_secret_post" if account.oauth_client_secret else "none",
        code_challenge_method="S256",
        verify=remote.tls_context(account),
        timeout=remote.TIMEOUT_SECONDS,
    )
    try:
        with client:
            issuer = _discovered(client, account.oauth_issuer) if account.oauth_issuer else None
            issuer = issuer or known_issuer(account)
            assert issuer  # The config has been checked for that.
            client.scope = account.oauth_scope or issuer.scope
            yield client, issuer
    except OAuthError as error:
        if error.error == "invalid_grant":
            raise Refused(
                f"The sign-in has expired or was revoked. Run `mailfathom login {name}`."
            ) from None
        kind = ServerUnavailable if error.error in _PASSING_ERRORS else Refused
        raise kind(f"The provider refused the sign-in: {one_line(str(error), 300)}") from None
    except (httpx2.HTTPError, ValueError, KeyError):
        raise ServerUnavailable(
            "The sign-in service cannot be reached, or gave no answer."
        ) from None


def _discovered(client: Any, url: str) -> Issuer:
    address = f"{url.rstrip('/')}/.well-known/openid-configuration"
    found = client.request("GET", address, withhold_token=True).raise_for_status().json()
    urls = [found["authorization_endpoint"], found["token_endpoint"]]
    urls.append(found.get("device_authorization_endpoint", ""))
    if not all(map(is_private, filter(None, urls))):
        raise Refused("oauth_issuer names an address without TLS, so nothing was sent there.")
    return Issuer(url, urls[0], urls[1], urls[2], _USUAL_SCOPE)


@contextmanager
def _listening(state: str) -> Iterator[tuple[int, SimpleQueue[dict[str, str]]]]:
    """Wait on loopback for the browser to come back. A visit without our state is turned away."""
    answers: SimpleQueue[dict[str, str]] = SimpleQueue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer = dict(parse_qsl(urlsplit(self.path).query))
            is_ours = secrets.compare_digest(answer.get("state", "").encode(), state.encode())
            self.send_response(200 if is_ours else 400)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            if is_ours:
                self.wfile.write(b"You can close this page, and go back to the terminal.")
                answers.put(answer)

        def log_message(self, *_: object) -> None:
            """Log nothing, since the address holds the code."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port, answers
        finally:
            server.shutdown()


def _keyring_name(account: Account) -> str:
    """The name has the server and the issuer, so that editing either cannot send a token there."""
    return " ".join([account.user, account.url, account.oauth_issuer, account.oauth_client_id])


def _lock(entry: str) -> Any:
    """All homes of a user share the keyring, so the lock is in none of them."""
    folder = private_folder(platformdirs.user_cache_path("mailfathom") / "locks")
    return locked(folder / sha256(entry.encode()).hexdigest()[:16])
