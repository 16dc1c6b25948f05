import base64
import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfathom.index.records import record_of
from mailfathom.mail.charsets import decode
from mailfathom.mail.headers import people
from mailfathom.mail.parse import parse
from mailfathom.model.errors import UnreadableMail
from mailfathom.model.ids import key_of, thread_id
from tests.support.builder import mail

PLAIN = (
    b"Message-ID: <1@x>\nFrom: Ana <ana@x.org>\nTo: kim@x.org\nDate: Mon, 5 Jan 2015 09:00:00"
    b" +0000\nSubject: Plan\n\nFrom here on\nit is text.\n"
)
CHINESE = "我们明天上午在会议室讨论这个项目的预算问题，请大家准时参加。"


def moment(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp())


MAY = moment(2014, 5, 6)


@pytest.mark.parametrize(
    ("charset", "body", "text"),
    [
        (b'""', b"caf\xc3\xa9", "café"),
        (b"us-ascii", b"caf\xc3\xa9", "café"),
        (b"iso-8859-1", b"caf\xc3\xa9", "café"),
        (b"iso-8859-1", b"it\x92s caf\xe9", "it’s café"),
        (b"no-such-thing", b"plain", "plain"),
        (b"utf-8", b"M\xc3\xbcller \xc3\x9cber \xa9", "Müller Über \ufffd"),
        (b"rot13", b"plain", "plain"),
        (b"gb2312", "镕基".encode("gbk"), "镕基"),
        (b"us-ascii", CHINESE.encode("gb2312"), CHINESE),
        (b"iso-2022-jp", "データ".encode("iso-2022-jp"), "データ"),
        (b"ks_c_5601-1987", "회의".encode("cp949"), "회의"),
        # These are valid UTF-8 by chance, and rightly labelled.
        (b"gb2312", "谢谢".encode("gb2312"), "谢谢"),
        (b"gbk", "谢小平".encode("gbk"), "谢小平"),
        (b"euc-kr", "책".encode("euc-kr"), "책"),
        (b"shift_jis", "ﾃｽ".encode("shift_jis"), "ﾃｽ"),
        (b"windows-1252", "Viel Spaß…".encode("cp1252"), "Viel Spaß…"),
        (b"windows-1251", "Её".encode("cp1251"), "Её"),
        (b"gbk", "PDF目录".encode("gbk"), "PDF目录"),
        (b"tis-620", "รถ".encode("tis-620"), "รถ"),
        (b"windows-1252", "café…»".encode("cp1252"), "café…»"),
        (b"iso-2022-jp", "café".encode("iso2022_jp_1"), "café"),
        # These are UTF-8 under a wrong label.
        (b"gb2312", "谢谢".encode(), "谢谢"),
        (b"big5", "Grüße".encode(), "Grüße"),
        (b"shift_jis", "Привет, мир".encode(), "Привет, мир"),
        (b"iso-8859-1", "Да".encode(), "Да"),
        (b"iso-8859-2", "Łódź".encode(), "Łódź"),
        (b"iso-2022-jp", "会議".encode(), "会議"),
        # Windows adds characters to the Japanese charsets.
        (b"iso-2022-jp", b"\x1b$B-!-j|b\x1b(I6E\x1b(B ok", "①㈱髙ｶﾅ ok"),
        (b"euc-jp", b"\xad\xa1\xb2\xf1", "①会"),
        (b"us-ascii", "データ".encode("iso-2022-jp"), "データ"),
        (b"gb2312", CHINESE.encode("gb2312") + b"\xff", CHINESE + "\ufffd"),
    ],
)
def test_a_wrong_or_missing_charset_still_gives_the_text(charset, body, text):
    assert parse(b"Content-Type: text/plain; charset=%s\n\n%s" % (charset, body)).body.text == text


@given(st.text(st.sampled_from("会議は月曜日ですアイウ漢字、。ab 1"), min_size=1))
def test_any_standard_japanese_reads_as_python_reads_it(text):
    assert decode(text.encode("iso-2022-jp"), "ISO-2022-JP") == text


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"=?utf-8*fr?Q?caf=C3=A9?=", "café"),
        (b"=?UTF-8?Q?=C9lise_et_le_caf=E9?=", "Élise et le café"),
        (b"=?utf-8?B?Y2Fmww==?=\n =?utf-8?B?qQ==?=", "café"),
        (b"\xc3\x85ngstr\xc3\xb6m =?utf-8?q?caf=C3=A9?=", "Ångström café"),
        (b"=?utf-8?q?one=0D=0Atwo=1B[2J?=", "one two"),
    ],
)
def test_subjects_and_names_are_repaired(raw, text):
    assert parse(b"Subject: %s\n\n" % raw).subject == text
    assert parse(b'From: "%s" <a@x.org>\n\n' % raw).sender.name == text


@pytest.mark.parametrize(
    "parameter",
    [
        b"filename*=utf-8''T%C3%BCbingen.pdf",
        b'filename="T\xc3\xbcbingen.pdf"',
        b'filename="=?utf-8?q?T=C3=BCbingen.pdf?="',
        b'filename="../T\xc3\xbcbingen.pdf"',
    ],
)
def test_file_names_are_repaired(parameter):
    raw = b"Content-Type: application/pdf\nContent-Disposition: attachment; %s\n\nx" % parameter
    assert [file.name for file in parse(raw).attachments] == ["Tübingen.pdf"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('"Doe, Jo" <JO@x.org>, b@x.org', [("jo@x.org", "Doe, Jo"), ("b@x.org", "")]),
        ("Doe, Jo <jo@x.org>", [("jo@x.org", "Doe, Jo")]),
        ("=?utf-8?q?Doe=2C_Jo?= <jo@x.org>", [("jo@x.org", "Doe, Jo")]),
        ("team: a@x.org, b@x.org;", [("a@x.org", ""), ("b@x.org", "")]),
        ("jo at x.org (Jo Doe)", [("jo@x.org", "Jo Doe")]),
        ('"Boss <boss@x.org>" <other@y.org>', [("other@y.org", "Boss <boss@x.org>")]),
        ("undisclosed-recipients:;", []),
    ],
)
def test_address_lists(value, expected):
    assert people(value) == expected


def test_damaged_base64_and_missing_boundaries_lose_no_text():
    damaged = (
        b"Content-Transfer-Encoding: base64\nSubject: x\n\n"
        + base64.b64encode(b"the text survives.")
        + b"\n-- \nList footer!"
    )
    assert parse(damaged).body.text.startswith("the text survives.")
    assert (
        parse(b"Content-Type: multipart/mixed; boundary=b\n\nno parts at all").body.text
        == "no parts at all"
    )


def test_a_picture_in_the_text_is_inline_and_a_signature_is_no_file():
    raw = (
        b"Content-Type: multipart/signed; boundary=s\n\n--s\nContent-Type: multipart/related;"
        b" boundary=r\n\n"
        b"--r\nContent-Type: text/html\n\n<p>Hi<img src=cid:1>\n--r\nContent-Type: image/png;"
        b" name=logo.png\nContent-ID: <1>\n\nx\n--r--\n"
        b"--s\nContent-Type: application/pgp-signature; name=signature.asc\n\nx\n--s--\n"
    )
    assert parse(raw).attachments == [("logo.png", "image/png", 1, True)]
    assert parse(raw).body.text == "Hi [picture 0]"


@pytest.mark.parametrize(
    ("headers", "arrived", "expected"),
    [
        (
            b"Received: by b; 2 Jan 2007 00:00:00 +0000\nReceived: by a; 1 Jan 2007 00:00:00"
            b" +0000\nDate: 1 Jan 2006 00:00:00 +0000",
            None,
            moment(2007, 1, 2),
        ),
        (
            b"Received: by a; 1 Jan 2007 00:00:00 +0000\nDate: 1 Jan 1970 00:00:01 +0000",
            None,
            moment(2007, 1, 1),
        ),
        (b"Date: 1 Jan 2014 01:00:00 +0100", int(time.time()), moment(2014, 1, 1)),
        (b"Date: 2014-01-01T00:00:00Z", None, moment(2014, 1, 1)),
        (b"Date: 1 Jan 2099 00:00:00 +0000", moment(2015, 1, 1), moment(2015, 1, 1)),
        (b"Date: whenever", None, None),
        *(
            (b"".join(b"Received: by a; %s 00:00 +0000\n" % hop for hop in hops) + date, None, end)
            for hops, date, end in [
                # The mail was moved to other servers, with a right Date and with a wrong one.
                ([b"1 Mar 2026", b"1 Mar 2020", b"6 May 2014"], b"Date: 6 May 2014 00:00", MAY),
                ([b"1 Mar 2026", b"6 May 2014", b"5 May 2014"], b"Date: 1 Jan 2001 00:00", MAY),
                ([b"1 Mar 2026", b"6 May 2014"], b"To: a@x", MAY),
                # It was delayed for days, or passed a server whose clock was wrong.
                ([b"6 May 2014", b"1 May 2014"], b"Date: 1 May 2014 00:00", MAY),
                ([b"6 May 2014", b"1 Jan 2002"], b"Date: 6 May 2014 00:00", MAY),
                ([b"6 May 2014", b"6 May 2014", b"1 Jan 2002"], b"To: a@x", MAY),
            ]
        ),
    ],
)
def test_only_plausible_dates_are_believed(headers, arrived, expected):
    assert parse(headers + b"\n\nx", arrived).received_at == expected


def test_ids_never_change():
    """Users keep these. If this fails, mend the code, not the test."""
    assert parse(PLAIN).identity.stored_id == "yfugc343lw7flej2"
    assert (
        parse(PLAIN.replace(b"Message-ID: <1@x>\n", b"")).identity.stored_id == "hpqcbh5deq2eatce"
    )
    assert thread_id(key_of("1@x")) == "k45jyrulhi5mc"


@pytest.mark.parametrize(
    "variant",
    [
        PLAIN.replace(b"\n", b"\r\n"),
        PLAIN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + PLAIN,
        b"X-TUID: abc\n" + PLAIN + b"\n\n",
        PLAIN.replace(b"\nFrom here", b"\n>From here"),
        PLAIN.replace(b"Subject: Plan", b"SUBJECT: =?utf-8?q?Plan?="),
        PLAIN.replace(b"09:00:00 +0000", b"10:00:00 +0100"),
        PLAIN.partition(b"\n\n")[0]
        + b"\nContent-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(PLAIN.partition(b"\n\n")[2]),
    ],
)
def test_the_same_mail_saved_another_way_has_the_same_id(variant):
    assert parse(variant).identity.stored_id == parse(PLAIN).identity.stored_id


def test_a_shared_message_id_is_not_identity_and_another_one_makes_a_copy():
    assert (
        parse(PLAIN.replace(b"text", b"else")).identity.stored_id != parse(PLAIN).identity.stored_id
    )
    copy, later = parse(PLAIN.replace(b"<1@x>", b"<2@x>")), parse(PLAIN.replace(b"2015", b"2016"))
    assert copy.identity.stored_id != parse(PLAIN).identity.stored_id
    assert copy.identity.copy_key == parse(PLAIN).identity.copy_key != later.identity.copy_key


def test_nesting_past_the_limit_is_refused():
    raw = b"".join(
        b"Content-Type: multipart/mixed; boundary=b%dx\n\n--b%dx\n" % (n, n) for n in range(2000)
    )
    with pytest.raises(UnreadableMail, match="nested"):
        parse(raw)


RICH = mail(
    "Größe",
    "Text\n> quoted\n-- \nsig",
    html="<style>.a{color:red}</style><p class=a>Text",
    files=[("ü.pdf", b"%PDF-")],
)
NOISE = st.sampled_from(
    [
        b"\n",
        b"\n\n",
        b"=?",
        b"?=",
        b'"',
        b"<",
        b"\xff",
        b"\x00",
        b"--",
        b";",
        b"=\n",
        b"\xed\xa0\x80",
    ]
) | st.binary(max_size=6)


@given(st.lists(st.tuples(st.integers(0, len(RICH)), st.integers(0, 12), NOISE), max_size=8))
def test_any_damage_gives_storable_text_or_a_reason(edits):
    raw = RICH
    for position, length, noise in edits:
        raw = raw[:position] + noise + raw[position + length :]
    try:
        record = record_of(parse(raw))
    except UnreadableMail as error:
        assert "headers" in str(error)
    else:
        stored = json.dumps(
            [record.subject, record.people, record.words, record.attachments, record.internet_id],
            ensure_ascii=False,
        )
        assert b"\\u0000" not in stored.encode()  # which raises on a lone surrogate
