import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.mail.parse import parse
from mailfathom.mail.quotes import split_voices
from mailfathom.model.message import Voice
from tests.support.builder import mail
from tests.support.tokens import count_tokens

LONG_URL = "https://meet.example.com/j/" + "a1B2" * 30


def of_html(html):
    return parse(mail(text=None, html=html)).body


def of_text(text, subject="Hello"):
    return parse(mail(subject, text)).body


@pytest.mark.parametrize(
    "html",
    [
        *(
            f'<div style="{style}"><b>SECRET</b></div>'
            for style in (
                "display:none",
                "DISPLAY : None !important",
                "displ\\61 y:/**/none",
                "visibility:hidden",
                "opacity:0",
                "opacity:0.01",
                "font-size:0",
                "font-size:1px",
                "font:0/0 a",
                "color:#fff",
                "color:transparent",
                "color:rgba(0,0,0,0)",
                "color:rgb(254 254 254)",
                "color:navy;background:#000080",
                "max-height:0;overflow:hidden",
                "width:0;overflow:hidden",
                "position:absolute;left:-9999px",
                "text-indent:-999em",
                "clip:rect(0,0,0,0)",
                "transform:scale(0)",
                "opacity:calc(0)",
                "filter:opacity(0)",
                "margin:-9999px",
                "display:none;display:bogus",
                "-webkit-text-fill-color:transparent",
                "transform:translateX(-9999px)",
                "--x:none;display:var(--x)",
            )
        ),
        "<div hidden>SECRET</div>",
        "<dialog>SECRET</dialog>",
        "<style>p ~ i + b{display:none}</style><br><i></i><b>SECRET</b>",
        "<style>.a{display:none}</style><p class='b a'>SECRET</p>",
        "<style>div > #i span{font-size:0}</style><div><p id=i><span>SECRET</span></p></div>",
        "<style>@media screen{[data-x]{opacity:0}}</style><p data-x>SECRET</p>",
        "<style>p.a{display:none!important}</style><p class=a style='display:block'>SECRET</p>",
        "<table bgcolor=123456><tr><td><font color='#123456'>SECRET</font></td></tr></table>",
        "<p>a" + "".join(chr(0xE0000 + ord(letter)) for letter in "SECRET"),
    ],
)
def test_hidden_text_goes_and_is_reported(html):
    body = of_html(f"<p>Shown</p>{html}")
    assert body.text in ("Shown", "Shown\n\na")
    assert body.had_hidden_text


@pytest.mark.parametrize(
    "html",
    [
        "<div style='font-size:0'><div style='font-size:14px'>Shown</div></div>",
        "<style>.b{background:#222}</style><a class=b style='color:#fff'>Shown</a>",
        "<div style='background:url(a.png);color:white'>Shown</div>",
        "<style>@media (max-width:600px){.a{display:none}} @media"
        " print{p{display:none}}</style><p class=a>Shown",
        "<style>@media (prefers-color-scheme:dark){p{color:#fff}}"
        " a:hover{color:#fff}</style><p><a>Shown</a>",
        "<style>#i{display:block} .a{display:none}</style><p id=i class=a>Shown",
        "<div style='visibility:hidden'><i style='visibility:visible'>Shown</i></div>",
        "<title>No</title><script>no</script><!-- no --><p aria-hidden=true>Sh<b>own</b><img"
        " width=1 src='https://t.example/p.gif'>",
        "<html><body></body></html>Shown",
        "<div>" * 600 + "Shown",
        "<table><thead bgcolor=#036><tr><th style='color:#fff'>Shown",
        "<p style='color:#fff;background:oklch(0.3 0.1 250)'>Shown",
    ],
)
def test_visible_text_stays(html):
    assert (of_html(html).text, of_html(html).had_hidden_text) == ("Shown", False)


def test_html_past_a_limit_says_so_and_leaves_the_plain_part():
    text = parse(mail(text="Plain.", html="<div>" * 3000 + "text")).body.text
    assert "nested more than" in text and text.endswith("Plain.")


def test_costly_selectors_finish_and_boxes_part_words():
    assert (
        of_html("<style>p~p~p{color:red}</style>" + "<p>x</p>" * 12_000).text.count("x") == 12_000
    )
    assert (
        of_html("<b style='display:block'>9457</b><b style='display:block'>Happy</b>").text
        == "9457 Happy"
    )


def test_lists_rows_and_code_keep_their_shape():
    html = (
        "<ol><li>One<ul><li>Inner</ul><li><p>Two</p></ol><table><tr><th>Item<th>Price"
        "<tr><td><p>Tea</p><td><div>4.50</div></table><pre>if a &lt; b:\n    go()</pre>"
    )
    lines = [line for line in of_html(html).text.split("\n") if line]
    assert lines == [
        "1. One",
        "  - Inner",
        "2. Two",
        "Item | Price",
        "Tea | 4.50",
        "if a < b:",
        "    go()",
    ]


def test_links_stay_within_reach():
    body = of_html(
        f'<a href="https://x.org/a">Docs</a> <a href="{LONG_URL}">Join</a> <a'
        ' href="https://x.org/s?id=3&utm_source=m">Sale</a> <a href="https://x.org/">x.org</a>'
    )
    assert body.text == "Docs (https://x.org/a) Join [link 1] Sale [link 2] x.org"
    assert body.links == [LONG_URL, "https://x.org/s?id=3"]
    wrapped = (
        "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fx.org%2Fdoc&data="
        + "0" * 90
    )
    body = of_text(f"See https://x.org/s?utm_source=m&fbclid=1, {wrapped} or ({LONG_URL}).")
    assert body.text == "See https://x.org/s, https://x.org/doc or ([link 1: meet.example.com])."


def test_the_html_is_read_where_there_are_both():
    assert (
        parse(mail(text="View this in a browser.", html="<p>The real news")).body.text
        == "The real news"
    )
    assert parse(mail(text="All of it.", html="<img src=a.png>")).body.text == "All of it."


def test_a_statement_stuffed_into_plain_text_costs_its_two_sentences():
    spacer = (
        '<tr><td style="padding:0'
        ' 24px;font-family:Helvetica,Arial,sans-serif;line-height:1px">&nbsp;</td></tr>\n'
    )
    page = (
        f"<!DOCTYPE html><html><body><table>{spacer * 400}<tr><td>Your statement is ready. Your"
        " balance is $1,204.10.</td></tr></table></body></html>"
    )
    assert count_tokens(page) > 14_000
    assert of_text(page).text == "Your statement is ready. Your balance is $1,204.10."


def test_a_padded_promotion_shrinks():
    links = "".join(
        f"Offer {n}: https://click.example.com/{'x9Z' * 35}{n}?utm_campaign=spring\n"
        for n in range(5)
    )
    text = "Spring sale: 30% off all tents." + "\u200c\xa0\u034f " * 90 + f"\n{links}"
    assert count_tokens(text) > 1000
    assert count_tokens(of_text(text).text) < 120


def test_flowed_text_is_unwrapped():
    raw = (
        b"Content-Type: text/plain; format=flowed\n\nOne long \nline.\n> Quoted \n> too.\n From"
        b" me\n-- \nAna\n"
    )
    assert parse(raw).body.text == "One long line.\n> Quoted too.\nFrom me\n--\nAna"
    assert (
        parse(b"Content-Type: text/plain; format=flowed; DelSp=Yes\n\nun \nbroken").body.text
        == "unbroken"
    )


@pytest.mark.parametrize(
    "text",
    [
        "Crème brûlée, Łódź",
        "नमस्ते क्\u200dष",
        "สวัสดีครับ",
        "می\u200cخواهم",
        ("👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3"),
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "if a < b and c > d",
        "def f():\n    return x<y>z",
        "Wrap it in <div><p>this</p></div> and tell me.",
        "<kim@example.org> wrote in",
    ],
)
def test_prose_in_any_script_survives(text):
    assert (of_text(text).text, of_text(text).had_hidden_text) == (text, False)


def test_direction_overrides_go():
    assert of_text("pay \u202efdp.exe\u202c now").text == "pay fdp.exe now"


@pytest.mark.parametrize(
    "quotation",
    [
        "On Mon, 5 Jan 2015 at 09:00, Ana <a@x.org> wrote:\n> Old",
        "On Mon, 5 Jan 2015 at 09:00, Ana Ruiz <\na@x.org> wrote:\n\n> Old",
        "> On 5 Jan 2015, at 09:00, Ana <a@x.org> wrote:\n>\n> Old",
        "Am 05.01.15 um 09:00 schrieb Ana:\n> Old",
        "Le 5 janv. 2015 à 09:00, Ana a écrit :\n\nOld",
        "El lun, 5 ene 2015 a las 9:00, Ana (<a@x.org>) escribió:\n> Old",
        "Il giorno 5 gen 2015, alle ore 09:00, Ana ha scritto:\n> Old",
        "Op 5 jan. 2015 om 09:00 heeft Ana het volgende geschreven:\n> Old",
        "-----Original Message-----\nFrom: Ana\n\nOld",
        "________________________________\nFrom: Ana\nSent: Monday\nTo: Kim\nSubject: Plan\n\nOld",
        "*Von:* Ana\n*Gesendet:* Montag\n*An:* Kim\n*Betreff:* Plan\n\nOld",
        "De : Ana\nEnvoyé : lundi\nÀ : Kim\nObjet : Plan\n\nOld",
        "Ana Ruiz\n01/05/2015 09:00 AM\nTo: Kim\ncc:\nSubject: Plan\n\nOld",
    ],
)
def test_quotations_are_recognised(quotation):
    body = of_text(f"Fine by me.\n\n{quotation}", "Re: Plan")
    assert (body.spoken_by(Voice.OWN), body.spoken_by(Voice.QUOTED)) == ("Fine by me.", quotation)


def test_html_quotations_and_signatures_are_recognised():
    body = of_html(
        '<div>Fine.</div><div class="gmail_signature">Ana, CEO</div><div class="gmail_quote">'
        '<div>On 5 Jan 2015, Kim wrote:</div><blockquote class="gmail_quote">Old</blockquote></div>'
    )
    assert [body.spoken_by(voice) for voice in (Voice.OWN, Voice.SIGNATURE)] == [
        "Fine.",
        "--\nAna, CEO",
    ]
    assert "> Old" in body.spoken_by(Voice.QUOTED)


@pytest.mark.parametrize(
    "signature",
    [
        "-- \nAna\n+1 555 0100",
        "Sent from my iPhone",
        "Von meinem iPad gesendet",
        "Envoyé de mon iPhone",
    ],
)
def test_signatures_are_recognised(signature):
    assert of_text(f"Fine.\n\n{signature}").spoken_by(Voice.OWN) == "Fine."


def test_inline_replies_keep_their_text():
    body = of_text(
        "Ana wrote:\n> When?\nMonday.\n> Where?\nHere.\n-- \nKim\nP.S. Bring cake.", "Re: Plan"
    )
    assert body.spoken_by(Voice.OWN).split() == ["Monday.", "Here.", "P.S.", "Bring", "cake."]


@pytest.mark.parametrize(
    ("subject", "text"),
    [
        ("Fwd: Plan", "FYI\n-----Original Message-----\nFrom: Ana\n\nOld"),
        (
            "Re: Plan",
            "FYI\n---------- Forwarded message ---------\nFrom: Ana\nSubject: Plan\n\nOld",
        ),
        ("Re: Plan", "FYI\n\n> Anfang der weitergeleiteten Nachricht:\n>\n> Von: Ana\n>\n> Old"),
        ("Your trip", "From: Berlin\nTo: Paris\nDate: 5 January 2015"),
        ("Audit", "On 3 March 2025 the auditor wrote:\n\nAll fine.\n\nSo please pay."),
        ("Monday", "Agenda\n--\n1. budget\n2. hiring"),
        ("Help", "This fails:\n> x <- 1"),
        ("Re: Parcel", "Sent from my office, it should reach you on Monday."),
    ],
)
def test_forwards_and_look_alikes_are_the_senders_own(subject, text):
    assert of_text(text, subject).spoken_by(Voice.OWN) == text


LINES = st.sampled_from(
    [
        "",
        "words",
        "> q",
        ">",
        "--",
        "On 1 May 2020, A wrote:",
        "From: a",
        "Subject: b",
        "Sent: c",
        "-----Original Message-----",
        "Sent from my iPhone",
        "P.S. x",
    ]
)


@given(st.lists(LINES, max_size=14), st.booleans())
def test_voices_cover_the_text_and_lose_nothing(lines, is_reply):
    text = "\n".join(lines).strip("\n")
    ends = [end for _, end in split_voices(text, is_reply, is_forward=False)]
    assert ends == sorted(set(ends))
    assert ends[-1:] == ([len(text)] if text else [])


@given(st.text(st.sampled_from("abc éß,.!?<>&\n-"), max_size=200))
def test_plain_prose_is_unchanged_but_for_white_space(text):
    assert of_text(text).text.split() == text.split()


TAGS = st.sampled_from(
    [
        "<p>",
        "</p>",
        "<table>",
        "<tr>",
        "<td>",
        "</td>",
        "</tr>",
        "</table>",
        "<ul>",
        "<li>",
        "</ul>",
        "<br>",
        "<pre>",
        "<blockquote type=cite>",
        "</blockquote>",
        "<b>",
        "<div>",
        "</div>",
    ]
)


@given(st.lists(TAGS, max_size=25))
def test_any_tag_soup_keeps_every_word_in_order(tags):
    text = of_html("".join(f"{tag} w{n} " for n, tag in enumerate(tags))).text
    assert [word for word in text.split() if word[0] == "w"] == [f"w{n}" for n in range(len(tags))]
