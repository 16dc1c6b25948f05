"""An IMAP account as Thunderbird keeps it. The real program wrote the profiles that are used."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.backends.thunderbird import mork
from tests.support.box import notices
from tests.support.builder import mail
from tests.support.stores import ThunderbirdStore

PROFILES = Path(__file__).with_name("thunderbird")
SUMMARY = (PROFILES / "mbox/ImapMail/127.0.0.1/INBOX.msf").read_bytes()
SCOPE = "ns:msg:db:row:scope:msgs:all"
INBOX = ["Größe (a$b)", "Read", "Starred", "Tagged", "Unread"]


@pytest.fixture(params=["mbox", "maildir"])
def server(request, box):
    """The folder of the profile's one account."""
    profile = shutil.copytree(PROFILES / request.param, box.folder / "profile")
    box.mailbox.admin.add(profile)
    return profile / "ImapMail" / "127.0.0.1"


def test_only_live_mail_is_served_and_with_its_real_flags(box, server):
    box.configure('exclude_folders = ["Private"]')
    assert (box.index().problem, box.listed()) == (None, INBOX)
    assert box.listed(isRemotelySeen=True) == ["Read"]
    assert box.listed(isRemotelyFlagged=True) == ["Starred"]
    assert box.listed(keyword="Work") == ["Tagged"]
    assert "From here on" in box.text("Unread")
    (failure,) = box.call("index_status")["failures"]
    assert "Online" in failure["name"] and "not downloaded" in failure["reason"]


def test_a_change_in_the_summary_alone_is_followed_without_reading_mail(box, server):
    box.index()
    with (server / "INBOX.msf").open("ab") as file:
        file.write(b"@$${F0{@[1:^80(^88=83)]{1:^80 -3}@$$}F0}@")
        file.write(b"@$${F1{@{1:^80 -2}@$$}~~}@ @$${F2{@{1:^80 -4}")  # Neither was finished.
    report = box.index()
    assert (report.new_or_changed, report.removed) == (0, 1)
    assert box.listed(filter="is:answered and is:read") == ["Unread"]


@pytest.mark.parametrize("content", [None, b"", b"\0" * 100, SUMMARY[:60], SUMMARY[:2500]])
def test_a_summary_that_cannot_be_read_keeps_the_last_state(box, server, content):
    box.index()
    summary = server / "INBOX.msf"
    summary.unlink() if content is None else summary.write_bytes(content)
    assert "INBOX.msf" in box.index().problem
    assert box.listed(folders=["INBOX"]) == INBOX and "stale" in notices(box.search("read"))


def test_an_offset_that_leads_to_another_mail_gives_none(box):
    server = shutil.copytree(PROFILES / "mbox/ImapMail/127.0.0.1", box.folder / "ImapMail/host")
    # The row of "Read" now points at the mail that was deleted.
    (server / "INBOX.msf").write_bytes(SUMMARY + b"[2:^80(^BE=1427)]")
    box.mailbox.admin.add(server)
    assert box.index().failed == 1
    assert box.listed(folders=["INBOX"]) == [name for name in INBOX if name != "Read"]


@pytest.mark.parametrize("kind", ["mbox", "thunderbird"])
def test_a_cache_is_known_through_a_link_and_after_it_loses_its_summary(box, kind):
    server = shutil.copytree(PROFILES / "mbox/ImapMail/127.0.0.1", box.folder / "ImapMail/host")
    (box.folder / "link").symlink_to(server)
    box.add_account("it", kind=kind, path=str(box.folder / "link"))
    assert (box.index().problem, box.listed(folders=["INBOX"])) == (None, INBOX)
    (server / "INBOX.msf").unlink()
    assert ("INBOX.msf" in box.index().problem, box.listed(folders=["INBOX"])) == (True, INBOX)


def test_values_are_unescaped_and_ids_are_looked_up_by_name():
    data = (
        b'// <!-- <mdb:mork:z v="1.4"/> -->\r\n< <(a=c)> // (f=iso-8859-1)\r\n(A1=s)(A2=k)>'
        b"<(A1\r\n=a\\)b$C3$B6\\\r\nc // d)>{1:^A1 {(k=x)} [1(^A2^A1)] [2(^A2=two)] [3(^A2=3)] -3}"
        b"[2:m(^A2=other)] [-1:s(k=new)] [1:s(x=y)] [4:s(^A2^A1)] {1:s 4}"
    )
    rows = mork.read_table(data, "s", ["k"])
    assert [row["k"].decode() for row in rows] == ["new", "two", "a)böc // d"]
    assert mork.read_table(data + b"{-1:s 2}", "s", ["k"]) == [{"k": b"two"}]


@given(st.integers(0, len(SUMMARY)), st.integers(0, 50), st.binary(max_size=5))
def test_any_damage_gives_rows_or_one_error(start, length, noise):
    with suppress(mork.MorkError):
        rows = mork.read_table(
            SUMMARY[:start] + noise + SUMMARY[start + length :], SCOPE, ["flags"]
        )
        assert all(row.keys() <= {"flags"} for row in rows or ())


@pytest.mark.parametrize(
    "place",
    [".config/thunderbird", ".var/app/net.thunderbird.Thunderbird/.thunderbird", "xdg/thunderbird"],
)
def test_init_finds_a_profile_wherever_profiles_ini_says(box, place):
    profile = box.folder / "elsewhere"
    ThunderbirdStore(profile / "Mail/Local Folders").deliver("Inbox", mail())
    (box.folder / place).mkdir(parents=True)
    listing = f"\ufeff[Profile0]\r\nIsRelative=0\r\nPath={profile}\r\n"
    (box.folder / place / "profiles.ini").write_bytes(listing.encode())
    box.run(
        "init",
        "--yes",
        env={
            "HOME": str(box.folder),
            "USERPROFILE": str(box.folder),
            "XDG_CONFIG_HOME": str(box.folder / "xdg"),
        },
    )
    assert [a.path for a in box.workspace.config.accounts.values()] == [
        profile / "Mail/Local Folders"
    ]
