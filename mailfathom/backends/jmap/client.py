"""A JMAP session over plain HTTP calls."""

import base64
import logging
import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import httpx2

from mailfathom.backends.common import remote
from mailfathom.model.account import Account, is_loopback
from mailfathom.model.errors import Interrupted, Refused, ServerUnavailable

Json = dict[str, Any]

CORE, MAIL = "urn:ietf:params:jmap:core", "urn:ietf:params:jmap:mail"
# RFC 9404, and the extension of Cyrus that it grew from, give many blobs in one call.
_BLOB_CAPABILITIES = ("urn:ietf:params:jmap:blob", "https://cyrusimap.org/ns/jmap/blob")
_MOST_REDIRECTS = 5
_MOST_WAITS = 4
_LONGEST_WAIT = 60  # A Retry-After of more seconds than this ends the sync.

logging.getLogger("httpx2").disabled = True


class MethodError(ServerUnavailable):
    def __init__(self, method: str, kind: str) -> None:
        super().__init__(f"The server answered {method} with the error {kind[:40]!r}.")
        self.kind = kind


class _Forbidden(Refused):
    """HTTP 403."""


class _ServerFault(Interrupted):
    """HTTP 5xx."""


class _UnexpectedStatus(ServerUnavailable):
    """Any other status that is no success."""


class Client:
    def __init__(self, name: str, account: Account, secret: str | None = None) -> None:
        self._name, self._account = name, account
        self._secret = secret or remote.secret_of(name, account)
        self._may_renew = not secret
        self._is_local = is_loopback(urlsplit(account.url).hostname or "")
        self._http = httpx2.Client(
            verify=remote.tls_context(account),
            timeout=remote.TIMEOUT_SECONDS,
            trust_env=not self._is_local,
        )
        self._paused_until = 0.0
        url = account.url
        if not urlsplit(url).path.strip("/"):
            url = urljoin(url, "/.well-known/jmap")
        answer = self._request("GET", url, follow=True)
        self._base, self._session = str(answer.url), _json(answer)
        try:
            self.account_id: str = self._session["primaryAccounts"][MAIL]
            limits = self._session["capabilities"][CORE]
        except (KeyError, TypeError):
            raise Refused(
                "The url is no JMAP session with mail, or the token may not read mail."
            ) from None
        self.most_objects = max(1, min(limits.get("maxObjectsInGet", 500), 2000))
        self.most_changed = max(1, min(limits.get("maxObjectsInSet", 500), 500))
        self.most_requests = max(1, min(limits.get("maxConcurrentRequests", 4), 16))
        self._most_calls = max(1, limits.get("maxCallsInRequest", 16))
        offered = (name for name in _BLOB_CAPABILITIES if name in self._session["capabilities"])
        self._blob_capability = next(offered, None)

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, **arguments: Any) -> Json:
        (result,) = self.calls((method, arguments))
        if isinstance(result, MethodError):
            raise result
        return result

    def calls(self, *calls: tuple[str, Json], using: str = MAIL) -> list[Json | MethodError]:
        """Make the calls in one round trip, if the server takes that many.

        A call's error arrives with HTTP 200, and is returned in place of its result.
        """
        if len(calls) > self._most_calls:
            return [result for call in calls for result in self.calls(call, using=using)]
        listed = [
            [method, {"accountId": self.account_id, **arguments}, str(i)]
            for i, (method, arguments) in enumerate(calls)
        ]
        request = {"using": [CORE, using], "methodCalls": listed}
        for attempt in count(1):
            answer = _json(self._request("POST", self._url("apiUrl"), json=request))
            # If a call has several responses, reversing them lets the first one win.
            results = {
                id_: (name, r) for name, r, id_ in reversed(answer.get("methodResponses", []))
            }
            found = [results.get(id_, ("error", {})) for *_, id_ in listed]
            if not any(_asks_to_wait(*response) for response in found):
                break
            self._pause("", attempt)
        return [
            MethodError(method, str(result.get("type"))) if name == "error" else result
            for (method, _), (name, result) in zip(calls, found, strict=True)
        ]

    def download(self, blob: str) -> bytes | None:
        answer = self._request(
            "GET",
            self._url("downloadUrl", blobId=blob, name="mail.eml", type="application/octet-stream"),
            follow=True,
            may_be_gone=True,
        )
        return answer.content if answer.is_success else None

    def download_many(self, blobs: list[str]) -> dict[str, bytes]:
        """Return those of the blobs that the server gives whole, in a single round trip."""
        if not (capability := self._blob_capability):
            return {}
        call = "Blob/get", {"ids": blobs, "properties": ["data:asBase64"]}
        try:
            (result,) = self.calls(call, using=capability)
        except _ServerFault:  # One blob may be to blame.
            return {}
        except (_Forbidden, _UnexpectedStatus):  # A token may lack a capability of its server.
            result = MethodError("Blob/get", "forbidden")
        if isinstance(result, MethodError):
            self._blob_capability = None
            return {}
        return {
            blob["id"]: base64.b64decode(blob["data:asBase64"])
            for blob in result["list"]
            if blob.get("data:asBase64") and not blob.get("isTruncated")
        }

    def upload(self, mail: bytes) -> str:
        answer = self._request(
            "POST", self._url("uploadUrl"), content=mail, headers={"Content-Type": "message/rfc822"}
        )
        return str(_json(answer)["blobId"])

    def _url(self, name: str, /, **values: str) -> str:
        """Fill in the URL template that the session gives under this name."""
        template: str = self._session[name]
        for key, value in {"accountId": self.account_id, **values}.items():
            template = template.replace(f"{{{key}}}", quote(value, safe=""))
        return urljoin(self._base, template)

    def _request(
        self, method: str, url: str, follow: bool = False, may_be_gone: bool = False, **content: Any
    ) -> httpx2.Response:
        """Send a request, and repeat it after a redirect, a pause or a renewal of the secret.

        The secret goes to the session's URLs, and along the redirects to the session. A download,
        which sets `may_be_gone`, does not take the secret along to another host.
        """
        host = urlsplit(url).netloc
        redirects = waits = renewals = 0
        while True:
            secret = self._secret if not may_be_gone or urlsplit(url).netloc == host else None
            answer = self._send(method, url, secret, content)
            status = answer.status_code
            if answer.has_redirect_location and follow and redirects < _MOST_REDIRECTS:
                redirects += 1
                url = urljoin(url, answer.headers["location"])
            elif status in (429, 503) or _is_too_concurrent(answer):
                waits += 1
                self._pause(answer.headers.get("retry-after", ""), waits)
            elif status == 401 and secret:
                renewals += 1
                self._renew(secret, renewals)
            elif answer.is_success or (may_be_gone and status in (403, 404, 410, 500)):
                return answer
            elif status == 403:
                raise _Forbidden("The server does not allow this with that token.")
            else:
                error_type = _ServerFault if status >= 500 else _UnexpectedStatus
                raise error_type(f"The server answered with HTTP {status}.")

    def _send(self, method: str, url: str, secret: str | None, content: Json) -> httpx2.Response:
        target = urlsplit(url)
        stays_local = self._is_local and is_loopback(target.hostname or "")
        if target.scheme != "https" and not (target.scheme == "http" and stays_local):
            raise Refused("The server named an address without TLS, so no secret was sent there.")
        headers: Any = dict(content.get("headers", {}))
        if secret:
            headers["Authorization"] = self._authorization(secret)
        time.sleep(max(0, self._paused_until - time.monotonic()))
        try:
            return self._http.request(method, url, **content | {"headers": headers})
        except httpx2.ConnectError as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, OSError):
                cause = cause.__cause__ or cause.__context__
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise remote.bad_certificate(cause) from None
            raise remote.Unreachable(target.hostname or "", cause or error) from None
        except httpx2.TimeoutException:
            raise Interrupted("The server stopped answering.") from None
        except httpx2.RequestError:
            raise Interrupted("The connection to the server was lost.") from None

    def _authorization(self, secret: str) -> bytes:
        if not self._account.user:
            return f"Bearer {secret}".encode()
        return b"Basic " + base64.b64encode(f"{self._account.user}:{secret}".encode())

    def _renew(self, used: str, attempt: int) -> None:
        """Look the secret up again, since a token may have expired. No secret is tried twice."""
        if self._may_renew and self._secret == used:
            self._secret = remote.secret_of(self._name, self._account)
        if self._secret == used or attempt > 1:
            raise remote.rejected(self._name, self._account)

    def _pause(self, retry_after: str, attempt: int) -> None:
        """Delay the next request of every thread, or raise Throttled if the wait is too long."""
        try:
            if retry_after.isdecimal():
                seconds: float = int(retry_after)
            else:
                seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            seconds = 2**attempt / 2
        if seconds > _LONGEST_WAIT or attempt > _MOST_WAITS:
            raise remote.Throttled(seconds)
        self._paused_until = time.monotonic() + seconds


def _asks_to_wait(name: str, result: Json) -> bool:
    """Tell whether a method's answer says to try later (RFC 8620, sections 3.6.2 and 5.3)."""
    if name == "error":
        return result.get("type") in ("serverUnavailable", "rateLimit")
    # Our calls create one object at most, and an update does no harm when it is repeated.
    kinds = ("notCreated", "notUpdated", "notDestroyed")
    refusals = (refusal for kind in kinds for refusal in (result.get(kind) or {}).values())
    return any(refusal.get("type") == "rateLimit" for refusal in refusals)


def _is_too_concurrent(answer: httpx2.Response) -> bool:
    with suppress(ValueError, AttributeError):
        if (
            answer.is_client_error
            and answer.json().get("type") == "urn:ietf:params:jmap:error:limit"
        ):
            return answer.json().get("limit") in ("maxConcurrentRequests", "maxConcurrentUpload")
    return False


def _json(answer: httpx2.Response) -> Json:
    with suppress(ValueError):
        if isinstance(found := answer.json(), dict):
            return found
    raise ServerUnavailable("The server's answer is not JMAP. Check the url.")
