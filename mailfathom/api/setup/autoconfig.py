"""Finds the server of an address. Nobody who is asked learns more than its domain."""

import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from mailfathom.api.setup.discovery import PROVIDERS, Provider, filled_in
from mailfathom.backends.imap.issuers import MICROSOFT, Issuer, known_issuer
from mailfathom.model.account import Account, Found
from mailfathom.model.errors import Refused, suggestion

if TYPE_CHECKING:
    import httpx2
    from dns.resolver import Resolver

_ISPDB = "https://live.thunderbird.net/autoconfig/v1.1/"
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]{2,63}")
_SCHEMES = {"SSL": "imaps", "STARTTLS": "imap"}  # A server without either is passed over.
_SERVICES = {"_imaps._tcp": "imaps://{}", "_imap._tcp": "imap://{}"}
_SERVICES["_jmap._tcp"] = "https://{}/.well-known/jmap"
_SECONDS, _MOST_BYTES, _MOST_REDIRECTS = 6, 200_000, 3


class Proposal(NamedTuple):
    account: Found
    advice: str
    issuer: Issuer | None  # It is set if the user can sign in there with OAuth.
    was_looked_up: bool  # The answer came over the network, where DNS can be forged.

    @property
    def needs_oauth(self) -> bool:
        return self.issuer is MICROSOFT


def propose(address: str, provider_name: str | None, lookup: "Lookup") -> Proposal:
    """`provider_name` names the host of a domain of one's own, and spares the lookups."""
    address = address.strip().lower()
    domain = _domain_of(address)
    if provider_name and provider_name not in PROVIDERS:
        hint = suggestion(provider_name, PROVIDERS, "provider")
        raise Refused(f"There is no provider {provider_name[:60]!r}. {hint}")
    serving = (provider for provider in PROVIDERS.values() if provider.serves(domain))
    known = PROVIDERS[provider_name] if provider_name else next(serving, None)
    if not (provider := known or lookup.provider_of(domain)):
        raise Refused(
            f"No server was found for {domain}. If a large provider hosts it, name that with"
            ' --provider. Otherwise add an account with kind = "imap", url and user to the config.'
        )
    keys = provider.keys(address)
    issuer = known_issuer(Account.model_validate(keys))
    return Proposal(Found(provider.name, keys), provider.advice, issuer, not known)


def _domain_of(address: str) -> str:
    import idna

    if found := re.fullmatch(r"[^@\s]+@([^@\s]+)", address):
        with suppress(idna.IDNAError):
            if _HOST.fullmatch(domain := idna.encode(found[1], uts46=True).decode()):
                return domain
    raise Refused("That is no address. For mail on this machine use `mailfathom index PATH`.")


class Lookup:
    """Asks Thunderbird's database, the domain's own site, and DNS, and says whom it asks."""

    def __init__(
        self,
        say: Callable[[str], None],
        transport: "httpx2.BaseTransport | None" = None,
        resolver: "Resolver | None" = None,
    ) -> None:
        self._say, self._transport, self._resolver = say, transport, resolver

    def provider_of(self, domain: str) -> Provider | None:
        return next(filter(None, self._answers(domain)), None)

    def _answers(self, domain: str) -> Iterator[Provider | None]:
        yield self._from_file(_ISPDB + domain, domain)
        yield self._from_file(f"https://autoconfig.{domain}/mail/config-v1.1.xml", domain)
        yield self._from_file(
            f"https://{domain}/.well-known/autoconfig/mail/config-v1.1.xml", domain
        )
        self._say(f"Asking DNS about {domain}.")
        for service, url in _SERVICES.items():
            records = self._records(f"{service}.{domain}", "SRV")
            for record in sorted(records, key=lambda one: (one.priority, -one.weight))[:1]:
                if _HOST.fullmatch(host := _host_of(record.target)) and record.port:
                    yield Provider(domain, url.format(f"{host}:{record.port}"))
        for record in sorted(self._records(domain, "MX"), key=lambda one: one.preference)[:1]:
            exchanger = _host_of(record.exchange)
            yield from (provider for provider in PROVIDERS.values() if provider.hosts(exchanger))
            labels = exchanger.split(".")
            for parent in dict.fromkeys([".".join(labels[1:]), ".".join(labels[-2:])]):
                if _HOST.fullmatch(parent) and parent != domain:
                    yield self._from_file(_ISPDB + parent, domain)

    def _from_file(self, url: str, domain: str) -> Provider | None:
        from lxml import etree

        self._say(f"Asking {url}")
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        with suppress(etree.XMLSyntaxError):
            for server in etree.fromstring(self._download(url), parser).iter("incomingServer"):
                socket, host, port, user = (
                    (server.findtext(name) or "").strip()
                    for name in ("socketType", "hostname", "port", "username")
                )
                host = filled_in(host, f"@{domain}").lower()
                is_valid = _HOST.fullmatch(host) and port.isdecimal() and 0 < int(port) < 2**16
                if server.get("type") == "imap" and socket in _SCHEMES and is_valid:
                    url = f"{_SCHEMES[socket]}://{host}:{int(port)}"
                    return Provider(domain, url, user=user or "%EMAILADDRESS%")
        return None

    def _download(self, url: str) -> bytes:
        """Return a small file, or nothing. No redirect may leave HTTPS."""
        import httpx2
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        client = httpx2.Client(transport=self._transport, verify=context, timeout=_SECONDS)
        with client, suppress(httpx2.HTTPError, httpx2.InvalidURL):
            for _ in range(_MOST_REDIRECTS + 1):
                with client.stream("GET", url) as answer:
                    if answer.next_request and answer.next_request.url.scheme == "https":
                        url = str(answer.next_request.url)
                        continue
                    return next(answer.iter_bytes(_MOST_BYTES), b"") if answer.is_success else b""
        return b""

    def _records(self, name: str, kind: str) -> list[Any]:
        import dns.exception
        import dns.resolver

        with suppress(dns.exception.DNSException):
            resolver = self._resolver or dns.resolver.Resolver()
            return list(resolver.resolve(f"{name}.", kind, lifetime=_SECONDS))
        return []


def _host_of(name: Any) -> str:
    return str(name).rstrip(".").lower()
