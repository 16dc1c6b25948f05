"""Footers, banners and quotations stay out of bodies and snippets. What people wrote stays in."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.mail.boilerplate import edges
from mailfathom.mail.parse import parse
from mailfathom.model.message import Voice
from mailfathom.query.read.bodies import alone
from tests.support.builder import mail

LIST = {"list_id": "Users <users.list.example.org>", "list_post": "<mailto:users@list.example.org>"}
MAILMAN = (
    "_______________________________________________\n"
    "Users mailing list -- users@list.example.org\n"
    "To unsubscribe send an email to users-leave@list.example.org"
)
BANNER = (
    "CAUTION: This email originated from outside the company. Do not click links or open\n"
    "attachments unless you know the sender."
)
NOTICE = (
    "This message is confidential and intended only for the addressee. If you have received it in"
    " error, please notify the sender and delete it."
)
FINNISH = "Tämä viesti tuli organisaation ulkopuolelta. Älä avaa liitteitä, ellet tunne lähettäjää."


def read(text, subject="Hello", **headers):
    return alone(parse(mail(subject, text, **headers)).body).text


def test_a_footer_and_a_banner_are_left_out_and_within_reach(box):
    box.index_inputs("list-footer.eml", "external-banner.eml")
    assert box.snippets("pump users") == ["The **pump** works again."]
    assert box.snippets("parcel") == ["The **parcel** has arrived."]
    assert box.text("[Users] Pump") == "The pump works again."
    assert box.body("Parcel")["signatureCharactersOmitted"] > 100
    assert "CAUTION" not in str(box.call("triage_emails"))
    assert "users-leave@" in box.text("[Users] Pump", includeQuoted=True)
    assert "CAUTION" in box.text("Parcel", includeQuoted=True)
    assert "**unsubscribe**" in box.snippets("unsubscribe")[0]


@pytest.mark.parametrize(
    "footer",
    [
        MAILMAN,
        "______\nListe de diffusion\nhttps://list.example.org/mailman/listinfo/users",
        "-- \nこのメールはグループの登録者に送られています。\nusers+unsubscribe@list.example.org\n"
        "https://list.example.org/d/1",
        "-=-=-=-=-\nView online: https://list.example.org/g/users/message/1\nMute: https://x.org/m",
    ],
)
def test_a_lists_footer_is_told_by_its_addresses(footer):
    assert read(f"It works.\n{footer}", **LIST) == "It works."
    quoted = footer.replace("\n", "\n> ")
    reply = f"Ana wrote:\n> Does it?\n> {quoted}\nhttps://example.org/yes\n\n{footer}"
    assert read(reply, "Re: It", **LIST) == "Ana wrote:\n> Does it?\nhttps://example.org/yes"


def test_a_part_of_its_own_is_a_footer_only_if_it_looks_like_the_lists():
    def with_last_part(text):
        head = b"From: a@x.org\nList-Id: <puu.x.org>\nContent-Type: multipart/mixed; boundary=b\n\n"
        return alone(parse(head + b"--b\n\nFirst.\n--b\n\n%s\n--b--\n" % text).body).text

    assert with_last_part(b"Postituslista: puu@x.org") == "First."
    assert with_last_part(b"__________\nPostituslista") == "First."
    assert with_last_part(b"The log.") == "First.\n\nThe log."


def test_of_a_newsletter_the_line_to_unsubscribe_is_left_out():
    html = '<p>News.</p><p><a href="https://x.org/u/1">Peru tilaus</a></p><p>Code 17</p>'
    text = read(None, html=html, list_unsubscribe="<https://x.org/u/1>")
    assert text.split() == ["News.", "Code", "17"]


@pytest.mark.parametrize(
    "banner",
    [
        BANNER,
        "[EXTERNAL EMAIL]",
        "WARNING:\nThis message came from an external source.",
        "This Message Is From an External Sender\nThis message came from outside the firm.",
        "Et saa usein viestejä osoitteesta a@x.org. https://aka.ms/LearnAboutSenderIdentification",
        "ACHTUNG: Diese E-Mail stammt von außerhalb. Klicken Sie nicht auf Links oder Anhänge.",
        "ATTENTION : ce courriel provient de l'extérieur. Ne cliquez pas sur les liens.",
        "注意：此邮件来自外部，请勿点击链接或打开附件。",
    ],
)
def test_banners_are_told_by_their_wording(banner):
    assert read(f"{banner}\nClick the link that I sent.") == "Click the link that I sent."


def test_what_the_sender_writes_beside_a_notice_stays():
    warning = "Kim, do not click the link in my last mail, my account was hacked."
    assert read(f"{BANNER}\n\n{warning}") == warning
    assert "old lease" in read(f"Hi.\n\n{NOTICE}\n\nPlease delete the old lease.")


def test_a_legal_notice_is_left_out_and_does_not_pass_for_an_answer():
    assert read(f"Yes.\n\nDisclaimer:\n{NOTICE}") == "Yes."
    assert read(f"Yes.\n\nAna wrote:\n> Well?\n\n{NOTICE}", "Re: It") == "Yes."


@pytest.mark.parametrize(
    "text",
    [
        "Caution: the stairs are icy.\n\nUse the lift.",
        "Warning: the external drive is full.\n\nClick the link to order one.",
        "This email is about the outside lights.\n\nThey are broken.",
        f"From Monday you will see this on some mail:\n\n{BANNER}\n\nTell me what you think.",
        f"Please add this to your signature:\n\n{NOTICE}",
        "This message is confidential, so keep it to yourself.",
        "Hi,\n\nI sent you this message in error. It had confidential salary figures that are only"
        " for the addressee in the board, please delete it.",
        "This email came from outside and looks fishy to me. Is the invoice real?\n\nAna",
        "Warning: mail to external addresses is down, and attachments will not go out.\n\nIT",
        "Achtung: Mails an externe Empfänger gehen nicht raus, Anhänge bitte teilen.\n\nIT",
        "注意：发给外部客户的邮件请务必带上附件。\n\n小王",
        "Release\n-------\nGet it at https://github.com/acme/users today.\nWe meet on Friday.",
        "To leave, write to users-leave@list.example.org.",
        "Results\n-------\nAsk users@list.example.org for the rest.",
    ],
)
def test_look_alikes_are_the_senders_own(text):
    assert read(text, **LIST) == text


def deliver(box, texts, senders=3, subject="Matter", **headers):
    box.index(
        *(
            mail(f"{subject} {n}", text, sender=f"p{n % senders}@example.com", **headers)
            for n, text in enumerate(texts)
        )
    )


def test_a_banner_and_a_footer_in_any_language_are_learnt(box):
    footer = "Ez a levél bizalmas. Ha tévedésből kapta, kérjük, törölje: {}@example.com"
    deliver(box, [f"{FINNISH}\n\nPaketti {n} tuli.\n\n{footer.format(n)}" for n in range(4)])
    assert FINNISH in box.text("Matter 0")
    more = [f"{FINNISH}\nAsia {n}.\n\n{footer.format(n)}" for n in range(4)]
    deliver(box, more, subject="More")
    assert (box.text("Matter 0"), box.text("More 1")) == ("Paketti 0 tuli.", "Asia 1.")
    assert box.snippets("paketti")[0].startswith("**Paketti**")
    assert FINNISH in box.text("Matter 0", includeQuoted=True)


def test_a_signature_without_dashes_is_learnt_from_answers(box):
    answer = "I have looked at case {}, and I think that we can go on as planned in the new year."
    signature = "Ana Ruiz\nHead of Pumps and Valves, Example Trading\n+1 555 0100"
    texts = [f"{answer.format(n)}\n\n{signature}" for n in range(3)]
    deliver(box, texts, senders=1, subject="Re: Case")
    assert box.text("Re: Case 1") == answer.format(1)


def test_what_is_repeated_for_a_reason_stays(box):
    error = "RuntimeError: the pump does not answer on any of the ports that were tried."
    deliver(box, [f"Try {n}.\n\n{error if n % 4 == 0 else 'Why?'}" for n in range(24)])
    order = "Your order has been shipped, and will be with you in about three days."
    deliver(box, [f"{order}\n\nOrder {n}\n\n{order}" for n in range(8)], 1, "Order")
    total = "Your card has been charged for the coming month. Total: $9.99"
    deliver(box, [f"Receipt {n}\n\n{total}" for n in range(8)], 4, "Receipt", **LIST)
    failed = "The deployment to production has failed, and was rolled back at once."
    deliver(box, [f"Build {n}\n\n{failed}" for n in range(8)], 1, "Build", list_id="<ci.x.org>")
    link = "Join the meeting from your computer or phone at https://x.org/j/{}"
    deliver(box, [f"Topic {n}\n\n{link.format(n)}" for n in range(8)], subject="Meet")
    refusal = "I do not approve this yet. Please do not send it to the client."
    deliver(box, [f"{'Case notes. ' * 9}{n}\n\n{refusal}\n\nBo" for n in range(4)], 1, "Re: No")
    assert failed in box.text("Build 0") and link.format(0) in box.text("Meet 0")
    assert refusal in box.text("Re: No 0")
    deliver(box, [FINNISH] * 8, subject="Same")
    assert error in box.text("Matter 0") and box.text("Order 0").count(order) == 2
    assert total in box.text("Receipt 0") and box.text("Same 0") == FINNISH


def test_a_bare_blockquote_is_quoted_mail_only_in_a_reply(box):
    box.index_inputs("blockquote-plain.eml")
    assert box.text("Re: Lunch") == "Yes, gladly."
    pull_quote = '<p>Jo writes:</p><blockquote style="border-left:2px solid">Superb.</blockquote>'
    assert read(None, html=pull_quote) == "Jo writes:\n\nSuperb."
    indented = '<p>Run:</p><blockquote style="margin:0 0 0 40px;border:none">make</blockquote>'
    assert read(None, "Re: How", html=indented) == "Run:\n\nmake"


def test_snippets_come_from_the_senders_own_words_first(box):
    text = "Ana wrote:\n> Is the red valve on the pump shut?\n\nThe valve is shut.\n-- \nPump Co"
    box.index(mail("Re: It", text))
    own, quoted = box.snippets("red valve pump")
    assert own == "The **valve** is shut."
    assert quoted.startswith("> ") and "**red** **valve**" in quoted and "Co" not in quoted


LINES = st.sampled_from(
    ["", "Words.", "> Quoted", "--", "Ana wrote:", FINNISH, "İ", MAILMAN, BANNER, NOTICE]
)


@given(st.lists(LINES, max_size=12), st.booleans())
def test_marking_boilerplate_never_changes_or_loses_text(lines, is_reply):
    text = "\n".join(lines)
    body = parse(mail("Re: It" if is_reply else "It", text, **LIST)).body
    assert body.text.split() == text.split()
    learnt = {block.key & ~1: Voice.BOILERPLATE for block in edges.edge_blocks(body)}
    for marked in (body, edges.with_learnt(body, learnt)):
        assert "".join(text for _, text in marked.stretches()) == body.text
    assert body.spoken_by(Voice.BOILERPLATE).count("Words.") == 0
