"""The public Python API."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest

from mailfathom import Mailbox, MailFathomError, Refused
from mailfathom.query.rank import search
from tests.support.builder import mail

MANUAL = Path(__file__).parents[2] / "docs/python.md"


def test_a_result_is_typed_and_has_highlights_as_offsets(box):
    box.index(mail("Outage", "Ana **approved** the outage"))
    with Mailbox(home=box.home, lexical=True) as mailbox:
        (match,) = mailbox.search("who approved it", filter="from:ana", limit=5).matches
    (snippet,) = match.snippets
    assert isinstance(match.summary.received_at, datetime)
    assert snippet.endswith(" the outage")
    assert [snippet[start:end] for start, end in snippet.highlights] == ["approved"]


def test_the_reported_rank_is_the_score_that_ordered(sample):
    ranks = [m.relevance_rank for m in sample.mailbox.search("flight booking", limit=50).matches]
    assert ranks == sorted(ranks, reverse=True) and 1 >= ranks[0] > ranks[-1] > 0


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({"limit": 0}, "'limit'"), ({"limt": 5}, "'limit'"), ({"folders": ["Nowhere"]}, "Nowhere")],
)
def test_a_bad_argument_is_refused_by_its_python_name(box, arguments, named):
    box.index(mail())
    with pytest.raises(Refused, match=named):
        box.mailbox.search("anything", **arguments)


def test_any_other_failure_is_one_of_our_errors(box):
    box.home.mkdir()
    (box.home / "index.db").write_bytes(b"damaged" * 1000)
    with pytest.raises(MailFathomError, match="mailfathom rebuild"):
        box.mailbox.list_emails()


def test_a_quick_call_is_answered_and_mail_is_indexed_while_a_slow_call_runs(box, monkeypatch):
    box.index(mail("First"))
    is_inside, may_go_on, fuse = threading.Event(), threading.Event(), search.fuse

    def slow_once(*arguments):
        if not is_inside.is_set():
            is_inside.set()
            assert may_go_on.wait(60)
        return fuse(*arguments)

    monkeypatch.setattr(search, "fuse", slow_once)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(box.found, "first second")
        assert is_inside.wait(60)
        box.index(mail("Second"))
        assert sorted(box.found("first second")) == box.listed() == ["First", "Second"]
        may_go_on.set()
        assert slow.result() == ["First"]


def test_importing_it_loads_neither_mcp_nor_a_model():
    program = "import sys; from mailfathom import Mailbox; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "mailfathom.api.mailbox" in loaded.split()
    assert {"mcp", "onnxruntime", "tokenizers", "torch"}.isdisjoint(loaded.split())


def test_the_manuals_examples_run_and_type_check(sample, box):
    program = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S))
    program = program.replace("~/mail-index", str(box.home))
    script = box.folder / "example.py"
    script.write_text(program.replace("~/Maildir", str(sample.maildir.root)))
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert re.search(r"```text\n(.*?)```", MANUAL.read_text(), re.S)[1] in ran.stdout
    command = [sys.executable, "-m", "mypy", "--strict", script]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=MANUAL.parents[1])
    assert checked.returncode == 0, checked.stdout
