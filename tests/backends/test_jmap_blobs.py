"""Downloading many mails in one call, against a Cyrus that has its extension for that."""

import httpx2
import pytest

from tests.backends.test_jmap import answering
from tests.support.builder import mail
from tests.support.remote_stores import JmapStore, crlf
from tests.support.servers import Server

MAILS = {f"Small {n}": mail(f"Small {n}", "Grüße") for n in range(30)}
MAILS["Large"] = mail("Large", files=[("a.bin", bytes(300_000))])


@pytest.fixture(scope="module")
def filled():
    settings = "jmap_nonstandard_extensions: yes\njmap_max_objects_in_get: 20"
    with Server("cyrus", settings) as server:
        store = JmapStore(server)
        for raw in MAILS.values():
            store.deliver("INBOX", raw)
        yield store


def downloads_of_a_sync(box, store, monkeypatch, fake=lambda body: None):
    """Sync, check that every mail is whole, and return how many were downloaded one by one."""
    urls = []
    answering(monkeypatch, lambda url, body: urls.append(url) or fake(str(body)))
    box.add_account("it", **store.account)
    assert box.index().problem is None
    for subject, raw in MAILS.items():
        assert box.mailbox.browse.original(box.id_of(subject)).content == crlf(raw)
    return sum("/download/" in url for url in urls)


def test_only_large_mail_is_downloaded_by_itself(box, filled, monkeypatch):
    assert downloads_of_a_sync(box, filled, monkeypatch) == 1


@pytest.mark.parametrize(
    ("status", "response"),
    [
        (403, []),
        (500, []),
        (200, ["error", {"type": "unknownMethod"}, "0"]),
        (200, ["Blob/get", {"list": [], "notFound": []}, "0"]),
    ],
)
def test_what_a_batch_does_not_give_is_downloaded(box, filled, monkeypatch, status, response):
    def fake(body):
        if "Blob/get" in body:
            return httpx2.Response(status, json={"methodResponses": [response]})
        return None

    assert downloads_of_a_sync(box, filled, monkeypatch, fake) == len(MAILS)
