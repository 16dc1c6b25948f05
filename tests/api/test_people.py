"""A person's card, subscriptions, bulk senders, and who and when the user is."""

from datetime import datetime, timedelta

from tests.support.box import notices, unfenced
from tests.support.builder import ANA, ME, days_ago, mail

SHOP = "Lamp Shop <hello@lamps.example>"


def test_a_card_joins_a_persons_addresses_but_not_a_service_that_uses_her_name(box):
    signed = "Fine.\n\n-- \nAna Ruiz\nHead of Pumps\n+34 555 0100"
    box.index(mail("Mine", sender=ME, to=ANA, date=days_ago(8)), folder="Sent")
    box.index(
        mail("Pumps", "Old.\n\n-- \nAna Ruiz\nIntern", date=days_ago(9)),
        mail("Valves", signed, sender='"Ruiz, Ana" <ana@home.example>', date=days_ago(5)),
        mail("Short", "Yes.\n\nSent from my iPhone", date=days_ago(2)),
        mail("Comment", sender="Ana Ruiz <notifications@forge.example>"),
        mail("Other", sender="Ana Lopez <al@example.com>"),
    )
    card = box.call("find_people", name="ana ruiz")["card"]
    assert card["addresses"] == ["ana@example.com", "ana@home.example"]
    assert (card["fromCount"], card["toCount"], card["fromMeCount"]) == (3, 1, 1)
    assert [one["subject"] for one in card["recentThreads"]] == ["Short", "Valves", "Mine", "Pumps"]
    assert card["firstContactAt"] == box.one("Pumps")["receivedAt"]
    assert card["lastContactAt"] == box.one("Short")["receivedAt"]
    assert unfenced(card["signature"]) == "Ana Ruiz\nIntern"  # It is from the matched address.
    assert box.call("find_people", name="zzyzx")["card"] is None


def test_a_signature_without_a_mark_starts_at_the_senders_name(box):
    box.index(*(mail(word, f"{word} news.\n\nAna Ruiz\nHead of Pumps") for word in ("Good", "Bad")))
    signature = box.call("find_people", name="ana")["card"]["signature"]
    assert unfenced(signature) == "Ana Ruiz\nHead of Pumps"


def test_subscriptions_are_lists_and_bulk_senders_with_their_unread_share(box):
    on_list = {
        "list_id": "Pumps <pumps.example.org>",
        "list_unsubscribe": "<mailto:bye@example.org>",
    }
    leave = "<mailto:x@lamps.example>, <https://lamps.example/leave?u=1>"
    box.index(mail("Read", **on_list), mail("Personal"))
    box.index(
        *(mail(sender=f"{n}@example.com", **on_list) for n in range(3)),
        mail("Offer", sender=SHOP, list_unsubscribe=leave),
        flags="",
    )
    groups = box.call("count_emails", groupBy="list")["groups"]
    assert groups[1].pop("lastReceivedAt") == box.one("Offer")["receivedAt"]
    assert groups[1] == {
        "key": "hello@lamps.example",
        "name": "Lamp Shop",
        "count": 1,
        "unreadShare": 1.0,
        "unsubscribe": "https://lamps.example/leave?u=1",
    }
    assert [(g["key"], g["count"], g["unreadShare"]) for g in groups[:1]] == [
        ("pumps.example.org", 4, 0.75)
    ]
    assert len(groups) == 2


def test_a_sender_who_writes_often_and_is_never_answered_is_owed_no_reply(box):
    def pending():
        result = box.call("list_pending")
        return {thread["senderAddress"] for thread in result["threads"]}, notices(result)

    box.configure('[identity]\naddresses = ["kim@example.org"]')
    box.index(
        *(mail(f"Offer {n}", sender=SHOP, date=days_ago(n + 1)) for n in range(6)),
        *(mail(f"Question {n}", date=days_ago(n + 1)) for n in range(6)),
        *(mail(f"Report {n}", sender="boss@example.org", date=days_ago(n + 1)) for n in range(6)),
        mail("Hello", sender="new@example.net", date=days_ago(1)),
    )
    assert "hello@lamps.example" in pending()[0]  # Without sent mail nothing is known.
    box.index(mail("Long ago", sender=ME, to=ANA, date=days_ago(400)), folder="Sent")
    senders, said = pending()
    assert (
        senders == {"ana@example.com", "boss@example.org", "new@example.net"}
        and "6 threads" in said
    )
    assert box.call("count_emails", groupBy="list")["groups"][0]["key"] == "hello@lamps.example"


def test_the_accounts_come_with_the_time_and_the_user(sample):
    result = sample.call("list_accounts")
    assert abs(datetime.fromisoformat(result["now"]) - days_ago(0)) < timedelta(minutes=5)
    assert result["timeZone"] and result["me"] == ["Kim Larsen <kim@example.org>"]


def test_a_list_that_once_bore_a_name_does_not_pass_for_that_person(box):
    to_list = [mail(to="users@example.org") for _ in range(5)]
    from_mark = [mail(sender="Mark Low <mark@example.net>") for _ in range(2)]
    box.index(*to_list, *from_mark, mail(to="Mark Low via Users <users@example.org>"))
    assert box.mailbox.find_people("mar").card.addresses[0] == "mark@example.net"
