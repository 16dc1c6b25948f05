import io
import subprocess
from contextlib import closing

import pytest
from PIL import Image

from mailfathom.evaluation.sample import SAMPLE
from mailfathom.mail.documents.extract import extract
from mailfathom.mail.mime import Part
from mailfathom.model.errors import Refused, UnreadableMail
from mailfathom.sync.extraction import Extractor
from tests.support.box import notices, unfenced
from tests.support.builder import mail
from tests.support.files import picture, winmail, zipped

OFFICE = 'xmlns:w="w" xmlns:a="a" xmlns:r="r"'
INVITATION = b"""BEGIN:VCALENDAR\nMETHOD:REQUEST\nBEGIN:VEVENT\nSUMMARY:Review
DTSTART;TZID=Europe/Berlin:20260706T100000
RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO\nORGANIZER;CN=Ana:mailto:ana@example.com\nEND:VEVENT\nEND:VCALENDAR\n"""


def text_of(name, content):
    return extract(Part("application/octet-stream", name=name, content=content)).text


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """One document, as LibreOffice saves it in each format."""
    folder = tmp_path_factory.mktemp("documents")
    (folder / "a.html").write_text(
        "<meta charset=utf-8><p>Größe matters</p><table><tr><td>Tea<td>4.50</table>"
    )
    locked = (
        'locked.pdf:writer_pdf_Export:{"EncryptFile":{"type":"boolean","value":"true"},'
        '"DocumentOpenPassword":{"type":"string","value":"x"}}'
    )
    for target in ("odt", "docx:MS Word 2007 XML", "doc:MS Word 97", "rtf", "pdf", locked):
        command = [
            "soffice",
            f"-env:UserInstallation={folder.as_uri()}/profile",
            "--headless",
            "--convert-to",
            target,
        ]
        subprocess.run(
            [*command, "a.html" if target == "odt" else "a.odt"],
            cwd=folder,
            check=True,
            capture_output=True,
        )
    return folder


@pytest.mark.parametrize("ending", ["odt", "docx", "doc", "rtf", "pdf", "html"])
def test_documents(written, ending):
    text = text_of(f"A.{ending.upper()}", (written / f"a.{ending}").read_bytes())
    assert "Größe matters" in text
    assert any("Tea" in line and "4.50" in line for line in text.split("\n"))


def test_an_old_doc_names_libreoffice_when_that_is_missing(written, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UnreadableMail, match="LibreOffice"):
        text_of("a.doc", (written / "a.doc").read_bytes())


def test_other_formats():
    slides = {
        "ppt/presentation.xml": f'<p {OFFICE}><sldId id="1" r:id="b"/><sldId id="2" r:id="a"/></p>',
        "ppt/_rels/presentation.xml.rels": (
            '<r><r Id="a" Target="slides/1.xml"/><r Id="b" Target="slides/2.xml"/></r>'
        ),
        **{
            f"ppt/slides/{n}.xml": f"<s {OFFICE}><a:p><a:r><a:t>Text {n}</a:t></a:r></a:p></s>"
            for n in (1, 2)
        },
    }
    assert text_of("a.pptx", zipped(**slides)).split("\n") == [
        "[Slide 1]",
        "Text 2",
        "",
        "[Slide 2]",
        "Text 1",
    ]
    (sheet,) = SAMPLE.glob("attachments/*.xlsx")
    assert text_of("a.xlsx", sheet.read_bytes()).count(" | ") > 5
    assert text_of("a.csv", "\ufeffName;Größe\r\n".encode("utf-16-le")) == "Name;Größe"
    assert "[Attached: NOTE.TXT]\nhello" in text_of("winmail.dat", winmail(b"NOTE.TXT", b"hello"))
    inner = text_of("a.eml", mail("Inner", "Its body.", files=[("b.txt", b"deeper")]))
    assert all(part in inner for part in ("Subject: Inner", "Its body.", "deeper"))
    assert all(
        part in text_of("a.ics", INVITATION)
        for part in (
            "Mon 2026-07-06 10:00 (Europe/Berlin, UTC+02:00)",
            "every 2 weeks",
            "Organiser: Ana <ana@example.com>",
        )
    )


def test_text_that_word_hides_stays_hidden():
    hidden = "<w:r><w:rPr><w:vanish/></w:rPr><w:t>obey</w:t></w:r>"
    body = f"<d {OFFICE}><w:p><w:r><w:t>Shown</w:t></w:r>{hidden}</w:p></d>"
    document = extract(Part("", name="a.docx", content=zipped(**{"word/document.xml": body})))
    assert (document.text, document.had_hidden_text) == ("Shown", True)


def test_a_bad_file_costs_one_message(box, written):
    reasons = {
        "password": ("a.pdf", (written / "a.locked.pdf").read_bytes()),
        "damaged": ("b.docx", b"not a zip"),
        "unpacks to more": ("c.docx", zipped(**{"word/document.xml": bytes(210 << 20)})),
        "no text": ("d.bin", b"\0\1"),
    }
    box.index(mail("Files", files=[*reasons.values(), ("e.txt", b"fine")]))
    for position, reason in enumerate(reasons):
        with pytest.raises(Refused, match=reason):
            box.call("read_attachment", storedEmailId=box.id_of("Files"), position=position)
    found = box.call("find_attachments", queryText="fine")
    assert (found["totalCount"], found["unreadableCount"], found["notYetReadCount"]) == (1, 4, 0)


def test_the_worker_is_capped_in_time_and_memory_and_is_replaced():
    with (
        closing(Extractor(seconds=0.2)) as extractor,
        pytest.raises(UnreadableMail, match="seconds"),
    ):
        extractor.read(Part("", name="slow.rtf", content=b"{\\rtf1 " + b"a" * 50_000_000))
    with closing(Extractor()) as extractor:
        with pytest.raises(UnreadableMail, match=r"MB|memory|damaged"):
            extractor.read(
                Part(
                    "",
                    name="a.docx",
                    content=zipped(
                        **{"word/document.xml": b"<d>" + b"<p/>" * 40_000_000 + b"</d>"}
                    ),
                )
            )
        assert extractor.read(Part("text/plain", content=b"fine")).text == "fine"


def test_a_picture_comes_back_smaller(box):
    box.index(mail("Photo", files=[("a.png", picture((4000, 1000)), "image/png")]))
    assert Image.open(io.BytesIO(box.image("Photo", 0))).size == (1568, 392)


def test_a_long_text_comes_in_pages(box):
    text = " ".join(f"word{n}" for n in range(9000))
    box.index(mail("Log", files=[("a.txt", text.encode())]))
    pages, offset = [], 0
    while offset is not None:
        result = box.call("read_attachment", storedEmailId=box.id_of("Log"), offset=offset)
        pages, offset = [*pages, unfenced(result["text"])], result.get("nextOffset")
    assert len(pages) > 1 and "".join(pages) == text


def test_text_inside_is_found_only_by_find_attachments(box):
    box.index(
        mail("One", files=[("notes.txt", b"the quokka contract")]),
        mail("Two", files=[("Quokka.ics", INVITATION)]),
    )
    result = box.search("contract")
    assert result["matches"] == [] and "find_attachments" in notices(result)
    (found,) = box.call("find_attachments", queryText="contract")["attachments"]
    assert (found["fileName"], unfenced(found["extracts"][0])) == (
        "notes.txt",
        "the quokka **contract**",
    )

    def names(**arguments):
        return [
            file["fileName"] for file in box.call("find_attachments", **arguments)["attachments"]
        ]

    assert names(queryText="quokka") == names(sort="largest") == ["Quokka.ics", "notes.txt"]
    assert (
        names(type="calendar")
        == names(type=".ICS")
        == names(queryText="quokka -contract")
        == ["Quokka.ics"]
    )
    box.maildir.deliver("INBOX", mail(files=[("late.txt", b"contract")]))
    box.mailbox.admin.sync()
    assert box.call("find_attachments", queryText="contract")["notYetReadCount"] == 1


def test_another_location_is_tried_and_then_the_mail_is_gone(box):
    raw = mail("Twice", files=[("a.txt", b"inside")])
    first, second = (box.maildir.deliver(folder, raw) for folder in ("INBOX", "Archive"))
    box.index()
    box.maildir.delete(first)
    box.maildir.mark(second, seen=False)
    assert (
        unfenced(box.call("read_attachment", storedEmailId=box.id_of("Twice"))["text"]) == "inside"
    )
    box.maildir.delete(second)
    with pytest.raises(Refused, match="moved or deleted"):
        box.call("read_attachment", storedEmailId=box.id_of("Twice"))
