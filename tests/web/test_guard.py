"""Only the user's own browser gets in."""

import re
import subprocess

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.browser import origin_of, served
from tests.support.builder import mail


@pytest.fixture
def http(sample_address):
    with httpx2.Client(base_url=origin_of(sample_address), trust_env=False) as client:
        yield client


def test_the_token_becomes_a_cookie_and_leaves_the_address(http, sample_address, sample):
    token = sample_address.partition("token=")[2]
    assert (sample.home / "web.token").stat().st_mode & 0o777 == 0o600
    assert http.get("/").status_code == http.get("/?token=wrong").status_code == 401
    let_in = http.get("/attachments", params={"q": "a", "token": token})
    assert let_in.headers["location"] == "/attachments?q=a"
    assert re.search("HttpOnly.*SameSite=strict", let_in.headers["set-cookie"])
    page = http.get("/")
    assert page.status_code == 200 and token not in page.text
    assert "default-src 'none'" in page.headers["content-security-policy"]
    elsewhere = http.get(f"{origin_of(sample_address)}//other.example/?token={token}")
    assert elsewhere.headers["location"] == "/other.example/"


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"Host": "other.example"}, 421),
        ("GET", {"Host": "localhost.other.example:80"}, 421),
        ("POST", {"Origin": "https://other.example"}, 403),
        ("POST", {"Origin": "http://127.0.0.1:1"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("GET", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_the_cookie_is_not_enough_from_elsewhere(http, sample_address, method, headers, status):
    assert http.get(sample_address, follow_redirects=True).status_code == 200
    path = "/sync" if method == "POST" else "/"
    assert http.request(method, path, headers=headers).status_code == status


def test_the_demo_shows_the_sample_and_a_port_in_use_is_named(box):
    with served(box.command("demo", "--web")) as address, httpx2.Client(trust_env=False) as http:
        assert "Ana Ruiz" in http.get(address, follow_redirects=True).text
        port = origin_of(address).rpartition(":")[2]
        assert "in use" in box.run("web", "--no-open", "--port", port).stderr


@pytest.mark.anyio
@pytest.mark.parametrize("is_public", [False, True])
async def test_serve_has_the_page_and_its_urls_only_on_loopback(box, is_public):
    box.index(mail("Plan", "The budget."))
    options = ["--allow-host", "mail.example.org"] if is_public else []
    command = box.command("serve", "--no-sync", "--http", "0", *options)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            origin = re.search(r"http://127.0.0.1:\d+", server.stderr.readline())[0]
            mcp_token = (box.home / "http.token").read_text().strip()
            bearer = {"Authorization": f"Bearer {mcp_token}"}
            async with httpx2.AsyncClient(trust_env=False, headers=bearer) as http:
                transport = streamable_http_client(f"{origin}/mcp", http_client=http)
                async with Client(transport) as client:
                    result = await client.call_tool("search_emails", {"queryText": "budget"})
                    concise = await client.call_tool("list_emails", {"responseFormat": "concise"})
                url = result.structured_content["matches"][0]["summary"].get("pageUrl")
                assert (f"{origin}/mail/" in concise.content[0].text) != is_public
                if is_public:
                    assert url is None and (await http.get(origin)).status_code == 404
                    return
                assert url == f"{origin}/mail/{box.id_of('Plan')}"
                assert (await http.get(url, params={"token": mcp_token})).status_code == 401
                token = (box.home / "web.token").read_text().strip()
                page = await http.get(url, params={"token": token}, follow_redirects=True)
                assert "The budget." in page.text
                http.headers["Authorization"] = f"Bearer {token}"
                assert (await http.post(f"{origin}/mcp", json={})).status_code == 401
        finally:
            server.terminate()
