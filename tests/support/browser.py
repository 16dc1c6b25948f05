"""The page as its users get it: from the real command, in the system's Chromium."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "tests/servers/install installs Chromium"
    with sync_playwright() as playwright:
        # No name resolves, so even a page that failed us could reach nothing but loopback.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        yield playwright.chromium.launch(executable_path=program, args=[rules, "--no-proxy-server"])


@contextmanager
def served(command, env=None):
    """Run a command that serves the page, and yield the address that it prints."""
    words = [*map(str, command), "--no-open", "--port", "0"]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env=os.environ | (env or {})
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def origin_of(address):
    return address.partition("/?")[0]


@contextmanager
def tab(browser, address, **options):
    """Open the page. No script may fail on it."""
    with browser.new_context(base_url=origin_of(address), **options) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
        assert errors == []
