"""The same exam for every source."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    consumes,
    rule,
    run_state_machine_as_test,
)

from tests.support.box import Box, notices, unfenced
from tests.support.builder import mail
from tests.support.stores import FILE_STORES

every_source = pytest.mark.parametrize("store", [*FILE_STORES, "imap", "jmap"], indirect=True)
every_file_source = pytest.mark.parametrize("store", FILE_STORES, indirect=True)


def folder(email):
    return email["folderAlias"].replace("Inbox", "INBOX")


@every_source
def test_mail_is_found_with_its_folder_text_and_attachment(box, store):
    store.deliver(
        "INBOX",
        mail(
            "Plan", "From here on\n>From there\nthe end", files=[("a.txt", b"inside", "text/plain")]
        ),
    )
    store.deliver("Work/Größe", mail("Nested"))
    store.deliver("Junk", mail("Prize"))
    assert box.index().problem is None
    assert {email["subject"]: folder(email) for email in box.emails()} == {
        "Plan": "INBOX",
        "Nested": "Work/Größe",
    }
    assert box.listed(folders=["role:junk"], includeJunkMail=True) == ["Prize"]
    assert box.text("Plan") == "From here on\n>From there\nthe end"
    assert (
        unfenced(box.call("read_attachment", storedEmailId=box.id_of("Plan"))["text"]) == "inside"
    )


@every_source
def test_changes_are_followed_and_nothing_else_is_read(box, store):
    kept, moved, deleted = (
        store.deliver("INBOX", mail(name), seen=False) for name in ("Kept", "Moved", "Deleted")
    )
    assert box.index().new_or_changed == 3
    assert box.index().new_or_changed == 0
    store.deliver("INBOX", mail("New"))
    assert box.index().new_or_changed == 1
    with box.database() as db:
        assert db.next_id("locations") == 5  # the others were not written again
    before = box.one("Moved")
    store.move(moved, "Archive")
    store.delete(deleted)
    store.mark(kept, seen=True)
    box.index()
    assert box.listed() == ["Kept", "Moved", "New"]
    assert (box.one("Moved")["folderAlias"], box.id_of("Moved")) == (
        "Archive",
        before["storedEmailId"],
    )
    assert box.listed(isRemotelySeen=True) == (["Kept", "New"] if store.has_flags else [])
    assert box.found("deleted") == []


@every_source
def test_a_mail_in_two_folders_is_one_hit_that_lists_both(box, store):
    store.copy(store.deliver("INBOX", mail("Twice")), "Archive")
    box.index()
    (email,) = box.emails()
    assert (folder(email), email["alsoIn"]) == ("INBOX", ["Archive"])
    assert box.emails(folders=["archive"])[0]["folderAlias"] == "Archive"


@every_source
def test_an_excluded_folder_leaves_no_trace(box, store):
    store.deliver("INBOX", mail("Open"))
    store.deliver(
        "Private/Health", mail("Diagnosis", "xylophonist", sender="Zyxwv <doctor@clinicqq.example>")
    )
    box.index()
    box.configure('exclude_folders = ["private"]')
    assert box.listed() == ["Open"]  # even before the next sync
    assert box.index().problem is None
    for trace in (b"xylophonist", b"iagnos", b"clinicqq"):
        assert trace not in box.bytes_on_disk()


@every_source
def test_a_misspelt_exclusion_stops_the_sync_before_anything_is_indexed(box, store):
    store.deliver("Private", mail("Diagnosis"))
    box.configure('exclude_folders = ["Privte"]')
    assert "'Private'" in box.index().problem
    assert box.listed() == []


@every_source
def test_removing_an_account_leaves_no_trace(box, store):
    store.deliver(
        "INBOX", mail("Diagnosis", "xylophonist", files=[("a.txt", b"quokkas", "text/plain")])
    )
    box.index()
    assert b"xylophonist" in box.bytes_on_disk()
    box.mailbox.admin.remove("it")
    for trace in (b"xylophonist", b"iagnos", b"quokka", b"ana@example"):
        assert trace not in box.bytes_on_disk()


@every_source
def test_an_emptied_folder_is_just_empty(box, store):
    store.deliver("INBOX", mail("Kept"))
    only = store.deliver("Work", mail("Only"))
    box.index()
    store.delete(only)
    assert box.index().problem is None
    assert box.listed() == ["Kept"]


@every_file_source
@pytest.mark.parametrize("leaves_folder", [False, True])
def test_a_source_that_is_gone_keeps_its_mail_until_it_returns(box, store, leaves_folder):
    store.deliver("INBOX", mail("Kept"))
    box.index()
    away = store.root.rename(box.folder / "away")
    if leaves_folder:  # as an unmounted drive does
        store.root.mkdir()
    assert box.index().problem
    # An archive is rebuilt from its copy, so its absence is not noticed then.
    assert box.mailbox.admin.rebuild()[0].problem or store.kind == "archive"
    assert box.found("kept") == ["Kept"]
    assert "stale" in notices(box.search("kept"))
    shutil.rmtree(store.root, ignore_errors=True)
    away.rename(store.root)
    assert box.index().problem is None
    assert "stale" not in notices(box.search("kept"))


@every_file_source
def test_reading_writes_nothing(box, store):
    store.deliver("INBOX", mail(files=[("a.txt", b"x")]))
    listing = ["find", store.root, "-printf", "%p %s %T@\n"]
    before = subprocess.check_output(listing)
    box.index()
    assert subprocess.check_output(listing) == before


FOLDERS = st.sampled_from(["INBOX", "Archive", "Work/Old", "Junk"])


@pytest.mark.parametrize("kind", FILE_STORES)
def test_after_any_changes_the_index_equals_a_fresh_one(kind, tmp_path):
    class Mailbox(RuleBasedStateMachine):
        mails = Bundle("mails")

        def __init__(self):
            super().__init__()
            self.box = Box(Path(tempfile.mkdtemp(dir=tmp_path)))
            self.store = FILE_STORES[kind](self.box.folder / "store")
            self.store.deliver("INBOX", mail("An account is never wholly empty", id="root"))
            self.box.add_account("it", **self.store.account)

        @rule(target=mails, folder=FOLDERS, seen=st.booleans(), is_reply=st.booleans())
        def deliver(self, folder, seen, is_reply):
            return self.store.deliver(
                folder, mail(references="<root@example.com>" if is_reply else None), seen
            )

        @rule(held=mails, seen=st.booleans())
        def flag(self, held, seen):
            self.store.mark(held, seen)

        @rule(target=mails, held=mails, folder=FOLDERS)
        def copy(self, held, folder):
            return self.store.copy(held, folder)

        @rule(target=mails, held=consumes(mails), folder=FOLDERS)
        def move(self, held, folder):
            return self.store.move(held, folder)

        @rule(held=consumes(mails))
        def delete(self, held):
            self.store.delete(held)

        @rule()
        def sync(self):
            assert self.box.index().problem is None
            self.box.contents()  # so that the reader, too, has to follow

        def teardown(self):
            self.sync()
            fresh = Box(self.box.folder, home="fresh")
            fresh.add_account("it", **self.store.account)
            fresh.index()
            assert self.box.contents() == fresh.contents()

    run_state_machine_as_test(
        Mailbox,
        settings=settings(max_examples=5 if kind == "notmuch" else 15, stateful_step_count=25),
    )


@pytest.mark.parametrize("store", ["maildir", "eml", "mbox"], indirect=True)
def test_a_linked_folder_whose_drive_is_away_keeps_its_mail(box, store):
    store.deliver("INBOX", mail("Here"))
    store.deliver("Old/2019", mail("Away"))
    drive = (store.root / "Old").rename(box.folder / "drive")
    (store.root / "Old").symlink_to(drive)
    (store.root / "never-there").symlink_to(box.folder / "nowhere")
    assert box.index().problem is None
    drive.rename(box.folder / "unmounted")
    assert ("Old cannot be read" in box.index().problem, box.listed()) == (True, ["Away", "Here"])
    assert "stale" in notices(box.search("away"))
