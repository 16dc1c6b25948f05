"""What is too large is cut or refused, and the result says so."""

import pytest

from mailfathom.mail.cleaning import MAX_TEXT_BYTES
from mailfathom.mail.documents.extract import MAX_CHARACTERS
from mailfathom.mail.parse import parse
from mailfathom.sync import extraction, parsing
from mailfathom.system.workers import Limits
from tests.support.box import notices, unfenced
from tests.support.builder import mail
from tests.support.files import zipped

HEAD = b"From: ana@example.com\nSubject: Large\nContent-Type: text/%s\n\n"


@pytest.mark.parametrize("unit", ["a line of a log\n", "日本語のテキスト"])
def test_text_past_the_limit_is_cut_and_the_body_says_so(unit):
    text = unit * (MAX_TEXT_BYTES // len(unit.encode()) + 100) + "theend"
    note, _, rest = parse(HEAD % b"plain" + text.encode()).body.text.partition("\n\n")
    assert "cut after its first 4 MB" in note
    assert text.startswith(rest) and "theend" not in rest and len(rest) > 0.99 * len(text)


def test_a_picture_inside_the_html_does_not_count_as_text():
    picture = b'<img src="data:image/png;base64,%s">' % (b"QUJD" * MAX_TEXT_BYTES)
    assert (
        parse(HEAD % b"html" + b"<p>Before</p>%s<p>After</p>" % picture).body.text
        == "Before\n\nAfter"
    )


def test_a_mail_that_takes_too_long_is_named_and_the_others_go_on(box, monkeypatch):
    monkeypatch.setattr(parsing, "_LIMITS", Limits(0.01, 2**30, is_cpu_time=True))
    endless_headers = b"From: ana@example.com\n" + b"To: kim@example.org\n" * 200_000
    report = box.index(mail("Before"), HEAD % b"html" + b"x<br>" * 800_000, mail("After"))
    assert (report.failed, box.listed()) == (1, ["After", "Before"])
    monkeypatch.undo()
    box.index(endless_headers)
    reasons = sorted(failure["reason"] for failure in box.call("index_status")["failures"])
    assert "headers are over the limit" in reasons[0] and "10 seconds" in reasons[1]


def workbook(cells):
    rows = "".join(
        f'<row r="{row}"><c r="{column}{row}" t="inlineStr"><is><t>{text}</t></is></c></row>'
        for column, row, text in cells
    )
    relation = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts = {
        "_rels/.rels": relation.format(f"{kinds}/officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}">'
        '<sheets><sheet name="S" r:id="r"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": relation.format(
            f"{kinds}/worksheet", "worksheets/sheet1.xml"
        ),
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    return zipped(**parts)


def open_document(gap):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (
        f"<table:table-row>{cell.format('alpha')}</table:table-row>"
        f'<table:table-row table:number-rows-repeated="{gap}"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-repeated="16000"/>'
        f"{cell.format('omega')}</table:table-row>"
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<d><table:table table:name="S">{rows}</table:table></d>',
    }
    return zipped(**parts)


def test_a_sheet_costs_only_its_filled_cells(box):
    files = [
        *(
            (f"{c}.xlsx", workbook([("A", 1, "alpha"), (c, 1048576, "omega")]))
            for c in ("AZ", "XFD")
        ),
        ("a.ods", open_document(1_000_000)),
    ]
    box.index(mail(files=files))
    assert box.files_found('"alpha" "omega"') == ["AZ.xlsx", "XFD.xlsx", "a.ods"]


def test_a_file_that_is_searched_in_part_is_counted_and_is_extracted_once(box, monkeypatch):
    text = b"word " * (MAX_CHARACTERS // 4) + b"xylophonist"
    box.index(mail("Long", files=[("long.txt", text, "text/plain"), ("short.txt", b"word")]))
    found = box.call("find_attachments", queryText="xylophonist")
    assert (found["totalCount"], found["partlyReadCount"]) == (0, 1)
    assert "only in part" in notices(found)
    offset = box.attachment("Long", 0)["nextOffset"]
    monkeypatch.delattr(extraction.Extractor, "read")
    page = box.call("read_attachment", storedEmailId=box.id_of("Long"), offset=offset)
    assert text[offset:].startswith(unfenced(page["text"]).encode()) and page["nextOffset"] > offset
