"""What is particular to JMAP, against Cyrus."""

import httpx2
import pytest

from mailfathom.backends.jmap.client import Client
from tests.support.builder import mail
from tests.support.servers import Proxy

pytestmark = pytest.mark.parametrize("store", ["jmap"], indirect=True)


def test_jmap_pages_a_burst_follows_a_rename_and_takes_a_token(box, store):
    first = store.deliver("Work", mail("First"))
    box.only_account(
        {"kind": "jmap", "url": store.account["url"]},
        secret_command=["cat", str(store.server.folder / "token")],
    )
    box.index()
    assert box.one("First")["remoteId"] == first.key
    for number in range(45):
        store.deliver("INBOX", mail(f"Burst {number}"))
    assert box.index().new_or_changed == 45
    store.call("Mailbox/set", update={store.mailbox("Work"): {"name": "Jobs"}})
    assert (box.index().new_or_changed, box.one("First")["folderAlias"], len(box.listed())) == (
        0,
        "Jobs",
        46,
    )


def answering(monkeypatch, fake):
    """This Cyrus never throttles or loses a state, so `fake` may answer in its place."""
    real = Client._send

    def send(client, method, url, secret, content):
        answer = fake(url, content.get("json"))
        return real(client, method, url, secret, content) if answer is None else answer

    monkeypatch.setattr(Client, "_send", send)


def test_a_lost_state_lists_everything_again(box, store, monkeypatch):
    store.deliver("INBOX", mail("Kept"))
    gone = store.deliver("INBOX", mail("Gone"))
    box.index()
    store.delete(gone)
    mailboxes = store.call("Mailbox/get")
    lost = {
        "methodResponses": [
            ["Mailbox/get", mailboxes, "0"],
            ["error", {"type": "cannotCalculateChanges"}, "1"],
        ]
    }
    answering(
        monkeypatch,
        lambda _, body: httpx2.Response(200, json=lost) if "Email/changes" in str(body) else None,
    )
    assert (box.index().problem, box.listed()) == (None, ["Kept"])


def test_retry_after_is_obeyed_also_by_the_next_sync(box, store, proxy, monkeypatch):
    store.deliver("INBOX", mail("Here"))
    waits = ["0", "0"]
    answering(
        monkeypatch,
        lambda *_: httpx2.Response(429, headers={"Retry-After": waits.pop()}) if waits else None,
    )
    assert (box.index().problem, box.listed()) == (None, ["Here"])
    waits.append("3600")
    proxy.connections = 0
    assert all("throttling" in box.index().problem for _ in range(2)) and proxy.connections == 0


def test_a_download_that_is_redirected_to_another_host_goes_without_the_secret(
    box, store, monkeypatch
):
    store.deliver("INBOX", mail("Here"))
    with Proxy(store.server.port) as other:
        own = f":{store.server.port}/jmap/download"
        answering(
            monkeypatch,
            lambda url, _: (
                httpx2.Response(
                    302, headers={"Location": url.replace(str(store.server.port), str(other.port))}
                )
                if own in url
                else None
            ),
        )
        box.index()
        assert other.sent and b"authorization" not in b"".join(other.sent).lower()


def test_a_blob_that_the_server_fails_on_costs_only_itself(box, store, monkeypatch):
    store.deliver("INBOX", mail("Fine"))
    blob = store.call("Email/get", ids=[store.deliver("INBOX", mail()).key])["list"][0]["blobId"]
    answering(monkeypatch, lambda url, _: httpx2.Response(500) if blob in url else None)
    assert (box.index().problem, box.listed()) == (None, ["Fine"])
    assert "did not deliver" in box.call("index_status")["failures"][0]["reason"]


@pytest.mark.parametrize(
    ("status", "answer"),
    [
        (200, {"methodResponses": [["error", {"type": "serverUnavailable"}, "0"]]}),
        (200, {"methodResponses": [["x", {"notCreated": {"a": {"type": "rateLimit"}}}, "0"]]}),
        (400, {"type": "urn:ietf:params:jmap:error:limit", "limit": "maxConcurrentRequests"}),
    ],
)
def test_each_way_of_saying_later_is_waited_for(box, store, monkeypatch, status, answer):
    store.deliver("INBOX", mail("Here"))
    answers = [httpx2.Response(status, json=answer)]
    answering(monkeypatch, lambda _, body: answers.pop() if body and answers else None)
    assert (box.index().problem, box.listed(), answers) == (None, ["Here"], [])
