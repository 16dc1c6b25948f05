"""What is particular to each local store."""

import base64
import bz2
import gzip
import lzma
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard

from mailfathom.backends.common.roles import with_roles
from mailfathom.backends.common.source import MAX_MAIL_BYTES
from mailfathom.backends.mbox import mbox_file
from mailfathom.model.errors import Refused
from tests.support.box import INPUTS, notices, unfenced
from tests.support.builder import mail
from tests.support.stores import (
    AppleMailStore,
    NotmuchStore,
    ThunderbirdMaildirStore,
    ThunderbirdStore,
    emlx,
    mbox_entry,
)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def index(box, path):
    box.mailbox.admin.add(path)
    return box.index()


def folders(box):
    return {email["subject"]: email["folderAlias"] for email in box.emails(includeJunkMail=True)}


def refuse_listing(monkeypatch, path):
    """Tests may run as root, whom permissions do not stop."""
    for name in ("scandir", "listdir"):
        real = getattr(os, name)

        def refusing(target=".", real=real):
            if str(target).startswith(str(path)):
                raise PermissionError(1, "Operation not permitted", str(target))
            return real(target)

        monkeypatch.setattr(os, name, refusing)


@pytest.mark.parametrize(
    ("directory", "alias"),
    [
        ("", "INBOX"),
        (".A.B", "A/B"),
        ("A/B", "A/B"),
        ("A/.B", "A/B"),
        ("INBOX.B", "INBOX/B"),
        (".Entw&APw-rfe", "Entwürfe"),
        ("R&D-x", "R&D-x"),
        ("example.org", "example.org"),
    ],
)
def test_maildir_layouts(box, directory, alias):
    box.index(mail(), folder=directory)
    assert folders(box) == {"Hello": alias}


def test_maildir_flags_keywords_and_what_is_no_mail(box):
    root = box.maildir.root
    write(root / "dovecot-keywords", b"0 Work\n1 Later\n")
    for name in (
        "cur/1,S=9:2,FRSb",
        "new/2,U=7;2,S",
        "cur/3,U=1,FMD5=a!2,D",
        "new/4",
        "cur/5:2,T",
        "tmp/6",
        "cur/.7",
    ):
        write(root / name, mail(name[4]))
    box.index()
    flags = {
        email["subject"]: {k: v for k, v in email["remoteFlags"].items() if v}
        for email in box.emails()
    }
    assert flags == {
        "1": {"seen": True, "flagged": True, "answered": True, "keywords": ["Later"]},
        "2": {"seen": True},
        "3": {"draft": True},
        "4": {},
    }
    (root / "new/4").rename(root / "cur/4,U=9:2,S")
    assert box.index().new_or_changed == 0
    assert box.one("4")["remoteFlags"]["seen"]


def test_a_file_that_is_rewritten_is_read_again(box):
    held = box.maildir.deliver("INBOX", mail("Before"))
    box.index()
    box.maildir.path(held).write_bytes(mail("Afterwards"))
    box.index()
    assert box.listed() == ["Afterwards"]


def test_an_unreadable_folder_keeps_its_mail_and_its_subfolders(box, monkeypatch):
    box.maildir.deliver("Work/Old", mail("Deep"))
    box.index(mail("Locked"), folder="Work")
    refuse_listing(monkeypatch, box.maildir.root / "Work")
    assert "Work cannot be read" in box.index(mail("New")).problem
    assert box.listed() == ["Deep", "Locked", "New"]


@pytest.mark.parametrize("store", ["maildir", "notmuch"], indirect=True)
def test_a_label_that_is_excluded_keeps_its_mail_out_of_all_mail(box, store):
    secret = mail("Diagnosis")
    labelled = store.deliver("Private", secret)
    for raw in (secret, mail("Open")):
        store.deliver("[Gmail]/All Mail", raw)
    box.index()
    box.configure('exclude_folders = ["Private"]')
    for _ in range(3):
        assert box.listed() == ["Open"]
        box.index()
    store.delete(labelled)
    box.index()
    assert box.listed() == ["Diagnosis", "Open"]


def test_roles_by_name():
    paths = [
        "INBOX",
        "Gesendete Elemente",
        "[Gmail]/Papelera",
        "Trash/Old",
        "Ideas/Spam",
        "work/Inbox",
        "work/Junk",
        "Éléments supprimés",
    ]
    assert [with_roles(paths)[path].role for path in paths] == [
        "Inbox",
        "Sent",
        "Trash",
        "Trash",
        "",
        "Inbox",
        "Junk",
        "Trash",
    ]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_mbox_splits_only_at_real_separators(box, line_end):
    inner = b"From a@x Mon Jan  5 09:00:00 2015\nSubject: quoted in full\n\n"
    entries = [
        mbox_entry(b"Subject: One\n\n") + b"From here on it is text, since 10:30 in 2015.\n\n",
        b"From a@x Mon Jan  5 09:00:00 +0000 2015\nSubject: Two\nContent-Length: %d\n\n%s\n"
        % (len(inner.replace(b"\n", line_end)), inner),
        mbox_entry(b"Subject: Expunged\n\nx\n", b"X-Mozilla-Status: 0009\n"),
        mbox_entry(b"Subject: Three\nContent-Length: 99999\n\nx\n"),
    ]
    index(
        box,
        write(
            box.folder / "list.txt", b"\xef\xbb\xbf" + b"".join(entries).replace(b"\n", line_end)
        ),
    )
    assert folders(box) == dict.fromkeys(("One", "Two", "Three"), "list")
    assert box.one("One")["receivedAt"] == "2015-01-05T09:00:00Z"


def test_separators_are_found_across_chunks(box, monkeypatch):
    monkeypatch.setattr(mbox_file, "_CHUNK", 97)
    assert (
        index(
            box,
            write(
                box.folder / "a.mbox", b"".join(mbox_entry(mail(text="x" * n)) for n in range(60))
            ),
        ).new_or_changed
        == 60
    )


def test_an_append_is_read_from_the_last_mail_even_if_that_was_unfinished(box, monkeypatch):
    first, second = mbox_entry(mail("One")), mbox_entry(mail("Two", "start and finish"))
    index(box, path := write(box.folder / "a.mbox", first + second[:-9]))
    starts, real = [], mbox_file.separators
    monkeypatch.setattr(
        mbox_file,
        "separators",
        lambda file, start, end: starts.append(start) or real(file, start, end),
    )
    path.write_bytes(first + second + mbox_entry(mail("Three")))
    box.index()
    assert starts == [len(first)]
    assert (box.listed(), box.text("Two")) == (["One", "Three", "Two"], "start and finish")


def test_takeout_labels_become_folders_roles_and_flags(box):
    labels = {
        "A": b"Posteingang,Ungelesen,Markiert",
        "B": b'=?UTF-8?Q?=C3=85pnet,Reise?=,"Eins, zwei"',
        "C": b"Spam",
        "D": b"Inbox,Private",
    }
    entries = (
        mbox_entry(mail(subject), b"X-Gmail-Labels: %s\n" % value)
        for subject, value in labels.items()
    )
    box.add_account(
        "takeout",
        kind="mbox",
        path=str(write(box.folder / "All mail.mbox", b"".join(entries))),
        exclude_folders=["Private"],
    )
    for _ in range(2):
        assert box.index().problem is None
    assert box.listed() == ["A", "B"]
    assert box.listed(folders=["role:Inbox"], isRemotelySeen=False, isRemotelyFlagged=True) == ["A"]
    assert box.listed(folders=["Eins, zwei"], keyword="reise", isRemotelySeen=True) == ["B"]


def test_apples_export_and_a_folder_of_mixed_kinds(box):
    write(box.folder / "old/Trips.mbox/mbox", mbox_entry(mail("Exported")))
    write(box.folder / "old/Trips.mbox/table_of_contents", b"\0\1")
    write(box.folder / "old/SAVED.EML", mail("Saved"))
    write(box.folder / "old/mh/17", mail("Numbered"))
    write(box.folder / "old/mh/README", b"Note: no mail\n")
    index(box, box.folder / "old")
    assert folders(box) == {"Numbered": "mh", "Exported": "Trips", "Saved": "old"}


def test_a_thunderbird_profile_gives_an_account_for_each_server(box):
    profile = box.folder / ".thunderbird" / "abc.default"
    ThunderbirdStore(profile / "Mail/pop.example.org").deliver("INBOX/Old", mail("One"))
    ThunderbirdMaildirStore(profile / "Mail/Local Folders").deliver("Sent", mail("Two"))
    preference = b'user_pref("mail.server.server1.%s", "%s");\n'
    write(
        profile / "prefs.js",
        preference % (b"name", b"Work")
        + preference % (b"directory-rel", b"[ProfD]Mail/pop.example.org"),
    )
    index(box, profile.parent)
    assert (box.listed(accounts=["Work"]), box.listed(accounts=["Local Folders"])) == (
        ["One"],
        ["Two"],
    )
    assert folders(box) == {"One": "INBOX/Old", "Two": "Sent"}


@pytest.fixture
def apple(box):
    return AppleMailStore(box.folder / "Library" / "Mail")


def test_apple_accounts_go_by_their_names_and_survive_an_upgrade(box, apple):
    apple.deliver("INBOX", mail("One", id="a+b/c"))
    AppleMailStore(apple.root, "CCCC-3333").deliver("INBOX", mail("Two"))
    with (
        closing(
            sqlite3.connect(write(box.folder / "Library/Accounts/Accounts4.sqlite", b""))
        ) as db,
        db,
    ):
        db.execute(
            "CREATE TABLE ZACCOUNT (Z_PK, ZIDENTIFIER, ZPARENTACCOUNT, ZACCOUNTDESCRIPTION,"
            " ZUSERNAME)"
        )
        db.execute(
            "INSERT INTO ZACCOUNT VALUES (1, 'P', NULL, 'My iCloud', NULL), (2, 'AAAA-1111', 1,"
            " NULL, NULL), (3, 'CCCC-3333', NULL, NULL, 'k@x.org')"
        )
    (apple.root / "V9").mkdir()
    index(box, apple.root)
    assert (box.listed(accounts=["my icloud"]), box.listed(accounts=["k@x.org"])) == (
        ["One"],
        ["Two"],
    )
    assert box.one("One")["link"] == "message://%3Ca%2Bb%2Fc@example.com%3E"
    (apple.root / "V10").rename(apple.root / "V11")
    assert (box.index().new_or_changed, box.listed()) == (0, ["One", "Two"])


def test_gmail_in_apple_mail_has_labels_and_mail_without_a_file(box, apple):
    held = apple.deliver("[Gmail]/All Mail", mail("Labelled"))
    apple.deliver("[Gmail]/Spam", mail("Prize"))
    apple.sql("INSERT INTO labels VALUES (?, ?)", held.key, apple.mailbox("INBOX"))
    apple.path(apple.deliver("[Gmail]/All Mail", mail("Absent"))).unlink()
    assert index(box, apple.root).failed == 1
    assert folders(box) == {"Labelled": "INBOX", "Prize": "[Gmail]/Spam"}
    assert "1 mail could not be indexed" in notices(box.search("absent"))
    apple.deliver("[Gmail]/All Mail", mail("Later"))
    assert box.index().failed == 0  # it is not tried for ever


def test_a_partial_emlx_gets_its_attachment_when_that_is_downloaded(box, apple):
    whole = mail("Report", files=[("a.txt", b"the figures", "text/plain")])
    head, _, tail = whole.partition(b"\n\n" + base64.encodebytes(b"the figures"))
    path = apple.path(held := apple.deliver("INBOX", whole))
    path.unlink()
    write(
        path.with_suffix(".partial.emlx"), emlx(head + b"\nX-Apple-Content-Length: 17\n\n" + tail)
    )
    index(box, apple.root)
    stored_id = box.id_of("Report")
    with pytest.raises(Refused, match="never downloaded"):
        box.call("read_attachment", storedEmailId=stored_id)
    write(path.parent.parent / f"Attachments/{held.key}/2/.DS_Store", b"no")
    write(path.parent.parent / f"Attachments/{held.key}/2/Other name.txt", b"the figures")
    box.index()
    assert unfenced(box.call("read_attachment", storedEmailId=stored_id)["text"]) == "the figures"
    assert box.call("find_attachments", queryText="figures")["totalCount"] == 1


def test_without_full_disk_access_the_executable_is_named_and_the_index_answers(
    box, apple, monkeypatch
):
    apple.deliver("INBOX", mail("Kept"))
    index(box, apple.root)
    refuse_listing(monkeypatch, apple.root)
    box.index()
    result = box.search("kept")
    assert len(result["matches"]) == 1
    assert f"Grant it to {os.path.realpath('/proc/self/exe')}" in notices(result)


def test_notmuch_tags_become_keywords_flags_and_junk(box, monkeypatch):
    store = NotmuchStore(box.folder / "store")
    monkeypatch.setenv("NOTMUCH_CONFIG", str(store.config))
    store.deliver("INBOX", mail("Odd id", message_id='<a"b(c)@x>'))
    store.deliver("INBOX", mail("Muted"))
    index(box, store.root)
    monkeypatch.setenv("NOTMUCH_CONFIG", "")
    store.notmuch("tag", "+to dö", "+flagged", "-inbox", "--", "subject:odd")
    store.notmuch("tag", "+muted", "--", "subject:muted")
    assert box.index().new_or_changed == 0
    assert box.listed() == box.listed(keyword="TO DÖ", isRemotelyFlagged=True) == ["Odd id"]
    assert box.listed(filter="tag:inbox", includeJunkMail=True) == ["Muted"]
    store.notmuch("compact", "--quiet")
    assert (box.index().problem, box.listed()) == (None, ["Odd id"])


def test_files_that_may_hold_mail_are_named_as_skipped(box):
    folder = shutil.copytree(INPUTS / "mixed-folder", box.folder / "mixed")
    (folder / "old").mkdir()
    (folder / "old" / "Archive.7Z").write_bytes(b"7z")
    for done in (box.run("index", folder), box.run("doctor")):
        assert "old/Archive.7Z" in done.stdout + done.stderr
    assert {account.kind for account in box.workspace.config.accounts.values()} == {
        "eml",
        "archive",
    }
    assert len(box.listed()) > 2 and "Plain" in box.listed()


def test_a_maildir_may_be_compressed_as_dovecot_does_it(box):
    packed = (INPUTS / "dovecot-zlib.gz").read_bytes()
    others = (bz2.compress(mail("Bzip2")), lzma.compress(mail("Xz")), zstandard.compress(mail("Z")))
    report = box.index(packed, *others, packed[:60], gzip.compress(bytes(MAX_MAIL_BYTES + 1), 1))
    assert (box.listed(), report.failed) == (["Bzip2", "Compressed", "Xz", "Z"], 2)
    assert (
        "gate is locked"
        in box.call("prepare_reply", storedEmailId=box.id_of("Compressed"))["quotedText"]
    )


@pytest.mark.parametrize("first", [b"From ann@example.org\n", b"From a Mon Mar  2 10:00:00 2026\n"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_an_mbox_needs_no_dates_and_its_text_is_no_separator(box, first, line_end):
    prose = b"From Ann\nNote: no mail.\n\nFrom the archive:\nFrom: a@x.org\nSubject: Old\n\nEnd.\n"
    content = first + (INPUTS / "dateless.mbox").read_bytes().partition(b"\n")[2] + prose
    (path := box.folder / "old").write_bytes(content.replace(b"\n", line_end))
    box.mailbox.admin.add(path)
    box.index()
    assert box.listed() == ["First", "Second"] and box.text("Second").endswith("End.")
