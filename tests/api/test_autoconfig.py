"""Finding an address's server, with a web server and a name server on loopback."""

import socketserver
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import dns.message
import dns.resolver
import dns.rrset
import httpx2
import pytest

from mailfathom.api.setup.autoconfig import Lookup, propose
from mailfathom.model.errors import Refused

ISPDB = "https://live.thunderbird.net/autoconfig/v1.1/"
OWN = "https://autoconfig.corp.example/mail/config-v1.1.xml"


def config(*servers):
    entries = "".join(
        f'<incomingServer type="{kind}"><hostname>{host}</hostname><port>{port}</port>'
        f"<socketType>{socket}</socketType><username>%EMAILLOCALPART%</username></incomingServer>"
        for kind, host, port, socket in servers
    )
    return f"<clientConfig><emailProvider>{entries}</emailProvider></clientConfig>"


class Internet(httpx2.HTTPTransport):
    """Leads every request to loopback, and notes what was asked for."""

    def __init__(self):
        super().__init__()
        self.pages, self.records, self.asked, self.said = {}, {}, [], []
        internet = self

        class Web(BaseHTTPRequestHandler):
            def do_GET(self):
                page = internet.pages.get(self.headers["x-url"], "")
                self.send_response(302 if page.startswith("http") else 200 if page else 404)
                self.send_header("Location", page if page.startswith("http") else "")
                self.end_headers()
                self.wfile.write(page.encode())

        class Names(socketserver.BaseRequestHandler):
            def handle(self):
                answer = dns.message.make_response(query := dns.message.from_wire(self.request[0]))
                name, kind = str(query.question[0].name), query.question[0].rdtype
                internet.asked.append(name)
                if values := internet.records.get(name):
                    answer.answer.append(dns.rrset.from_text(name, 60, "IN", kind, *values))
                self.request[1].sendto(answer.to_wire(), self.client_address)

        self.servers = (
            HTTPServer(("127.0.0.1", 0), Web),
            socketserver.UDPServer(("127.0.0.1", 0), Names),
        )
        for server in self.servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def handle_request(self, request):
        self.asked.append(str(request.url))
        local = f"http://127.0.0.1:{self.servers[0].server_port}/"
        return super().handle_request(
            httpx2.Request("GET", local, headers={"x-url": str(request.url)})
        )

    def propose(self, address):
        resolver = dns.resolver.Resolver(configure=False)
        resolver.port, resolver.nameservers = self.servers[1].server_address[1], ["127.0.0.1"]
        return propose(address, None, Lookup(self.said.append, self, resolver))


@pytest.fixture
def internet():
    yield (internet := Internet())
    for server in internet.servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("Kim@GMX.de", "imap.gmx.net"),
        ("kim@yahoo.co.uk", "imap.mail.yahoo.com"),
        ("kim@yahoo.co.jp", "imap.mail.yahoo.co.jp"),
        ("kim@163.com", "imap.163.com"),
        ("kim@corp.onmicrosoft.com", "outlook.office365.com"),
    ],
)
def test_a_large_provider_is_known_without_asking(internet, address, host):
    proposal = internet.propose(address)
    assert proposal.account.keys == {
        "kind": "imap",
        "url": f"imaps://{host}",
        "user": address.lower(),
    }
    assert internet.asked == [] and not proposal.was_looked_up


SECURE = config(
    ("pop3", "p.example", 995, "SSL"),
    ("imap", "a.example", 143, "plain"),
    ("imap", "imap.%EMAILDOMAIN%", 143, "STARTTLS"),
)


@pytest.mark.parametrize(
    ("pages", "records", "url", "user"),
    [
        ({f"{ISPDB}corp.example": SECURE}, {}, "imap://imap.corp.example:143", "kim"),
        (
            {OWN: "https://h.example/c", "https://h.example/c": SECURE},
            {},
            "imap://imap.corp.example:143",
            "kim",
        ),
        (
            {OWN: "http://h.example/c", "http://h.example/c": SECURE},
            {"_imaps._tcp.corp.example.": ["9 1 993 b.example.", "1 1 994 a.example."]},
            "imaps://a.example:994",
            "kim@corp.example",
        ),
        (
            {OWN: "<html>"},
            {
                "_imaps._tcp.corp.example.": ["0 0 0 ."],
                "_jmap._tcp.corp.example.": ["0 1 443 j.example."],
            },
            "https://j.example:443/.well-known/jmap",
            "kim@corp.example",
        ),
        (
            {},
            {"corp.example.": ["9 x.example.", "1 aspmx.l.google.com."]},
            "imaps://imap.gmail.com",
            "kim@corp.example",
        ),
        (
            {f"{ISPDB}host.example": config(("imap", "imap.host.example", 993, "SSL"))},
            {"corp.example.": ["1 mx1.eu.host.example."]},
            "imaps://imap.host.example:993",
            "kim",
        ),
    ],
)
def test_any_other_is_looked_up_by_its_domain_alone(internet, pages, records, url, user):
    internet.pages, internet.records = pages, records
    proposal = internet.propose("kim@corp.example")
    assert (proposal.account.keys["url"], proposal.account.keys["user"]) == (url, user)
    assert proposal.was_looked_up and f"Asking {ISPDB}corp.example" in internet.said
    assert not any("kim" in asked or asked.startswith("http:") for asked in internet.asked)


def test_an_unknown_domain_names_the_ways_out(internet):
    with pytest.raises(Refused, match="--provider"):
        internet.propose("kim@live.corp.example")
