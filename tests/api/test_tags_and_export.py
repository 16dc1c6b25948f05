import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from mailfathom.api.writing import tags
from mailfathom.model.errors import Refused
from tests.support.box import Box
from tests.support.builder import mail


@pytest.mark.parametrize("store", ["maildir", "notmuch", "imap", "jmap"], indirect=True)
def test_tags_reach_the_source_and_the_index_at_once(box, store):
    store.deliver("INBOX", mail("One", message_id='<a"b@x>'))
    store.deliver("INBOX", mail("Two"))
    box.index()
    keywords = {"maildir": [], "notmuch": ["to dö -- x"]}.get(store.account["kind"], ["work"])
    given = {"storedEmailIds": [box.id_of("One")], "add": ["flagged", "unread", *keywords]}
    assert [box.call("tag_emails", **given)["changedCount"] for _ in range(2)] == [1, 0]
    box.mailbox.admin.rebuild()
    fresh = Box(box.folder, home="fresh")
    fresh.add_account("it", **store.account)
    fresh.index()
    assert box.contents() == fresh.contents()
    assert box.listed(isRemotelyFlagged=True, isRemotelySeen=False, keyword="".join(keywords)) == [
        "One"
    ]
    assert box.call("tag_emails", filter="tag:flagged", remove=given["add"])["changedCount"] == 1
    box.index()
    assert box.listed(isRemotelyFlagged=False, isRemotelySeen=True) == ["One", "Two"]


@pytest.mark.parametrize("store", ["maildir", "notmuch", "imap", "jmap"], indirect=True)
def test_a_partial_failure_says_which_mails_changed(box, store):
    gone = store.deliver("INBOX", mail("Gone"))
    store.deliver("INBOX", mail("Here"))
    box.index()
    store.delete(gone)
    result = box.call("tag_emails", filter="*", add=["flagged"])
    assert (result["changedIds"], result["failures"][0]["storedEmailId"]) == (
        [box.id_of("Here")],
        box.id_of("Gone"),
    )


@pytest.mark.parametrize(
    ("store", "tag"),
    [
        *(("imap", tag) for tag in ("\\Deleted", "TRASH", "spam", "$Junk", "two words", "a\r\nb")),
        ("notmuch", "muted"),
        ("maildir", "work"),
        ("mbox", "flagged"),
    ],
    indirect=["store"],
)
def test_what_would_hide_mail_or_cannot_be_kept_is_refused(box, store, tag):
    store.deliver("INBOX", mail())
    box.index()
    before = box.contents()
    with pytest.raises(Refused):
        box.call("tag_emails", filter="*", add=["answered", tag])
    box.index()
    assert box.contents() == before


def test_many_mails_need_their_count_and_an_empty_filter_is_none(box):
    box.index(*(mail() for _ in range(tags.MOST_WITHOUT_COUNT + 1)))
    for given in ({"filter": "*"}, {"filter": "*", "expectedCount": 7}, {"filter": " "}):
        with pytest.raises(Refused, match=r"expectedCount 501|not empty"):
            box.call("tag_emails", add=["flagged"], **given)
    assert (
        box.call("tag_emails", filter="*", add=["flagged"], expectedCount=501)["changedCount"]
        == 501
    )


def test_an_attachment_is_saved_exactly_inside_the_folder_and_over_nothing(box):
    box.index(mail("File", files=[("../../.bashrc", b"\0exact\r\n")]))
    (out := box.folder / "out").mkdir()
    (out / "bashrc").symlink_to(box.folder / "victim")
    paths = [
        Path(box.call("save_attachment", storedEmailId=box.id_of("File"))["path"]) for _ in range(2)
    ]
    assert paths == [out / "bashrc-2", out / "bashrc-3"] and paths[0].read_bytes() == b"\0exact\r\n"
    for name in ("../x", "/tmp/x", "..", "a/b"):
        with pytest.raises(Refused, match="fileName"):
            box.call("save_attachment", storedEmailId=box.id_of("File"), fileName=name)
    assert not (box.folder / "victim").exists()


def test_originals_are_exported_by_thread_or_filter(box):
    raws = [mail("../A", id="a"), mail("Re: ../A", references="<a@example.com>"), mail("B")]
    box.index(*raws)
    for given, expected in (
        ({"threadIds": [box.one("../A")["threadId"]]}, raws[:2]),
        ({"filter": "subject:b"}, raws[2:]),
    ):
        folder = Path(box.call("export_emails", **given)["path"])
        assert folder.parent == box.folder / "out" and sorted(
            path.read_bytes() for path in folder.iterdir()
        ) == sorted(expected)


def test_gource_accepts_the_log(box):
    first, second = (datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2))
    box.index(mail("Re: later", date=second, references="<a@example.com>"), folder="Sent")
    box.index(
        b"Subject: =?utf-8?q?a|b/c=0Ad?=\nFrom: X|Y <x@y.z>\nMessage-ID: <a@example.com>\nDate: 1"
        b" Jan 2024 00:00:00 +0000\n\n",
        mail(date="?"),
    )
    path = Path(box.call("export_gource")["path"])
    assert re.fullmatch(
        rf"{first.timestamp():.0f}\|X¦Y\|A\|(INBOX/a¦b∕c"
        rf" d\|[0-9A-F]{{6}})\n{second.timestamp():.0f}\|Ana Ruiz\|M\|\1\n",
        path.read_text(),
    )
    read_back = subprocess.check_output(
        ["gource", "--log-format", "custom", "--output-custom-log", "-", path], text=True
    )
    assert [line.split("|")[2:] for line in read_back.splitlines()] == [
        [kind, "/INBOX/a¦b∕c d"] for kind in "AM"
    ]


@pytest.mark.anyio
async def test_a_file_that_cannot_be_written_whole_is_not_left_behind(box):
    box.index(mail("Small"), mail("Large", "word " * 200_000))
    flags = ("--no-sync", "--allow-drafts", "--allow-export", box.folder / "out")
    program, *words = ["prlimit", "--fsize=500000", *box.command("serve", *flags)]
    async with Client(StdioServerParameters(command=program, args=words)) as client:
        exported = await client.call_tool("export_emails", {})
        draft = {"sender": "kim@example.org", "body": "word " * 150_000}
        saved = await client.call_tool("create_mail_draft", draft)
    assert "1 of 2 mails were written" in exported.content[0].text
    assert "not saved" in saved.content[0].text
    assert [path.name.split("-")[3] for path in box.folder.glob("out/*/*")] == ["Small"]
    assert not list(box.maildir.root.glob("Drafts/*/*"))


def test_a_long_file_name_keeps_its_ending(box):
    box.index(mail("Long", files=[("x" * 300 + ".pdf", b"content")]))
    assert box.call("save_attachment", storedEmailId=box.id_of("Long"))["path"].endswith("x.pdf")
