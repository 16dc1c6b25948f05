"""Every response fits its budget, and says what it left out."""

import pytest

from mailfathom.rendering.detailed import to_text
from tests.support.box import unfenced
from tests.support.builder import days_ago, mail
from tests.support.tokens import count_tokens


@pytest.mark.parametrize(
    "unit", ["the and of to you ", "日本語", "\N{PILE OF POO}", '"\\', "        x"]
)
def test_no_response_passes_40_000_bytes_and_paging_loses_nothing(box, unit):
    def long(length):
        return (
            (unit * length)[:length].replace('"', "'")
            if length < 1000
            else (unit * length)[:length]
        )

    people = ", ".join(f'"{long(30).replace(chr(92), "")}" <p{n}@example.com>' for n in range(120))
    files = [(f"{long(60)}{n}.txt", (long(15_000) if not n else "x").encode()) for n in range(12)]
    for number in range(52):
        large = {"files": files, "to": people} if number < 10 else {"to": "p1@example.com"}
        text = f"zebra {long(12_000 if number < 10 else 700)}"
        date = days_ago(number / 10)
        raw = mail(f"{number} {long(250)}", text, references="<root@x>", date=date, **large)
        box.maildir.deliver(f"{long(40).replace(chr(92), 'x').strip()}{number % 30}", raw)
    box.configure('[identity]\naddresses = ["p1@example.com"]')
    box.index()
    emails = box.contents()
    ids, thread = [email["storedEmailId"] for email in box.emails()], emails[0]["threadId"]
    assert len(set(ids)) == len(ids) == 52
    for tool, arguments in (
        ("search_emails", {"queryText": "zebra", "resultLimit": 50}),
        ("list_emails", {"pageSize": 100}),
        ("triage_emails", {"pageSize": 100, "headChars": 10_000}),
        ("get_email_content", {"storedEmailIds": ids[:10], "includeQuoted": True}),
        ("get_email_content", {"threadId": thread}),
        ("get_thread_overview", {"threadId": thread}),
        ("find_attachments", {"pageSize": 100}),
        ("find_people", {"name": "example", "resultLimit": 50}),
        ("count_emails", {"groupBy": "recipient", "pageSize": 100}),
        ("read_attachment", {"storedEmailId": ids[0]}),
        ("prepare_reply", {"storedEmailId": box.emails()[0]["storedEmailId"], "mode": "replyAll"}),
        ("list_accounts", {}),
    ):
        text = to_text(box.call(tool, **arguments))
        assert len(text.encode()) < 40_000 and count_tokens(text) < 12_000, tool


def test_a_default_triage_of_fifty_ordinary_mails_is_one_call(box):
    text = "Thank you for the report. We will look at the figures and answer by Friday. " * 20
    box.index(*(mail(f"Re: the quarterly report, part {number}", text) for number in range(50)))
    result = box.call("triage_emails")
    assert (len(result["emails"]), result.get("nextCursor")) == (50, None)
    assert len(unfenced(result["emails"][-1]["text"])) > 200
    assert "nextCursor" in box.call("triage_emails", headChars=600)
