"""Excluded mail is never served, and removed mail leaves no trace."""

import resource
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from mailfathom.index.writing import upkeep
from mailfathom.model.account import covers
from mailfathom.model.errors import Refused
from mailfathom.sync import runs
from tests.support.box import Box, notices
from tests.support.builder import mail
from tests.support.remote_stores import ImapStore
from tests.support.stores import MaildirStore

renamable = pytest.mark.parametrize(
    "store", ["maildir", "mbox", "eml", "notmuch", "thunderbird", "imap", "jmap"], indirect=True
)


@pytest.fixture
def private(box, store):
    store.deliver("INBOX", mail("Open"))
    store.deliver("Work", mail("Plan"))
    held = store.deliver("Private", mail("Diagnosis", "xylophonist"))
    box.only_account(store.account, exclude_folders=["Private"])
    assert box.index().problem is None
    return held


@renamable
@pytest.mark.parametrize("is_made_again", [False, True])
def test_a_renamed_folder_is_held_back_until_the_config_says(box, store, private, is_made_again):
    store.rename("Private", "Personal")
    if is_made_again:
        store.deliver("Private", mail("Therapy"))
    store.deliver("Work", mail("Later"))
    for _ in range(2):
        assert "'Personal'" in box.index().problem
        assert box.listed() == ["Later", "Open", "Plan"]
        box.mailbox.admin.rebuild()
    assert "allow_folders" in notices(box.search("open"))
    assert b"xylophonist" not in box.bytes_on_disk()
    box.only_account(store.account, exclude_folders=["Private"], allow_folders=["Personal"])
    assert (box.index().problem, "Diagnosis" in box.listed()) == (None, True)


@renamable
def test_a_folder_that_takes_the_name_of_another_is_held_back(box, store, private):
    store.rename("Work", "Jobs")
    store.rename("Private", "Work")
    assert "'Work'" in box.index().problem
    assert box.listed() == ["Open"]


@renamable
def test_mail_that_is_moved_out_is_served_and_mail_that_is_moved_in_is_not(box, store, private):
    moved = store.move(private, "Archive")
    assert (box.index().problem, box.listed()) == (None, ["Diagnosis", "Open", "Plan"])
    store.move(moved, "Private")
    assert (box.index().problem, box.listed()) == (None, ["Open", "Plan"])


@pytest.mark.parametrize("store", ["maildir", "imap", "jmap"], indirect=True)
def test_the_only_mail_of_an_account_can_be_moved_into_an_excluded_folder(box, store):
    store.delete(store.deliver("Private", mail()))
    held = store.deliver("INBOX", mail("Only"))
    box.only_account(store.account, exclude_folders=["Private"])
    box.index()
    store.move(held, "Private")
    assert (box.index().problem, box.listed()) == (None, [])


@pytest.mark.parametrize("store", ["maildir", "imap"], indirect=True)
@pytest.mark.parametrize("excluded", ["Folders/Private", "Labels/Tax"])
def test_protons_labels_and_all_mail_do_not_show_excluded_mail(box, store, excluded):
    secret = store.deliver("Folders/Private", mail("Diagnosis", "xylophonist"))
    for view in ("Labels/Tax", "All Mail"):
        store.copy(secret, view)
    store.copy(store.deliver("INBOX", mail("Open")), "All Mail")
    box.index()
    box.only_account(store.account, exclude_folders=[excluded])
    for step in (runs.rebuild, runs.sync, runs.sync):
        assert box.listed() == ["Open"]
        assert step(box.workspace)[0].problem is None
    assert b"xylophonist" not in box.bytes_on_disk()
    store.rename(excluded, f"{excluded}2")
    assert (f"{excluded}2" in box.index().problem, box.listed()) == (True, ["Open"])


@pytest.mark.parametrize("fault", ["gone", "unreadable"])
def test_all_mail_is_not_synced_while_an_excluded_label_cannot_be_seen(box, fault):
    store = box.maildir
    store.deliver("[Gmail]/All Mail", mail("Open"))
    store.deliver("Private/Health", mail())
    store.deliver("Private", mail())
    box.only_account(store.account, exclude_folders=["Private"])
    box.index()
    store.copy(store.deliver("Private/Health", mail("Diagnosis")), "[Gmail]/All Mail")
    if fault == "gone":
        shutil.rmtree(store.root / "Private")
    else:
        shutil.rmtree(store.root / "Private/Health")
        (store.root / "Private/Health").symlink_to(box.folder / "unmounted")
    assert ("no mail is added" in box.index().problem, box.listed()) == (True, ["Open"])


def test_allowing_a_folder_does_not_allow_what_is_moved_into_it(box):
    box.maildir.deliver("Archive", mail("Open"))
    box.maildir.deliver("Private", mail("Diagnosis"))
    box.only_account(box.maildir.account, exclude_folders=["Private"], allow_folders=["Archive"])
    box.index()
    box.maildir.rename("Private", "Archive/Private")
    assert ("'Archive/Private'" in box.index().problem, box.listed()) == (True, ["Open"])


@pytest.mark.parametrize("store", ["maildir", "imap"], indirect=True)
@pytest.mark.parametrize("event", ["damage", "new name"])
def test_a_folder_stays_held_back_when_the_index_forgets_the_account(box, store, private, event):
    store.rename("Private", "Personal")
    store.deliver("Private", mail("Therapy"))
    box.run("index")
    box.mailbox.close()
    if event == "damage":
        (box.home / "index.db").write_bytes(b"damaged" * 1000)
        box.run("rebuild")
    else:
        config = box.home / "config.toml"
        config.write_text(config.read_text().replace("accounts.it", "accounts.new"))
        box.run("remove", "it")
    assert ("'Personal'" in box.index().problem, box.listed()) == (True, ["Open", "Plan"])
    box.run("remove", *box.mailbox.admin.accounts)
    assert b"Personal" not in box.bytes_on_disk()


@pytest.mark.parametrize("path", ["mail/Work", "mail/Work/HR", "link", "other", "mail"])
def test_no_other_way_to_the_files_of_an_excluded_folder_is_served(box, path):
    for folder in ("INBOX", "Work", "Work/HR"):
        box.maildir.deliver(folder, mail(folder))
    MaildirStore(box.folder / "other").deliver("HR", mail("Unrelated"))
    (box.folder / "link").symlink_to(box.maildir.root)
    (box.folder / "other/Linked").symlink_to(box.maildir.root / "Work")
    box.only_account(box.maildir.account, exclude_folders=["Work/HR"])
    keys = {"exclude_folders": ["HR"]} if path == "other" else {}
    box.add_account("second", kind="maildir", path=str(box.folder / path), **keys)
    assert "excludes 'Work/HR'" in box.mailbox.admin.sync()[1].problem
    assert box.listed() == ["INBOX", "Work"]


def test_a_new_exclusion_erases_the_traces_of_mail_that_was_deleted_there(box):
    for number in range(40):
        box.maildir.deliver("INBOX", mail(f"Other {number}"))
    held = box.maildir.deliver("Private", mail("Concert", "xylophonist"))
    box.index()
    box.maildir.delete(held)
    box.index()
    box.configure('exclude_folders = ["Private"]')
    box.index()
    assert b"xylophonist" not in box.bytes_on_disk()


def test_a_misspelt_exclusion_is_an_error_for_searches_too(box):
    box.index(mail("Diagnosis"), folder="Private")
    stored_id = box.id_of("Diagnosis")
    box.configure('exclude_folders = ["Privat"]')
    for _ in range(2):
        with pytest.raises(Refused, match=r"'Privat'.*'Private'"):
            box.search("diagnosis")
        assert "failure" in box.call("get_email_content", storedEmailIds=[stored_id])["emails"][0]
        assert "'Privat'" in box.run("status").stdout
        box.index()


def test_a_second_account_over_the_same_files_cannot_undo_an_exclusion(box):
    box.index(mail("Open"))
    box.index(mail("Diagnosis"), folder="Private")
    box.configure('exclude_folders = ["Private"]')
    with pytest.raises(Refused, match="excluded folder 'Private'"):
        box.mailbox.admin.add(box.folder)
    box.add_account("outer", kind="maildir", path=str(box.folder))
    assert "excludes 'Private'" in box.mailbox.admin.sync()[1].problem
    assert box.listed() == ["Open"]
    box.configure('exclude_folders = ["mail/Private"]')
    assert (box.mailbox.admin.sync()[1].problem, box.listed()) == (None, ["Open"])


@pytest.mark.parametrize("store", ["maildir", "imap"], indirect=True)
@pytest.mark.parametrize("loses_index", [False, True])
def test_an_account_that_is_renamed_in_the_config_is_named_and_removable(box, store, loses_index):
    store.deliver("INBOX", mail("Diagnosis", "xylophonist"))
    box.run("index")
    config = box.home / "config.toml"
    config.write_text(config.read_text().replace("accounts.it", "accounts.new"))
    if loses_index:
        (box.home / "index.db").write_bytes(b"damaged" * 1000)
    box.run("rebuild")
    box.run("remove", "new")
    if not loses_index or isinstance(store, ImapStore):
        for command in ("status", "doctor"):
            assert "mailfathom remove it" in box.run(command).stdout
        assert box.run("remove", "it").returncode == 0
    assert "remove it" not in box.run("status").stdout
    assert b"xylophonist" not in box.bytes_on_disk()
    assert not (box.home / "mail.db").exists() or b"INBOX" not in box.bytes_on_disk()


@pytest.mark.parametrize("way", ["remove", "unlist", "exclude", "delete", "strip"])
def test_a_mail_loses_what_only_the_copy_that_is_gone_had(box, way):
    same = {"id": "same", "date": "Fri, 01 Mar 2024 10:00:00 +0000"}
    lean = mail("Report", **same)
    full = mail("Report", bcc="quokka@example.com", files=[("a.txt", b"xylophonist")], **same)
    first, second = MaildirStore(box.folder / "a"), MaildirStore(box.folder / "b")
    held = first.deliver("Private", full)
    first.deliver("INBOX", mail("Other"))
    second.deliver("INBOX", lean)
    box.add_account("b", **second.account)
    box.add_account("a", **first.account)
    box.index()
    assert (box.files_found("xylophonist"), box.listed(filter="to:quokka")) == (
        ["a.txt"],
        ["Report"],
    )
    if way == "remove":
        box.mailbox.admin.remove("a")
    elif way == "unlist":
        config = box.home / "config.toml"
        config.write_text(config.read_text().partition("[accounts.a]")[0])
    elif way == "exclude":
        box.configure('exclude_folders = ["Private"]')
    else:
        first.delete(held) if way == "delete" else first.path(held).write_bytes(lean)
        box.index()
    for _ in range(2):
        assert (box.files_found("xylophonist"), box.listed(filter="to:quokka")) == ([], [])
        box.index()
    assert box.files("Report") == []
    if way in ("remove", "exclude"):
        assert b"xylophonist" not in box.bytes_on_disk() and b"quokka" not in box.bytes_on_disk()


@pytest.mark.parametrize("folders", [("INBOX", "Sent"), ("Sent", "INBOX")])
def test_the_bcc_of_any_copy_is_found(box, folders):
    raw = mail("Note")
    for folder in folders:
        box.index(b"Bcc: guest@example.com\n" + raw if folder == "Sent" else raw, folder=folder)
    for _ in range(2):
        assert box.listed(filter="to:guest@example.com") == box.found("guest") == ["Note"]
        box.mailbox.admin.rebuild()


@pytest.mark.parametrize("command", [("index",), ("remove", "mail")])
def test_a_removal_that_ran_out_of_disk_is_finished_by_either_command(box, command):
    for number in range(300):
        box.maildir.deliver("INBOX", mail(f"Xylophonist {number}", f"{number**9} " * 200))
    box.run("index", box.maildir.root)
    limit = (200_000, 200_000)
    failed = box.run(
        "remove", "mail", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert failed.returncode == 1 and "remove mail" in failed.stderr
    assert b"ylophonist" in box.bytes_on_disk()
    assert box.run(*command).returncode == 0
    assert b"ylophonist" not in box.bytes_on_disk()


NAMES = st.sampled_from(["Private", "Personal", "Work", "Archive"])


@pytest.mark.parametrize("has_all_mail", [False, True])
@pytest.mark.parametrize("kind", ["maildir", "imap"])
def test_no_order_of_events_serves_excluded_mail(kind, has_all_mail, tmp_path, request):
    class Account(RuleBasedStateMachine):
        """A folder stays secret through any rename, until the config's exclusions change."""

        def __init__(self):
            super().__init__()
            self.box = Box(Path(tempfile.mkdtemp(dir=tmp_path)))
            is_remote = kind == "imap"
            self.store = (
                ImapStore(request.getfixturevalue("dovecot")) if is_remote else self.box.maildir
            )
            self.folders, self.count, self.hidden = {}, 0, set()
            for folder in ("INBOX", "Private", "Work"):
                self.deliver(folder)
            self.secret, self.excluded = {"Private"}, "Private"
            self.box.only_account(self.store.account, exclude_folders=["Private"])
            self.sync()

        @rule(folder=NAMES | st.just("INBOX"))
        def deliver(self, folder):
            self.count += 1
            held = self.store.deliver(folder, mail(f"quokka{self.count}"))
            self.folders.setdefault(folder, {})[f"quokka{self.count}"] = held
            if has_all_mail:
                self.store.copy(held, "All Mail")

        @precondition(lambda self: any(self.folders.values()))
        @rule(data=st.data(), folder=NAMES | st.just("INBOX"), is_copy=st.booleans())
        def copy_or_move(self, data, folder, is_copy):
            places = [(name, subject) for name, mails in self.folders.items() for subject in mails]
            name, subject = data.draw(st.sampled_from(places))
            if subject not in self.folders.setdefault(folder, {}):
                self.folders[folder][subject] = self.store.copy(self.folders[name][subject], folder)
                if not is_copy:
                    self.store.delete(self.folders[name].pop(subject))

        @rule(data=st.data(), new=NAMES)
        def rename(self, data, new):
            old = data.draw(st.sampled_from(sorted(self.folders.keys() - {"INBOX"})))
            if new not in self.folders and not self.exists(new):
                self.store.rename(old, new)
                self.folders[new] = self.folders.pop(old)
                for held in self.folders[new].values():
                    held.folder = new
                if old in self.secret:
                    self.secret = self.secret - {old} | {new}

        def exists(self, folder):
            return kind == "imap" and self.store.client.folder_exists(folder)

        @rule(name=NAMES)
        def exclude(self, name):
            self.sync()
            if name in self.folders and name != self.excluded:
                self.box.only_account(self.store.account, exclude_folders=[name])
                self.secret, self.excluded = {name}, name
                self.hidden = self.only_in_secret_folders()
                self.no_hidden_mail_is_served()
                self.sync()

        @rule()
        def sync(self):
            self.box.index()
            self.secret |= {name for name in self.folders if covers(self.excluded, name)}
            self.hidden = self.only_in_secret_folders()

        @rule()
        def restart(self):
            self.box = Box(self.box.folder)

        @rule()
        def rebuild(self):
            self.box.mailbox.admin.rebuild()
            self.hidden &= self.only_in_secret_folders()

        def only_in_secret_folders(self):
            inside, outside = set(), set()
            for name, mails in self.folders.items():
                (inside if name in self.secret else outside).update(mails)
            return inside - outside

        @invariant()
        def no_hidden_mail_is_served(self):
            with suppress(Refused):
                assert self.hidden.isdisjoint(self.box.listed())

        def teardown(self):
            self.sync()
            self.no_hidden_mail_is_served()
            self.box.mailbox.admin.remove("it")
            assert b"quokka" not in self.box.bytes_on_disk()

    run_state_machine_as_test(
        Account,
        settings=settings(
            max_examples=20,
            stateful_step_count=20,
            phases=[Phase.generate],
        ),
    )


def test_the_words_of_deleted_mail_leave_the_file_after_a_day(box, monkeypatch):
    for number in range(40):
        box.maildir.deliver("INBOX", mail(f"Other {number}"))
    held = box.maildir.deliver("INBOX", mail("Concert", "xylophonist"))
    box.run("index", box.maildir.root)
    box.maildir.delete(held)
    for seconds, has_trace in ((1000, True), (-1, False)):
        monkeypatch.setattr(upkeep, "_TRACE_SECONDS", seconds)
        box.index()
        assert (b"xylophonist" in box.bytes_on_disk()) == has_trace
