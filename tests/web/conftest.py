from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, served, tab

expect.set_options(timeout=30_000)  # The limit only keeps a failing test from hanging.


# Playwright runs an event loop of its own, which must be gone before other modules' async tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def sample_address(sample):
    with served(sample.command("web", "--no-sync")) as address:
        yield address


@pytest.fixture
def page(browser, sample_address):
    with tab(browser, sample_address) as page:
        yield page


@pytest.fixture
def open_box(browser, box):
    """Call it to serve the mail that the test has put into `box`."""
    with ExitStack() as stack:

        def open_it():
            address = stack.enter_context(served(box.command("web", "--no-sync")))
            return stack.enter_context(tab(browser, address))

        yield open_it
