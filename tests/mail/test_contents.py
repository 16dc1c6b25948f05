"""Text and files that MIME alone does not show: signed, forwarded, pasted and packed ones."""

import base64
import binascii
import gzip
import io
import subprocess
import tarfile

import compressed_rtf
import pytest

from mailfathom.mail.documents import archives
from mailfathom.mail.documents.extract import extract
from mailfathom.mail.mime import Part
from mailfathom.mail.parse import parse
from mailfathom.model.errors import UnreadableMail
from tests.support.box import INPUTS, unfenced
from tests.support.builder import mail
from tests.support.files import picture, winmail, zipped

ARMOUR = (INPUTS / "pgp-inline.eml").read_text().partition("\n\n")[2]


def multipart(kind, *parts, head=b"From: a@example.org\nSubject: It\n"):
    boundary = kind.encode()
    pieces = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    return b"%sContent-Type: multipart/%s; boundary=%s\n\n%s--%s--\n" % (
        *(head, boundary, boundary, pieces, boundary),
    )


def encoded(head, content):
    return head + b"\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(content)


@pytest.fixture(scope="module")
def openssl(tmp_path_factory):
    """Sign or encrypt a MIME entity as the real `openssl smime` does."""
    folder = tmp_path_factory.mktemp("keys")
    key = "req -x509 -newkey rsa:2048 -nodes -subj /CN=Ana -keyout key -out cert"
    subprocess.run(["openssl", *key.split()], cwd=folder, check=True, capture_output=True)

    def wrap(options, entity):
        command = ["openssl", "smime", *options.split()]
        return subprocess.run(
            command, input=entity, cwd=folder, check=True, capture_output=True
        ).stdout

    return wrap


SIGN = "-sign -nodetach -signer cert -inkey key"


def test_a_signed_mail_is_read_and_has_no_attachment(box):
    box.index_inputs("signed-opaque.eml")
    assert box.found("lighthouse") == ["Lease"]
    assert box.text("Lease") == "The lighthouse lease is signed."
    assert box.body("Lease")["availability"] == "readable"
    assert (box.listed(hasAttachments=True), box.files("Lease")) == ([], [])


@pytest.mark.parametrize("options", [SIGN, f"{SIGN} -stream"], ids=["DER", "BER"])
def test_a_signed_mail_keeps_its_files_also_through_a_list(box, openssl, options):
    inner = mail(text=None, html="<p>Größe", files=[("a.txt", b"inner words")])
    footer = b"Content-Type: text/plain\n\nA footer"
    head = b"From: a@example.org\nSubject: It\nList-Id: <l.example.org>\n"
    box.index(multipart("mixed", openssl(options, inner), footer, head=head))
    assert box.text("It").startswith("Größe")
    assert [(file["position"], file["fileName"]) for file in box.files("It")] == [(1, "a.txt")]
    assert unfenced(box.attachment("It", 1)["text"]) == "inner words"


def test_what_is_encrypted_says_so(openssl):
    secret = openssl("-encrypt -aes256 cert", b"Content-Type: text/plain\n\nSecret")
    control = b"Content-Type: application/pgp-encrypted\n\nVersion: 1"
    for raw in (
        secret,
        openssl(SIGN, secret),
        multipart("encrypted", control, b"Content-Type: application/octet-stream\n\nx"),
        (INPUTS / "pgp-inline.eml").read_bytes(),
        mail(text=f"Hi Kim,\n\n{ARMOUR}\n-- \nAna"),
        mail(text=None, html=ARMOUR.replace("\n", "<br>")),
    ):
        body = parse(raw).body
        assert body.is_encrypted and "jA0E" not in body.text and "Secret" not in body.text


@pytest.mark.parametrize(
    "text",
    [
        "Mail that starts with -----BEGIN PGP MESSAGE----- is encrypted.",
        f"I cannot decrypt the mail below. It says that there is no secret key.\n\n{ARMOUR}",
        "No, thanks.\n\nOn 1 May 2020, Kim wrote:\n> " + ARMOUR.replace("\n", "\n> "),
    ],
)
def test_a_mail_about_pgp_is_readable(text):
    body = parse(mail("Re: PGP", text)).body
    assert not body.is_encrypted and body.text.startswith(text[:10])


def test_a_pgp_signature_in_the_text_is_left_out(box):
    signature = ARMOUR.replace("MESSAGE", "SIGNATURE")
    box.index(mail("It", f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nHi.\n{signature}"))
    assert box.text("It") == "Hi."


def test_an_attached_mail_is_found_and_its_files_stay_attachments(box):
    inner = mail("Keys", "Das Bootshaus ist grün.", files=[("map.txt", b"by the jetty")])
    box.index_inputs("forwarded-attached.eml")
    assert box.found("boathouse") == ["Fwd: Keys"]
    box.add_account("other", **box.maildir.account)
    box.index(mail("Look", "See this.", files=[("Keys.eml", inner), ("z.txt", b"last")]))
    assert (box.found("Bootshaus"), box.found("jetty")) == (["Look"], [])
    assert "Subject: Keys" in box.text("Look")
    assert [file["fileName"] for file in box.files("Look")] == ["Keys.eml", "z.txt", "map.txt"]
    assert box.files_found("jetty") == ["map.txt"]
    assert "jetty" in box.attachment("Look", 0)["text"]


def test_mail_in_mail_is_opened_only_so_deep():
    raw = mail("Core", "The core.")
    for _ in range(20):
        raw = b"From: a@example.org\nContent-Type: message/rfc822\n\n" + raw
    assert parse(raw).body.text.count("Forwarded message") == 5


def test_a_pasted_picture_is_listed_and_readable_but_no_attachment(box):
    box.index_inputs("pasted-screenshot.eml")
    (file,) = box.files("Error")
    assert (file["fileName"], file["position"], file["isInline"]) == ("screenshot.png", 0, True)
    assert box.image("Error", 0).startswith(b"\xff\xd8")
    assert (box.listed(hasAttachments=True), box.one("Error")["pictureCount"]) == ([], 1)
    assert (box.files_found(""), box.files_found("", type="image")) == ([], ["screenshot.png"])


def test_pictures_are_numbered_after_the_attachments(box):
    png = picture((9, 9))
    html = b'Content-Type: text/html\n\n<img src=cid:1><img src="data:image/png;base64,%s">'
    related = multipart(
        "related",
        html % base64.b64encode(png),
        encoded(b"Content-Type: image/png; name=pasted.png\nContent-ID: <1>", png),
        head=b"",
    )
    box.index(multipart("mixed", related, b"Content-Disposition: attachment; filename=a.txt\n\nx"))
    assert [file["fileName"] for file in box.files("It")] == ["a.txt", "pasted.png", "unnamed.png"]
    assert box.one("It")["attachmentNames"] == ["a.txt"]
    assert all(box.image("It", position) for position in (1, 2))


def test_a_bare_invitation_is_its_own_body(box):
    box.index_inputs("invitation-bare.eml")
    assert box.found("harbour") == ["Invitation"]
    assert all(part in box.text("Invitation") for part in ("Budget review", "03-10 14:00", "Harb"))
    calendar = (INPUTS / "invitation-bare.eml").read_bytes().partition(b"\n\n")[2]
    files = [("a.ics", calendar)]
    assert "Harbour" in parse(mail(text=None, html="<p>&nbsp;</p>", files=files)).body.text
    assert parse(mail(text="Do come.", files=files)).body.text == "Do come."
    assert parse(mail(text="", files=[("a.ics", b"damaged")])).body.text == ""


def test_uuencoded_files_are_attachments(box):
    box.index_inputs("uuencoded.eml")
    assert (box.text("Trees"), box.files_found("orchard")) == ("Here is the file.", ["trees.txt"])
    lines = binascii.b2a_uu(b"one").decode()
    text = f"A\nbegin 600 1.txt\n{lines} \nend\nB\nbegin-base64 644 2.txt\ndHdv\n====\nC"
    message = parse(mail(text=text, files=[("0.txt", b"zero")]).replace(b"\n", b"\r\n"))
    assert message.body.text == "A\nB\nC"
    assert [(file.name, file.size) for file in message.attachments] == [
        ("0.txt", 4),
        ("1.txt", 3),
        ("2.txt", 3),
    ]


@pytest.mark.parametrize(
    "text", ["begin 644 lines of code\nprint it\nend", "begin 1000 at the pier\n1030 TEA\nend"]
)
def test_text_that_only_looks_uuencoded_stays(text):
    assert (parse(mail(text=text)).body.text, parse(mail(text=text)).attachments) == (text, [])


WRAPPED_HTML = (
    rb"{\rtf1\ansi\fromhtml1 {\*\htmltag64 <p>}\htmlrtf {\htmlrtf0 Gr\'fc\'dfe\htmlrtf\par}"
    rb'\htmlrtf0 {\*\htmltag72 </p><p style="display:none">}SECRET{\*\htmltag72 </p>}}'
)


@pytest.mark.parametrize(
    "properties",
    [
        {0x1013: "<p>Grüße".encode("cp1252")},
        {0x1009: compressed_rtf.compress(rb"{\rtf1\ansi Gr\'fc\'dfe\par}")},
        {0x1009: compressed_rtf.compress(WRAPPED_HTML)},
    ],
)
def test_the_text_in_winmail_is_the_body_once(properties):
    files = [("winmail.dat", winmail(b"a.txt", b"x", properties))]
    for outer in ("", "Grüße"):
        message = parse(mail(text=outer, files=files))
        assert message.body.text == "Grüße"
        assert [file.name for file in message.attachments] == ["winmail.dat", "a.txt"]


def test_winmail_is_searched_and_a_damaged_one_loses_nothing(box):
    box.index_inputs("winmail-body.eml")
    assert (box.found("ferry"), box.text("Trip")) == (["Trip"], "The ferry leaves at noon.")
    damaged = [("winmail.dat", winmail(b"a.txt", b"x")[:6] + b"\x02" * 40)]
    assert parse(mail(text="Kept.", files=damaged)).body.text == "Kept."


def tarred(name, content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_files_in_archives_are_found(box):
    box.index_inputs("zip-attached.eml")
    box.add_account("other", **box.maildir.account)
    files = [
        ("nested.zip", zipped(**{"in.zip": zipped(**{"d/a.txt": "windmill"}), "b.exe": b"\0\1"})),
        ("logs.tar.gz", tarred("a.log", b"windmill")),
        ("a.log.gz", gzip.compress(b"windmill")),
    ]
    box.index(mail(files=files))
    assert box.files_found("windmill") == ["a.log.gz", "logs.tar.gz", "nested.zip", "papers.zip"]
    assert box.found("windmill") == []


def test_an_archive_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(UnreadableMail, match="unpacks to more than 1 MB"):
        extract(Part("", name="a.zip", content=zipped(a=bytes(600_000), b=bytes(600_000))))
    nested = b"core"
    for _ in range(9):
        nested = zipped(**{"a.zip": nested})
    assert "nested more than 5" in extract(Part("", name="a.zip", content=nested)).text
