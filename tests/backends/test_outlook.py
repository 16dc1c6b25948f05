"""Outlook's files. The .msg files are real ones, and the reader of .pst files is a stand-in."""

import pypff
import pytest
from compressed_rtf import compress

from tests.support.box import unfenced
from tests.support.builder import mail
from tests.support.files import picture
from tests.support.outlook import PffItem, msg, storage

CLASS, SUBJECT, BODY, RTF, HTML, FLAGS, SENT = 0x1A, 0x37, 0x1000, 0x1009, 0x1013, 0xE07, 0x39
MARCH_2024 = (1709294400 + 11_644_473_600) * 10_000_000


def index_files(box, **files):
    (folder := box.folder / "Saved").mkdir()
    for name, content in files.items():
        (folder / f"{name}.msg").write_bytes(content)
    box.mailbox.admin.add(folder)
    return box.index()


def test_a_mail_without_headers_is_built_from_its_properties(box):
    sender = {0x42: "Jörg Ruiz", 0x65: "/O=CORP/OU=EX/CN=RECIPIENTS/CN=JRUIZ"}
    people = [
        {0xC15: 1, 0x3001: "Lund, Kim", 0x3003: "/O=CORP/CN=KIM", 0x39FE: "kim@example.org"},
        {0xC15: 2, 0x3001: "Bo\r\nBcc: evil@example.org", 0x3003: "bo@example.org"},
    ]
    flags = {FLAGS: 1, 0x1090: 2, 0x1081: 102}
    index_files(
        box, a=msg({SUBJECT: "Größe", BODY: "Hi.", SENT: MARCH_2024, **sender, **flags}, people)
    )
    (email,) = box.emails(
        filter="to:kim@example.org cc:bo date:2024-03 is:read is:starred is:answered"
    )
    assert (email["subject"], email["senderDisplayName"]) == ("Größe", "Jörg Ruiz")
    assert email["senderAddress"] == "jruiz@x500.invalid"
    assert box.listed(filter="bcc:evil") == []


@pytest.mark.parametrize(
    ("properties", "text"),
    [
        ({BODY: bytearray("项目预算".encode("gbk")), 0x3FFD: 936}, "项目预算"),
        ({HTML: "<p>Привет</p>".encode("koi8-r"), 0x3FDE: 20866, BODY: "stub"}, "Привет"),
        ({RTF: compress(rb"{\rtf1\ansi\ansicpg1252 Gr\'f6\'dfe}")}, "Größe"),
        ({RTF: compress(rb"{\rtf1\ansi\ansicpg65001 Gr\'c3\'b6\'c3\'9fe}")}, "Größe"),
        ({RTF: b"damaged", BODY: "Plain"}, "Plain"),
    ],
)
def test_each_kind_of_body(box, properties, text):
    index_files(box, a=msg({SUBJECT: "It", **properties}))
    assert box.text("It") == text


def test_files_pictures_and_attached_mail_can_be_read(box):
    inner = storage({SUBJECT: "Inner", BODY: "The xylophone is tuned."}, header=24)
    files = [
        {0x3705: 1, 0x3707: "Maß.txt", 0x3701: b"inside"},
        {0x3705: 5, 0x3001: "Inner", 0x3701: inner},
        {0x3705: 1, 0x3707: "a.png", 0x3712: "a@x", 0x3701: picture((4, 4))},
    ]
    index_files(box, a=msg({SUBJECT: "Outer", HTML: b'See <img src="cid:a@x">'}, (), files))
    assert [file["fileName"] for file in box.files("Outer")] == ["Maß.txt", "Inner.eml", "a.png"]
    assert unfenced(box.attachment("Outer", 0)["text"]) == "inside" and box.image("Outer", 2)
    assert box.found("xylophone") == ["Outer"] and "See [picture 2]" in box.text("Outer")


def test_a_contact_is_no_mail_and_a_damaged_file_is_named(box):
    whole = msg({SUBJECT: "Whole", BODY: "x"})
    report = index_files(box, a=whole, b=msg({CLASS: "IPM.Contact"}), cut=whole[:600])
    assert (box.listed(), report.failed) == (["Whole"], 1)
    assert "cut.msg" in box.call("index_status")["failures"][0]["name"]


def test_a_msg_that_is_attached_to_a_mail_is_read(box):
    box.index(mail("Outer", files=[("Note.msg", msg({SUBJECT: "Note", BODY: "A xylophone."}))]))
    assert box.found("xylophone") == ["Outer"]
    assert "A xylophone." in box.attachment("Outer", 0)["text"]


def test_a_data_file_has_folders_with_roles_and_follows_its_changes(box, monkeypatch):
    def message(number, subject, **more):
        properties = {CLASS: "IPM.Note", SUBJECT: f"\x01\x01{subject}", BODY: subject}
        return PffItem(properties, identifier=number << 5 | 4, **more)

    files = [
        PffItem({0x3705: 1, 0x3707: "a.txt", 0x3701: b"inside"}),
        PffItem({0x3705: 5, 0x3001: "Fwd"}),
    ]
    task = PffItem({CLASS: "IPM.Task", SUBJECT: "Task"}, identifier=36)
    inbox = PffItem(
        name="Inbox",
        identifier=2,
        messages=[message(9, "B"), message(3, "A", attachments=files), task, None],
    )
    folders = [
        inbox,
        PffItem(name="Weg damit", identifier=34, messages=[message(4, "Old")]),
        PffItem({0x3613: "IPF.Contact"}, name="Contacts", identifier=66),
        PffItem(name="Unread", identifier=35, messages=inbox.messages),
    ]
    root = PffItem(
        folders=[PffItem(name="Top", identifier=98, folders=folders), PffItem(name="Views")]
    )
    store = PffItem({0x35E0: bytes(20) + b"\x62\0\0\0", 0x35E3: bytes(20) + b"\x22\0\0\0"})
    monkeypatch.setattr(pypff, "open", lambda _: PffItem(root_folder=root, message_store=store))
    (path := box.folder / "Archive.PST").write_bytes(b"!BDN")
    box.mailbox.admin.add(path)

    assert box.index().failed == 1
    (account,) = box.call("list_accounts")["accounts"]
    roles = {(one["folderAlias"], one["role"], one["totalEmails"]) for one in account["folders"]}
    assert roles == {("Inbox", "Inbox", 2), ("Weg damit", "Trash", 1)}
    assert unfenced(box.attachment("A", 0)["text"]) == "inside"
    assert box.call("find_attachments")["unreadableCount"] == 1
    del inbox.messages[0]
    path.write_bytes(b"!BDN changed")
    assert (box.index().new_or_changed, box.listed()) == (0, ["A", "Old"])


def test_a_damaged_data_file_is_named(box):
    (path := box.folder / "a.pst").write_bytes(b"!BDN")
    box.mailbox.admin.add(path)
    assert "a.pst is damaged, or Outlook has it open" in box.index().problem
