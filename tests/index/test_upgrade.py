"""A home that a release wrote opens whole, and every id that it gave out still resolves.

tests/releases has one archive for each version of the formats, made by that version's own commit.
"""

import json
import re
import tarfile
from hashlib import sha256
from pathlib import Path

import pytest

from mailfathom.index import zstd
from tests.support.box import Box, eventually, notices
from tests.support.servers import free_port

RELEASES = sorted((Path(__file__).parents[1] / "releases").glob("*.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def released(request, tmp_path):
    """The home as the release left it. Its IMAP server is gone, so only the copy can serve."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="tar")
    config = tmp_path / "home" / "config.toml"
    config.write_text(re.sub(r"127.0.0.1:\d+", f"127.0.0.1:{free_port()}", config.read_text()))
    return Box(tmp_path, lexical=False)


def given_out(box):
    return json.loads((box.home / "given-out.json").read_text())


def assert_all_ids_resolve(box):
    for before in given_out(box)["emails"]:
        (now,) = box.call("get_email_content", storedEmailIds=[before["storedEmailId"]])["emails"]
        headers, files = now["content"]["headers"], now["content"]["attachments"]
        assert headers["subject"] == before["subject"]
        assert headers.get("messageId") == before.get("internetMessageId")
        for file in files:
            names = before.get("attachmentNames", [])[file["position"] :]
            assert file["fileName"] == (names or [file["fileName"]])[0]
        thread = box.call("get_email_content", threadId=before["threadId"])["emails"]
        assert before["subject"] in [email["content"]["headers"]["subject"] for email in thread]


def test_it_is_served_before_it_is_derived_again(released):
    result = released.search("who mended the roof")
    assert result["matches"][0]["summary"]["subject"] == "Old news"
    assert result["retrievalMode"] == "hybrid" and "earlier release" in notices(result)
    assert "Plus" in released.listed(recipientAddress="kim+shop@example.org")
    assert_all_ids_resolve(released)


def test_an_id_stays_with_the_mail_that_it_showed(released):
    """Version 1 gave two scans one id, and showed the one with the permit."""
    (scan,) = [email for email in given_out(released)["emails"] if email["subject"] == "Scan"]
    mbox = released.home / "mbox" / "same-id-other-attachment.mbox"
    lease = mbox.read_bytes().partition(b"--b--\n")[0] + b"--b--\n\n"
    pasted = lease.replace(
        b"text/plain\nContent-Disposition: attachment", b"image/png\nContent-ID: <1>\nX: y"
    )
    mbox.write_bytes(pasted + mbox.read_bytes())
    released.workspace.lexical = True
    released.index()
    assert released.listed(subjectFragment="Scan") == ["Scan"] * 3
    assert released.emails(filter=f"id:{scan['storedEmailId']}")[0]["attachmentNames"] == [
        "permit.txt"
    ]


@pytest.mark.anyio
async def test_a_server_derives_it_again_and_every_id_stays(released):
    async with released.client():
        eventually(lambda: "earlier release" not in notices(released.search("roof")))
        eventually(lambda: released.files_found("windmill") == ["papers.zip"])
    released.workspace.lexical = True
    released.index()
    assert released.found("lighthouse") == ["Lease"]  # It was downloaded.
    assert released.listed(filter="from:bo@example.org and list:users") == ["[Users] Hose"]
    assert released.files_found("garage fence") == ["lease.txt", "permit.txt"]
    assert_all_ids_resolve(released)
    ids = {email["storedEmailId"] for email in released.contents()}
    changed = [e["subject"] for e in given_out(released)["emails"] if e["storedEmailId"] not in ids]
    assert sorted(changed) == ["File", "First"]  # These ids rested on a guess and on a fault.
    draft = released.call("update_mail_draft", draftId=given_out(released)["draftId"], body="New.")
    assert (draft["subject"], draft["to"][0]["address"]) == ("Re: File", "ann@example.org")


def test_the_dictionary_that_every_index_depends_on_has_not_changed():
    content = (Path(zstd.__file__).with_name("words.zdict")).read_bytes()
    assert sha256(content).hexdigest().startswith("54966dd03e52dbde")
