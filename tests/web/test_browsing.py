"""The main paths through the page, with the mouse and with the keys."""

import io
import re
from email.message import EmailMessage
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import tab
from tests.support.builder import mail

AXE = Path(__file__).parents[2] / ".venv/node/node_modules/axe-core/axe.min.js"


def results(page):
    return page.locator("[data-result]")


def test_typing_searches_and_back_undoes_it_in_one_step(page):
    assert "token" not in page.url
    newest = results(page).first.inner_text()
    page.keyboard.press("/")
    page.keyboard.type("pipeline outage")
    expect(results(page).first.locator(".snippet mark")).to_have_text(["pipeline", "outage"])
    expect(page).to_have_url("/?q=pipeline+outage")
    expect(page.locator("#mode")).to_have_text("By words and by meaning.")
    page.go_back()
    expect(results(page).first).to_have_text(newest, use_inner_text=True)
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.go_forward()
    expect(page.get_by_role("searchbox")).to_have_value("pipeline outage")


def test_a_weak_match_no_match_and_a_refusal_are_said_plainly(page):
    for query, words in {
        "when does the submarine get repainted": "No mail clearly answers this.",
        '"nothing has this phrase"': "Nothing was found",
    }.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.get_by_role("main")).to_contain_text(words)
    assert page.goto("/?folder=Nowhere").status == 400
    expect(page.get_by_role("main")).to_contain_text("There is no folder 'Nowhere'")
    assert page.goto("/mail/aaaaaaaaaaaaaaaa").status == page.goto("/nowhere").status == 404


@pytest.mark.parametrize(
    ("facet", "term", "chip"),
    [
        ("Ana Ruiz", "from:ana@tidewren.example", "From ana@tidewren.example"),
        ("Receipts", "folder:Receipts", "In Receipts"),
        ("PDF", "has:pdf", "Attached: PDF"),
        ("October 2026", "date:2026-10", "October 2026"),
    ],
)
def test_a_facet_narrows_to_its_count_and_its_chip_undoes_that(page, sample, facet, term, chip):
    everything, count = page.locator("h1").inner_text(), len(sample.emails(filter=term))
    link = page.locator(".facets, .timeline").get_by_role("link", name=re.compile(f"^{facet}"))
    assert re.search(rf"\b{count}\b", link.get_attribute("aria-label") or link.inner_text())
    link.click()
    expect(page.locator("h1")).to_have_text(f"{count} mails")
    page.get_by_role("link", name=f"Remove: {chip}").click()
    expect(page.locator("h1")).to_have_text(everything)


def test_typing_keeps_the_chips(page):
    page.goto("/?from=ana@tidewren.example")
    page.get_by_role("searchbox").fill("outage")
    expect(results(page).first.locator(".snippet mark")).to_have_text("outage")
    assert all("Ana Ruiz" in text for text in results(page).all_inner_texts())


def test_an_unfinished_word_is_a_prefix_and_no_slip(page):
    page.goto("/?q=outa")
    expect(results(page).first.locator(".subject mark")).to_have_text("outage")
    expect(page.get_by_role("main")).not_to_contain_text("Spelling")


def test_escape_returns_to_the_chips_from_any_mail_of_a_thread(page):
    page.goto(start := "/?q=outage&date=2026")
    results(page).first.click()
    page.get_by_role("link", name="Original").last.click()
    page.wait_for_url("**/original?*")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "original" not in url)
    page.keyboard.press("Escape")
    page.wait_for_url(start)


def test_an_original_keeps_its_dark_background(box, open_box):
    box.index(mail("Dark", None, html='<body bgcolor="#111111"><p style="color:#fff">Hello'))
    page = open_box()
    page.goto(f"/mail/{box.id_of('Dark')}/html")
    expect(page.locator(":has(> p)")).to_have_css("background-color", "rgb(17, 17, 17)")


def test_the_pages_of_the_list_hold_every_mail_once(page, sample):
    seen = []
    while True:
        seen += [link.get_attribute("href") for link in results(page).all()]
        if not (older := page.get_by_role("link", name="Older mail")).count():
            break
        page.goto(older.get_attribute("href"))
    assert seen == [f"/mail/{email['storedEmailId']}" for email in sample.emails()]


def test_the_keys_move_open_and_return(page):
    page.goto("/?q=pipeline+outage")
    first, second = (results(page).nth(n).get_attribute("href") for n in (0, 1))
    for key in "jjjk":
        page.keyboard.press(key)
    expect(results(page).nth(1)).to_be_focused()
    page.keyboard.press("Enter")
    page.wait_for_url(second)
    expect(page.locator(".opened")).to_be_focused()
    page.keyboard.press("k")
    page.wait_for_url(first)
    page.keyboard.press("Escape")
    page.wait_for_url("/?q=pipeline+outage")
    expect(results(page).first).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("jk")
    expect(page.get_by_role("searchbox")).to_have_value("jk")
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).not_to_be_focused()


def test_a_conversation_opens_at_the_match_with_its_quotations_folded(page):
    page.goto("/?q=who+approved+the+pipeline+outage")
    results(page).first.click()
    opened = page.locator(".opened")
    expect(opened.locator("mark").first).to_be_in_viewport()
    expect(opened.locator(".own")).to_contain_text("Approved.")
    assert page.locator("article").count() == 4
    expect(opened.locator(".quoted")).to_be_hidden()
    opened.get_by_text("Quoted text").click()
    expect(opened.locator(".quoted")).to_be_visible()


def test_pictures_stand_in_place_and_files_can_be_read_and_downloaded(box, open_box):
    Image.new("RGB", (30, 20)).save(picture := io.BytesIO(), "PNG")
    message = EmailMessage()
    message["Subject"], message["From"] = "Plot", "ana@example.com"
    message.set_content('<p>Before</p><img src="cid:plot"><p><b>After</b></p>', subtype="html")
    message.add_related(picture.getvalue(), "image", "png", cid="<plot>")
    message.add_attachment(b"a,b\n1,2\n", "text", "csv", filename="levels.csv")
    box.index(message.as_bytes())
    page = open_box()
    results(page).click()
    expect(page.locator(".text img")).to_have_js_property("naturalWidth", 30)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download levels.csv").click()
    assert download.value.suggested_filename == "levels.csv"
    assert download.value.path().read_bytes() == b"a,b\n1,2\n"
    page.get_by_role("link", name="levels.csv", exact=True).click()
    expect(page.locator(".text")).to_contain_text("1,2")
    page.go_back()
    page.get_by_role("link", name="Original").click()
    original = page.frame_locator("iframe")
    expect(original.locator("b")).to_have_text("After")
    expect(original.locator("img")).to_have_js_property("naturalWidth", 30)


def test_a_long_thread_comes_in_pages_and_opens_on_the_right_one(box, open_box):
    replies = (mail("Re: Long", f"Number {n}.", in_reply_to="<0@example.com>") for n in range(59))
    box.index(mail("Long", id="0"), *replies)
    page = open_box()
    results(page).first.click()
    expect(page.locator(".opened")).to_contain_text("Number 58.")
    page.get_by_role("link", name="Earlier mails").click()
    expect(page.locator("article")).to_have_count(50)


def test_right_to_left_mail_starts_at_the_right(box, open_box):
    box.index(mail("שלום", "הפגישה נדחתה ליום שני"))
    page = open_box()
    results(page).click()
    expect(page.locator(".text")).to_have_css("direction", "rtl")


@pytest.mark.parametrize(
    ("address", "listed", "opened"),
    [
        ("/attachments?q=invoice&type=pdf", "invoice-2026-10.pdf", "Open the PDF"),
        ("/people", "Kim Larsen", "Recent conversations"),
        ("/subscriptions", "Tickstore users", "4 mails"),
        ("/pending?period=all", "Priya Nair", "Product review"),
        ("/agenda?start=2026-12-02", "Check-up and cleaning", "appointment.ics"),
    ],
)
def test_each_view_leads_to_its_mail(page, address, listed, opened):
    page.goto(address)
    expect(results(page).first).to_contain_text(listed)
    results(page).first.click()
    page.wait_for_url(lambda url: not url.endswith(address))
    expect(page.get_by_role("main")).to_contain_text(opened)


def test_without_mail_it_says_what_to_run_and_then_notices_the_mail(box, open_box):
    page = open_box()
    expect(page.get_by_role("main")).to_contain_text("mailfathom init")
    box.index(mail("First"))
    expect(results(page)).to_contain_text("First")


def test_sync_now_finds_new_mail_and_a_failure_has_its_remedy(box, open_box):
    box.index(mail())
    page = open_box()
    page.goto("/status")
    box.maildir.deliver("INBOX", mail("New"))
    page.get_by_role("button", name="Sync now").click()
    expect(page.locator("h1")).to_have_text("2 mails")
    box.add_account("gone", kind="maildir", path=str(box.folder / "missing"))
    page.get_by_role("button", name="Sync now").click()
    expect(page.get_by_role("main")).to_contain_text("The account gone is stale")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_view_passes_axe_and_fits_the_width(browser, sample_address, sample, width, scheme):
    invoice = f"/mail/{sample.id_of('Invoice INV-2026-10')}"
    thread = sample.search("pipeline outage")["matches"][0]["summary"]["threadId"]
    addresses = (
        f"/ /?q=pipeline+outage&date=2026 /?q=old+submarine /?q=%22zz+zz%22 /thread/{thread}"
        f" {invoice} {invoice}/original {invoice}/files/0/view /attachments /people"
        " /people?q=larsen /subscriptions /pending?period=all /agenda?start=2026-11-20 /status /no"
    )
    options = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
    with tab(browser, sample_address, **options) as page:
        for address in addresses.split():
            page.goto(address)
            page.evaluate(AXE.read_text())
            found = page.evaluate("axe.run({iframes: false, resultTypes: ['violations']})")
            violations = [(one["id"], one["nodes"][0]["html"]) for one in found["violations"]]
            assert violations == [], address
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
