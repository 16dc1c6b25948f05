"""Which mails are one, who wrote them, to whom, and in which thread."""

import subprocess
import sys

import pytest

from mailfathom.mail.parse import parse
from tests.support.box import INPUTS, unfenced
from tests.support.builder import days_ago, mail

SINCE = {"receivedOnOrAfter": "2020-01-01"}
LIST = {"list_id": "<users.example.org>", "list_post": "<mailto:users@example.org>"}


def scan(*files, html=None):
    return mail(
        "Scan", "Your scan.", html=html, id="scan", date=days_ago(0).date().ctime(), files=files
    )


def test_mails_that_differ_only_in_their_files_are_both_kept(box):
    box.index_inputs("same-id-other-attachment.mbox")
    found = box.call("find_attachments")["attachments"]
    texts = {
        file["fileName"]: box.call("read_attachment", storedEmailId=file["storedEmailId"])["text"]
        for file in found
    }
    assert "garage" in texts["lease.txt"] and "fence" in texts["permit.txt"]
    before = box.contents()
    box.mailbox.admin.rebuild()
    assert box.contents() == before


def test_the_same_name_is_not_the_same_file_and_a_part_is_not_another_mail(box):
    box.index(scan(), scan(("a.txt", b"")), scan(("a.txt", b"one")), scan(("a.txt", b"two")))
    found = box.call("find_attachments")["attachments"]
    texts = [box.call("read_attachment", storedEmailId=f["storedEmailId"])["text"] for f in found]
    assert (len(box.emails()), sorted(map(unfenced, texts))) == (2, ["one", "two"])


def test_both_are_kept_out_when_their_folder_is_excluded(box):
    one, two = scan(("a.txt", b"one")), scan(("a.txt", b"two"))
    box.index(one, two, mail("Other"), folder="All Mail")
    box.maildir.deliver("Private", two)
    box.only_account(box.maildir.account, exclude_folders=["Private"])
    box.index()
    assert box.listed() == ["Other"]


def test_copies_agree_in_all_their_content(box):
    box.index_inputs("false-copies.mbox")
    assert [match.get("copies") for match in box.search("ticket")["matches"]] == [None, None]


def test_an_id_does_not_depend_on_the_charset_detector():
    script = (
        "import sys; from mailfathom.mail.parse import parse; {}"
        "message = parse(open(sys.argv[1], 'rb').read());"
        "print(message.identity.stored_id, ascii(message.attachments[0].name))"
    )
    blocked = "sys.modules.update(chardet=None, cchardet=None, charset_normalizer=None);"
    (one_id, *one_name), (other_id, *other_name) = (
        subprocess.check_output(
            [sys.executable, "-c", script.format(setup), INPUTS / "id-guessed-charset.eml"]
        ).split()
        for setup in ("", blocked)
    )
    assert one_id == other_id and one_name != other_name


def test_a_move_between_servers_does_not_change_the_date(box):
    box.index_inputs("moved-server.eml")
    assert box.listed(filter="date:2014") == ["Old news"]


@pytest.mark.anyio
async def test_times_have_the_users_offset(box):
    box.index_inputs("evening.eml")
    async with box.client("--no-sync", env={"TZ": "America/Los_Angeles"}) as client:
        (email,) = (await client.call_tool("list_emails", {})).structured_content["emails"]
        overview = await client.call_tool("get_thread_overview", {"threadId": email["threadId"]})
    assert email["receivedAt"] == "2026-03-02T19:30:00-08:00"
    assert "2026-03-02T19:30-08:00" in overview.structured_content["overview"]


def test_people_who_post_through_a_list_are_themselves(box):
    box.index_inputs("list-rewritten-from.mbox")
    assert [p["address"] for p in box.call("find_people", name="Bo Dahl")["people"]] == [
        "bo@example.org"
    ]
    assert box.listed(filter="from:bo@example.org") == ["[Users] Hose"]
    valve = box.one("[Users] Valve")
    assert (valve["senderDisplayName"], valve["sentVia"]) == ("Ann Reed", "users@list.example.org")


@pytest.mark.parametrize(
    ("headers", "author"),
    [
        ({"sender": "'Ana' via U <users@example.org>", "x_original_sender": "a@x.org"}, "a@x.org"),
        ({"sender": "Ana über U <users@example.org>", "reply_to": "Ana <a@x.org>"}, "a@x.org"),
        ({"sender": "Ana via groups.io <a=x.org@groups.io>", "cc": "Ana <a@x.org>"}, "a@x.org"),
        ({"sender": "Ana via groups.io <a=x.org@groups.io>"}, "a@x.org"),
        ({"sender": "Ana Li via U <users@example.org>", "cc": "Ana <b@x>, Ana Li <a@x>"}, "a@x"),
        ({"sender": "Kim via U <evil@x.org>", "reply_to": "Kim <kim@x.org>"}, "evil@x.org"),
        # Neither the list's own mail, nor a member's, is from whoever it names besides.
        ({"sender": "Users <users@example.org>", "reply_to": "Bo <b@x.org>"}, "users@example.org"),
        ({"sender": "Ana via U <users@example.org>", "cc": "Bo <b@x.org>"}, "users@example.org"),
        ({"sender": "Ana Ruiz <a@x.org>", "reply_to": "Ana <home@x.org>"}, "a@x.org"),
    ],
)
def test_the_author_is_restored_only_where_a_list_has_replaced_them(headers, author):
    assert parse(mail(**headers, **LIST)).sender.address == author


@pytest.mark.parametrize(
    ("expression", "subjects"),
    [
        ("to:kim@example.org", ["Alias", "IDN", "Plus"]),
        ("to:me", ["Alias", "IDN", "Plus"]),
        ("to:kim+shop@example.org", ["Plus"]),
        ("to:kim+other@example.org", []),
        ("from:shop@BÜCHER.example.org", ["IDN"]),
        ("from:shop@xn--bcher-kva.example.org", ["IDN"]),
        ("from:bücher.example.org", ["IDN"]),
        ("to:sales@example.org", ["Alias"]),
        ("deliveredto:kim@example.org", ["Alias"]),
        ("list:garden.list.example.org", ["List"]),
        ("list:garden@list.example.org", ["List"]),
        ('list:"garden talk"', ["List"]),
        ("to:garden", []),
    ],
)
def test_an_address_is_found_however_it_is_written(box, expression, subjects):
    box.index_inputs("addresses.mbox")
    assert box.listed(filter=expression) == subjects


def test_mail_to_my_tagged_address_is_mine_to_answer(box):
    box.index_inputs("addresses.mbox")
    assert "Plus" in [thread["subject"] for thread in box.call("list_pending", **SINCE)["threads"]]
    reply = box.call("prepare_reply", storedEmailId=box.id_of("Plus"), mode="replyAll")
    assert (reply["sender"], reply["cc"]) == ("kim+shop@example.org", [])


def test_list_mail_is_owed_only_where_it_asks_me(box):
    box.index_inputs("pending-list.mbox")
    box.add_account("other", **box.maildir.account)
    box.index(
        mail("To all", to="users@example.org", cc="kim@example.org", **LIST),
        mail("News", list_unsubscribe="<https://example.org/u>"),
    )
    assert [t["subject"] for t in box.call("list_pending", **SINCE)["threads"]] == ["Re: Hello"]


def test_only_a_date_term_lifts_the_window_of_pending_mail(box):
    box.index_inputs("pending-update.eml")
    assert box.call("list_pending", filter='subject:"update:"')["threads"] == []
    assert len(box.call("list_pending", filter="(DATE:2020..)")["threads"]) == 1


def test_takeout_has_its_roles_and_its_threads(box):
    box.mailbox.admin.add(INPUTS / "takeout.mbox")
    box.index()
    assert box.listed(folders=["role:Sent"]) == box.listed(filter="from:me") == ["Devis"]
    assert len({email["threadId"] for email in box.emails()}) == 1
    box.index_inputs("takeout-roles.mbox")
    folders = box.call("list_accounts")["accounts"][1]["folders"]
    assert sorted(folder["role"] for folder in folders) == ["Inbox"] * 3 + ["Sent"] * 3


def test_a_gmail_thread_keeps_its_id_as_mail_joins_it(box):
    box.index(mail("One", x_gm_thrid="17"))
    thread = box.one("One")["threadId"]
    box.index(mail("Two", x_gm_thrid="17"), mail("Apart", x_gm_thrid="18"))
    assert box.listed(filter=f"thread:{thread}") == ["One", "Two"]
    assert box.one("Two")["threadId"] == thread


def test_a_draft_is_marked(box):
    box.index_inputs("draft.mbox")
    box.add_account("other", **box.maildir.account)
    box.index(mail("By its folder"), folder="Drafts")
    rows = box.call("triage_emails")["emails"]
    assert sorted(row["subject"] for row in rows if row.get("draft")) == ["By its folder", "Notice"]


def test_rebuild_derives_people_again(box):
    box.index(mail())
    with box.database() as db:
        db.rows("UPDATE people SET words = ' x '")
        db.announce("mail")
    assert box.call("find_people", name="Ana")["people"] == []
    box.mailbox.admin.rebuild()
    assert box.call("find_people", name="Ana")["people"][0]["address"] == "ana@example.com"
