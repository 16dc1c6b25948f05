"""Archives as they are downloaded."""

import gzip
import io
import tarfile
import zipfile

import pytest

from mailfathom.model.errors import Refused
from tests.support.box import INPUTS, notices, unfenced
from tests.support.builder import mail
from tests.support.outlook import msg
from tests.support.stores import mbox_entry


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def index_archive(box, name, content):
    (path := box.folder / name).write_bytes(content)
    box.mailbox.admin.add(path)
    return box.index()


@pytest.mark.parametrize(("name", "pack"), [("takeout.zip", zipped), ("takeout.TGZ", tarred)])
def test_a_takeout_is_the_same_packed_as_unpacked(box, name, pack):
    def folders_and_flags():
        emails = box.emails(includeJunkMail=True)
        return {one["storedEmailId"]: (one["folderAlias"], one["remoteFlags"]) for one in emails}

    box.index_inputs("takeout-roles.mbox")
    unpacked = folders_and_flags()
    box.mailbox.admin.remove("takeout-roles")
    members = {
        "Takeout/archive_browser.html": b"<html>",
        "Takeout/Mail/All mail Including Spam and Trash.mbox": (
            INPUTS / "takeout-roles.mbox"
        ).read_bytes(),
    }
    assert index_archive(box, name, pack(members)).problem is None
    assert folders_and_flags() == unpacked and len(unpacked) > 2


def test_a_lists_archive_is_read_from_its_copy_afterwards(box):
    entry = mbox_entry(mail("Old", files=[("a.txt", b"inside", "text/plain")]))
    index_archive(box, "2014-May.txt.gz", gzip.compress(entry))
    assert box.one("Old")["folderAlias"] == "2014-May"
    (box.folder / "2014-May.txt.gz").unlink()
    assert unfenced(box.attachment("Old", 0)["text"]) == "inside"


def test_no_name_in_an_archive_becomes_a_path(box):
    members = {"../../out/a.eml": mail("A"), "/etc/b.eml": mail("B"), "__MACOSX/._a.eml": b"\0"}
    report = index_archive(box, "export.zip", zipped(members))
    assert {one["subject"]: one["folderAlias"] for one in box.emails()} == {"A": "out", "B": "etc"}
    assert report.failed == 0 and not list(box.folder.parent.rglob("?.eml"))


@pytest.mark.parametrize("name", ["bomb.mbox.gz", "bomb.zip"])
def test_an_archive_that_unpacks_without_end_is_refused(box, name):
    content = mbox_entry(mail()) + bytes(80 * 2**20)
    packed = zipped({"a.mbox": content}) if name.endswith("zip") else gzip.compress(content, 1)
    assert "more than 100 times its size" in index_archive(box, name, packed).problem


def test_an_archive_that_is_cut_short_loses_nothing_and_one_without_mail_is_refused(box):
    whole = gzip.compress(b"".join(mbox_entry(mail(f"N{n}")) for n in range(300)))
    index_archive(box, "a.mbox.gz", whole)
    assert "damaged" in index_archive(box, "a.mbox.gz", whole[:-400]).problem
    assert len(box.listed()) == 300
    with pytest.raises(Refused, match=r"no mbox or \.eml file inside"):
        index_archive(box, "photos.zip", zipped({"a.jpg": b"x"}))


def test_in_a_tree_each_archive_keeps_its_place_and_what_is_not_read_is_named(box):
    entry = gzip.compress(mbox_entry(mail("Secret")))
    for name, content in {
        "Private/2024.txt.gz": entry,
        "a.zip": zipped({"Inbox/1.eml": mail("Open"), "old.pst": b"!BDN"}),
        "b.zip": zipped({"1.eml": mail("Cut")})[:-30],
        "Private/loose.mbox": mbox_entry(mail("Loose")),
    }.items():
        (box.folder / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (box.folder / "tree" / name).write_bytes(content)
    box.add_account(
        "it", kind="archive", path=str(box.folder / "tree"), exclude_folders=["Private"]
    )
    box.index()
    box.index()
    assert [(one["subject"], one["folderAlias"]) for one in box.emails()] == [("Open", "a/Inbox")]
    said = notices(box.search("open"))
    assert "old.pst in a.zip is not read" in said and "b.zip is damaged" in said
    with pytest.raises(Refused, match="excluded folder"):
        box.mailbox.admin.add(box.folder / "tree")


def test_a_damaged_header_in_a_tar_is_not_taken_for_its_end(box):
    packed = bytearray(gzip.decompress(tarred({f"{n}.eml": mail() for n in range(4)})))
    packed[1027] ^= 1
    assert "damaged" in index_archive(box, "a.tar", packed).problem


def test_a_msg_in_a_zip_is_a_mail_with_its_flags(box):
    members = {
        "a.msg": msg({0x37: "Draft", 0xE07: 8}),
        "b.msg": msg({0x1A: "IPM.Task", 0x37: "Task"}),
    }
    index_archive(box, "a.zip", zipped(members))
    assert box.listed() == box.listed(filter="is:draft") == ["Draft"]
