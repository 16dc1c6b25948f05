"""The page in Chromium."""

from eval.bench import MAILFATHOM, Bench, percentiles, row
from tests.support.browser import chromium, served, tab

# It gives the time from the next key until the results for it have been painted.
TIME_TO_RESULTS = """() => { window.elapsed = new Promise((resolve) => {
    let pressedAt;
    addEventListener("keydown", (event) => (pressedAt = event.timeStamp), { once: true });
    const observer = new MutationObserver(() => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - pressedAt)));
    });
    observer.observe(document.body, { childList: true });
}) }"""


def typing(bench):
    """From a key to painted results, for each letter of 25 queries: keys, and p50 / p95 in ms"""
    command = [MAILFATHOM, "web", "--no-sync", "--home", bench.home("enron-inboxes")]
    with served(command) as address, chromium() as browser, tab(browser, address) as page:
        times = []
        for query in bench.queries("known-item")[::40]:
            page.goto("/")
            page.keyboard.press("/")
            for letter in query.encode("ascii", "ignore").decode().strip()[:40]:
                page.evaluate(TIME_TO_RESULTS)
                page.keyboard.type(letter)
                times.append(page.evaluate("window.elapsed"))
    row(len(times), percentiles(times))


if __name__ == "__main__":
    Bench(__doc__, [typing]).run()
