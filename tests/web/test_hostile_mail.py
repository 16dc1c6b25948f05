"""Mail runs no script and causes no request, in any view."""

import socket
import threading
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from mailfathom.api.browsing.originals import OriginalBody
from mailfathom.web.sanitizing import sanitized
from tests.support.builder import mail

SCRIPT = "console.error('ran');fetch('TRAP')"
HTML = [
    f"<script>{SCRIPT}</script><script src=TRAP></script>",
    f'<img src=x onerror="{SCRIPT}"><svg onload="{SCRIPT}"><image href="TRAP"/></svg>',
    f'<a href="javascript:{SCRIPT}">click</a><details open ontoggle="{SCRIPT}">x</details>',
    '<img src="TRAP"><img srcset="TRAP 1x"><picture><source srcset="TRAP"><img></picture>',
    "<link rel=stylesheet href=TRAP><link rel=preconnect href=TRAP><link rel=prefetch href=TRAP>",
    "<style>@import 'TRAP';p{background:url(TRAP)}@font-face{font-family:a;src:url(TRAP)}</style>",
    r"""<p style="background:\75rl(TRAP)">a</p><p style="background:image-set('TRAP' 1x)">b</p>""",
    '<body background="TRAP"><table background="TRAP"><td background="TRAP">x</table>',
    '<meta http-equiv=refresh content="0;url=TRAP"><base href="TRAP"><img src="relative.png">',
    f'<iframe src="TRAP"></iframe><iframe srcdoc="<script>{SCRIPT}</script>"></iframe>',
    '<object data="TRAP"></object><embed src="TRAP"><video poster="TRAP" src="TRAP" autoplay>',
    '<form action="TRAP"><input type=image src="TRAP" autofocus></form>',
    "<math><mtext><table><mglyph><style><!--</style>"
    f'<img title="--><img src=TRAP onerror={SCRIPT}>">',
    f'<noscript><p title="</noscript><img src=TRAP onerror={SCRIPT}>">',
]
AS_TEXT = f'"><img src=TRAP onerror="{SCRIPT}">'
FILES = [
    ("page.html", f"<script>{SCRIPT}</script>", "text/html"),
    (
        "drawing.svg",
        f'<svg xmlns="http://www.w3.org/2000/svg" onload="{SCRIPT}"/>',
        "image/svg+xml",
    ),
    (
        "drawing.png",
        f'<svg xmlns="http://www.w3.org/2000/svg" onload="{SCRIPT}"/>',
        "image/svg+xml",
    ),
    ("page.pdf", f"<html><script>{SCRIPT}</script>", "application/pdf"),
]


@pytest.fixture
def trap():
    """A server that stands for the sender's. Even a connection without a request counts."""
    visits = []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def accept():
            with suppress(OSError):
                while connection := server.accept()[0]:
                    visits.append(connection)
                    connection.close()

        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/", visits


def test_hostile_mail_runs_nothing_and_loads_nothing(box, open_box, trap):
    address, visits = trap
    text = AS_TEXT.replace("TRAP", address)
    files = [(name, data.replace("TRAP", address).encode(), kind) for name, data, kind in FILES]
    name = text.replace('"', r"\"")
    box.index(
        *(
            mail(f"Case {n}", None, html=f"<p>Case</p>{html.replace('TRAP', address)}")
            for n, html in enumerate(HTML)
        ),
        mail(
            text,
            text,
            sender=f'"{name}" <a@example.com>',
            files=[(text, b"x")],
            list_id="<a.example>",
            list_unsubscribe=f"<javascript:{SCRIPT}>",
        ),
        mail("Files", files=files),
    )
    page, messages = open_box(), []
    page.on("console", lambda message: messages.append(message.text))
    for email in box.emails():
        page.goto(f"/mail/{email['storedEmailId']}")
        page.goto(f"/mail/{email['storedEmailId']}/original")
        expect(page.frame_locator("iframe").locator("body")).not_to_be_empty()
        page.goto(f"/mail/{email['storedEmailId']}/html")
    for view in ("/", "/attachments", "/people", "/people?q=a@example.com", "/subscriptions"):
        page.goto(view)
        assert page.locator("img[onerror], a[href^=javascript]").count() == 0
    page.goto("/")
    page.get_by_role("searchbox").fill(text)
    expect(page.locator(".subject").first).to_have_text(text)
    for position in range(len(FILES)):
        file = f"/mail/{box.id_of('Files')}/files/{position}"
        page.goto(f"{file}/view")
        headers = page.request.get(file).headers
        assert headers["content-disposition"].startswith("attachment")
        assert headers["content-type"] == "application/octet-stream"
    assert visits == [] and "ran" not in messages

    # The trap itself works.
    with suppress(Exception):
        page.goto(address)
    assert visits


@pytest.mark.parametrize("html", HTML)
def test_the_cleaning_would_be_enough_without_the_policy(browser, trap, html):
    address, visits = trap
    with browser.new_context() as context:
        page, messages = context.new_page(), []
        page.on("console", lambda message: messages.append(message.text))
        page.set_content(sanitized(OriginalBody(f"<p>a</p>{html}".replace("TRAP", address), {})))
        assert page.locator("script, iframe, form, [href^=javascript]").count() == 0
    assert visits == [] and "ran" not in messages
