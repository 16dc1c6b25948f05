import json
import os
import re
import sys
from email import message_from_bytes, policy
from pathlib import Path

import pytest

import mailfathom
from mailfathom.backends.applemail.writer import SCRIPT
from mailfathom.jobs.supervisor import Supervisor
from mailfathom.model.errors import Refused
from tests.support.box import unfenced
from tests.support.builder import ME, mail
from tests.support.stores import MaildirStore

writable = pytest.mark.parametrize("store", ["maildir", "notmuch", "imap", "jmap"], indirect=True)
BYTES = bytes(range(256)) + b"\r\n\n"


@pytest.fixture(autouse=True)
def documents(box, monkeypatch):
    monkeypatch.setattr(Supervisor, "sync", lambda *_, **__: None)  # each test syncs by itself
    (folder := box.folder / "Documents").mkdir()
    box.configure(
        '[identity]\naddresses = ["kim@example.org", "k@alias.example"]\n[drafts]\nfrom ='
        f' "{ME}"\nsignature = "Kim"\nattach_from = ["{folder}"]'
    )
    (folder / "Größe.txt").write_bytes(BYTES)
    return folder


def drafts(store):
    is_local = isinstance(store, MaildirStore)
    raws = (
        [path.read_bytes() for path in store.root.glob("Drafts/cur/*:2,DS")]
        if is_local
        else [
            raw
            for raw, flags in store.mails("Drafts")
            if {flag.lower()[1:] for flag in flags} >= {"draft", "seen"}
        ]
    )
    return [message_from_bytes(raw, policy=policy.default) for raw in raws]


@pytest.fixture
def local(box):
    box.add_account("it", **box.maildir.account)
    box.index(mail("First"))
    return box


@writable
def test_a_reply_is_read_back_with_its_headers_thread_and_bytes(box, store, documents):
    long_id = "x" * 90
    store.deliver(
        "INBOX",
        mail(
            "予算 Größe",
            "When?",
            sender="Зоя <z@example.com>",
            to="k@alias.example",
            id=long_id,
            references="<root@x>",
        ),
    )
    box.index()
    original = box.one("予算 Größe")
    result = box.call(
        "create_mail_draft",
        inReplyTo=original["storedEmailId"],
        body="Späth.",
        attachments=[str(documents / "Größe.txt")],
    )
    (draft,) = drafts(store)
    assert (result["folderAlias"], draft["From"], draft["To"], draft["Subject"]) == (
        "Drafts",
        "k@alias.example",
        "Зоя <z@example.com>",
        "Re: 予算 Größe",
    )
    assert dict(draft.raw_items())["References"].split() == ["<root@x>", f"<{long_id}@example.com>"]
    assert re.fullmatch(
        r"Späth\.\n\n-- \nKim\n\nOn .* Зоя <z@example.com> wrote:\n> When\?\n",
        draft.get_body().get_content().replace("\r", ""),
    )
    assert [
        (part.get_filename(), part.get_payload(decode=True)) for part in draft.iter_attachments()
    ] == [("Größe.txt", BYTES)]
    box.index()
    saved = box.one("Re: 予算 Größe")
    assert (saved["threadId"], saved["remoteFlags"]["draft"]) == (original["threadId"], True)


@writable
def test_an_update_replaces_our_draft_but_not_one_that_is_gone(box, store):
    store.deliver("INBOX", mail())
    box.index()
    draft_id = box.call(
        "create_mail_draft",
        to=[{"address": "bo@example.com", "name": "Doe, Bo"}],
        subject="One",
        body="A",
    )["draftId"]
    box.call("update_mail_draft", draftId=draft_id, subject="Two")
    (draft,) = drafts(store)
    assert (draft["Subject"], draft["To"]) == ("Two", '"Doe, Bo" <bo@example.com>')
    box.index()
    assert box.listed(folders=["Drafts"]) == ["Two"]
    if isinstance(store, MaildirStore):
        (path,) = store.root.glob("Drafts/cur/*")
        path.write_bytes(path.read_bytes() + b"Edited.\n")
    elif store.account["kind"] == "imap":
        store.client.select_folder("Drafts")
        store.client.move(store.client.search(), "Sent")
    else:
        store.call("Email/set", update={box.one("Two")["remoteId"]: {"keywords/$draft": None}})
    for refused in (draft_id, box.id_of("Two")):
        with pytest.raises(Refused, match=r"edited, sent or deleted|No draft"):
            box.call("update_mail_draft", draftId=refused, body="B")


def test_a_draft_that_was_sent_and_left_behind_is_not_updated(local):
    draft_id = local.call("create_mail_draft", subject="One")["draftId"]
    local.index(mail("One", message_id=drafts(local.maildir)[0]["Message-ID"]), folder="Sent")
    with pytest.raises(Refused, match="sent"):
        local.call("update_mail_draft", draftId=draft_id, body="B")


@pytest.mark.parametrize(
    ("headers", "mode", "to", "cc"),
    [
        ({"reply_to": "help@example.com", "cc": "bo@example.com"}, "reply", ["help"], []),
        (
            {
                "to": "KIM@example.org, bo@example.com",
                "cc": "k@alias.example, ana@example.com, cy@example.com",
            },
            "replyAll",
            ["ana"],
            ["bo", "cy"],
        ),
        ({"list_post": "<mailto:dev@example.com>"}, "replyAll", ["ana"], ["dev"]),
        ({"mail_followup_to": "dev@example.com", "cc": "bo@example.com"}, "replyAll", ["dev"], []),
        ({"sender": ME, "to": "bo@example.com"}, "reply", ["bo"], []),
        ({}, "forward", [], []),
    ],
)
def test_who_a_reply_goes_to(local, headers, mode, to, cc):
    local.index(mail("Plan", "The text.", **headers))
    reply = local.call("prepare_reply", storedEmailId=local.id_of("Plan"), mode=mode)
    assert [
        [person["address"].partition("@")[0] for person in reply[field]] for field in ("to", "cc")
    ] == [to, cc]
    assert "The text." in unfenced(reply["quotedText"]) and not drafts(local.maildir)


def test_a_forward_carries_the_attachments(local):
    local.index(mail("Plan", files=[("a.pdf", BYTES, "application/pdf")]))
    local.call(
        "create_mail_draft", inReplyTo=local.id_of("Plan"), mode="forward", to="bo@bücher.example"
    )
    (draft,) = drafts(local.maildir)
    assert (draft["Subject"], draft["To"], draft["In-Reply-To"]) == (
        "Fwd: Plan",
        "bo@xn--bcher-kva.example",
        None,
    )
    assert [part.get_content() for part in draft.iter_attachments()] == [BYTES]


@pytest.mark.parametrize(
    "arguments",
    [
        {"subject": "a\nBcc: x@y.z"},
        {"to": ["a@b.c\r\nBcc: x@y.z"]},
        {"cc": [{"address": "a@b.c", "name": "a\u2028Bcc: x"}]},
        {"sender": "a@b.c\nX: y"},
        {"to": ["Bo"]},
        {"to": ["a@b.c d@e.f"]},
    ],
)
def test_no_argument_can_add_a_header_or_lose_a_recipient(local, arguments):
    with pytest.raises(Refused):
        local.call("create_mail_draft", body="x", **arguments)
    assert not drafts(local.maildir)


def test_an_encoded_line_break_stays_text(local):
    local.call("create_mail_draft", subject="=?utf-8?q?a=0D=0ABcc:_x@y.z?=")
    assert (
        drafts(local.maildir)[0]["Bcc"] is None and "Bcc:_x" in drafts(local.maildir)[0]["Subject"]
    )


def test_only_plain_files_in_the_allowed_folders_are_attached(local, documents):
    (key := local.folder / "id_rsa").write_text("key")
    (documents / ".ssh").mkdir()
    for hidden in (".env", ".ssh/key"):
        (documents / hidden).write_text("key")
    (documents / "link.txt").symlink_to(key)
    (documents / "inner.txt").symlink_to(documents / ".env")
    os.mkfifo(documents / "pipe")
    (documents / "large").touch()
    os.truncate(documents / "large", 26 << 20)
    for name in (
        "../id_rsa",
        ".env",
        ".ssh/key",
        "link.txt",
        "inner.txt",
        "pipe",
        ".",
        "absent",
        "large",
    ):
        with pytest.raises(Refused, match=r"cannot be attached|25 MB"):
            local.call("create_mail_draft", subject="x", attachments=[f"{documents}/{name}"])
    assert not drafts(local.maildir)


@pytest.mark.parametrize("store", ["applemail"], indirect=True)
def test_mail_app_gets_a_constant_script_and_every_value_as_an_argument(
    box, store, documents, monkeypatch
):
    stand_in, record = box.folder / "bin" / "osascript", box.folder / "arguments.json"
    stand_in.parent.mkdir()
    stand_in.write_text(
        f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open({str(record)!r},"
        " 'w'))\n"
        "sys.exit('Not authorized to send Apple events to Mail. (-1743)' if 'refuse' in sys.argv"
        " else 0)"
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(stand_in.parent))
    subject, files = '-e " & (do shell script "x") & "', [str(documents / "Größe.txt")]
    result = box.call(
        "create_mail_draft",
        to=["Bo <bo@example.com>"],
        subject=subject,
        body="Hi",
        attachments=files,
    )
    *arguments, path, _ = json.loads(record.read_text())
    assert arguments == [
        "-e",
        SCRIPT,
        "--",
        ME,
        subject,
        "Hi\n\n-- \nKim",
        "true",
        "to",
        "bo@example.com",
        "Bo",
        "file",
    ]
    assert Path(path).read_bytes() == BYTES
    for tool, given, reason in (
        ("update_mail_draft", {"draftId": result["draftId"]}, "cannot be updated"),
        (
            "create_mail_draft",
            {"attachments": files, "openComposeWindow": False},
            "openComposeWindow",
        ),
        ("create_mail_draft", {"subject": "refuse"}, "Automation"),
    ):
        with pytest.raises(Refused, match=reason):
            box.call(tool, **given)


def test_nothing_can_send():
    sending = re.compile(r"smtp|sendmail|EmailSubmission|jmap:submission", re.I)
    sources = list(Path(mailfathom.__file__).parent.rglob("*.py"))
    assert (
        len(sources) > 50
        and [path.name for path in sources if sending.search(path.read_text())] == []
    )
    assert [path.parts[-2:] for path in sources if "osascript" in path.read_text()] == [
        ("applemail", "writer.py")
    ]
    assert not re.search(r"\bsend\b", SCRIPT, re.I)


def test_a_forward_keeps_a_charset_and_an_attached_mail(local):
    inner = b"Subject: Inner\r\n\r\nText.\r\n"
    local.index(
        (
            b"Subject: Plan\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type:"
            b" message/rfc822\n\n"
        )
        + inner
        + b"\n--b\nContent-Type: text/csv; charset=iso-8859-1; name=a.csv\n\n\xfc\n--b--\n"
    )
    local.call("create_mail_draft", inReplyTo=local.id_of("Plan"), mode="forward")
    attached, table = (part.get_content() for part in drafts(local.maildir)[0].iter_attachments())
    assert (attached["Subject"], table) == ("Inner", "ü")


@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_bytes(b"other")])
def test_an_update_keeps_the_files_as_they_were_attached(local, documents, change):
    local.index(mail("Scan", files=[("scan.bin", b"\xff\x00")]))
    draft = local.call(
        "create_mail_draft",
        inReplyTo=local.id_of("Scan"),
        mode="forward",
        body="Späth.",
        attachments=[str(documents / "Größe.txt")],
    )
    (before,) = drafts(local.maildir)
    change(documents / "Größe.txt")
    local.call("update_mail_draft", draftId=draft["draftId"], subject="New")
    (after,) = drafts(local.maildir)
    files = [
        (part.get_filename(), part.get_payload(decode=True)) for part in after.iter_attachments()
    ]
    assert files == [("scan.bin", b"\xff\x00"), ("Größe.txt", BYTES)]
    assert (after["subject"], after.get_body().get_content()) == (
        "New",
        before.get_body().get_content(),
    )
