"""What is particular to IMAP, against Dovecot and a stand-in for Gmail."""

import subprocess

import pytest

from mailfathom.backends.imap import source as imap_source
from mailfathom.index.mirror import store as mirror_store
from mailfathom.index.mirror.database import MailDatabase
from tests.support.builder import mail
from tests.support.gmail import Gmail
from tests.support.remote_stores import ImapStore, crlf
from tests.support.servers import Server, free_port

imap = pytest.mark.parametrize("store", ["imap"], indirect=True)


@imap
def test_a_new_uidvalidity_lists_the_folder_again(box, store):
    store.deliver("Work", mail("Before"))
    box.index()
    store.client.delete_folder("Work")
    store.deliver("Work", mail("Afterwards"))
    box.index()
    assert (box.listed(), box.text("Afterwards")) == (["Afterwards"], "Some words.")


def test_without_condstore_changes_are_still_followed(box):
    with Server("dovecot", "imap_capability = IMAP4rev1 UIDPLUS") as server:
        store = ImapStore(server)
        box.add_account("it", **store.account)
        marked, deleted = (
            store.deliver("INBOX", mail(name), seen=False) for name in ("Marked", "Deleted")
        )
        box.index()
        store.mark(marked, seen=True)
        store.delete(deleted)
        store.deliver("INBOX", mail("New"))
        box.index()
        assert box.listed() == box.listed(isRemotelySeen=True) == ["Marked", "New"]


def test_a_certificate_is_verified_before_any_secret_is_sent(box):
    server = Server("dovecot")
    key, certificate = server.folder.with_suffix(".key"), server.folder.with_suffix(".pem")
    options = (
        "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()
    )
    subprocess.run(
        ["openssl", "req", *options, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    key.chmod(0o644)
    port = free_port()
    server.extra = (
        f"ssl = yes\nssl_cert = <{certificate}\nssl_key = <{key}\nservice imap-login"
        f" {{\ninet_listener imaps {{\nport = {port}\n}}\n}}"
    )
    with server:
        store = ImapStore(server)
        store.deliver("INBOX", mail("Here"))
        for url in (store.account["url"], f"imaps://127.0.0.1:{port}"):
            box.only_account(store.account, url=url)
            assert "certificate" in box.index().problem
            box.only_account(store.account, url=url, ca_file=str(certificate))
            assert (box.index().problem, box.listed()) == (None, ["Here"])
    key.unlink()
    certificate.unlink()


def test_gmail_gives_each_mail_once_with_its_labels(box):
    with Gmail() as gmail:
        everything = "[Gmail]/All Mail"
        gmail.mails = {
            1: (everything, 11, '"\\\\Inbox" Work', mail("Labelled")),
            2: (everything, 12, "Private", mail("Secret")),
            9: ("[Gmail]/Spam", 19, "Private", mail()),
        }
        box.add_account("it", **gmail.account, exclude_folders=["Private"])
        box.index()
        assert (
            box.listed(),
            box.one("Labelled")["alsoIn"],
            box.listed(keyword="work", folders=["role:Inbox"]),
        ) == (["Labelled"], ["Work", everything], ["Labelled"])
        gmail.mails[2] = (everything, 12, "", gmail.mails[2][3])
        gmail.mails[3] = ("[Gmail]/Spam", *gmail.mails.pop(1)[1:])
        box.index()
        assert (box.listed(), box.one("Labelled")["folderAlias"], gmail.downloaded) == (
            ["Secret"],
            "[Gmail]/Spam",
            [11, 12],
        )


def test_gmails_daily_limit_and_an_answer_without_a_body(box, monkeypatch):
    with Gmail() as gmail:
        gmail.mails = {
            uid: ("[Gmail]/All Mail", uid, "", mail(f"Day {uid}", "x " * 2000)) for uid in (1, 2, 3)
        }
        box.add_account("it", **gmail.account)
        gmail.sends_bodies = False
        assert (box.index().failed, box.listed()) == (3, [])
        gmail.sends_bodies = True
        monkeypatch.setattr(imap_source, "_GMAIL_DAILY_BYTES", 7000)
        assert ("daily" in box.index().problem, box.listed()) == (True, ["Day 2", "Day 3"])
        tomorrow = mirror_store._hour() + 25
        monkeypatch.setattr(mirror_store, "_hour", lambda: tomorrow)
        assert (box.index().problem, len(box.listed())) == (None, 3)


@imap
def test_a_mail_that_makes_the_server_hang_up_costs_only_itself(box, store):
    for number in range(5):
        store.deliver("INBOX", mail(f"Mail {number}"))
    files = (store.server.folder / "mail" / store.user / "cur").iterdir()
    (damaged,) = (path for path in files if b"Mail 2" in path.read_bytes())
    damaged.chmod(0)
    box.index()
    assert box.listed() == ["Mail 0", "Mail 1", "Mail 3", "Mail 4"]
    damaged.chmod(0o600)
    assert (box.index().problem, len(box.listed())) == (None, 5)


def test_a_view_of_all_mail_does_not_show_an_excluded_folder(box):
    with Server("dovecot", "namespace inbox {\nmailbox All {\nspecial_use = \\All\n}\n}") as server:
        store = ImapStore(server)
        store.copy(store.deliver("Private", mail("Diagnosis")), "All")
        box.add_account("it", **store.account, exclude_folders=["Private"])
        assert (box.index().problem, box.listed()) == (None, [])


@imap
def test_the_work_for_one_new_mail_grows_no_faster_than_the_copy(box, store, monkeypatch):
    steps = []

    def counted(home):
        db = MailDatabase(home)
        db._connection.set_progress_handler(lambda: bool(steps.append(1)), 100)
        return db

    def work_after(more):
        store.client.multiappend("INBOX", [crlf(mail()) for _ in range(more)])
        box.index()
        store.deliver("INBOX", mail())
        steps.clear()
        assert box.index().new_or_changed == 1
        return len(steps)

    monkeypatch.setattr(mirror_store, "MailDatabase", counted)
    assert (few := work_after(25)) > 0 and work_after(225) < 12 * few
