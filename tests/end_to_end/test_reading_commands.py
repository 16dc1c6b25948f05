"""The commands with which a person finds, reads and saves mail."""

import json
import os
import pty
import shlex
import subprocess
import sys

import pytest

from tests.support.builder import mail


@pytest.mark.parametrize(
    ("command", "shown", "after_the_hint"),
    [
        ("search pipeline outage --limit 1", "· thread ", "Approved."),
        ("list --filter from:ana --oldest", "Ana Ruiz", "From: Ana Ruiz"),
        ("triage --filter subject:FK-55102 --around Total", "1,328.00", "hiking boots"),
        ("pending --filter date:2026-09", "days ago", "Product review"),
        ("count --by sender", "32  kim@example.org", "Kim Larsen"),
        ("count --by month", "2026-12", "2026-12-"),
        ("people ana ruiz", "ana@tidewren.example", "Ana Ruiz"),
        ("attachments invoice --type pdf", "invoice-2026-10.pdf", "INV-2026-10"),
        ("events --from 2026-12-02 --to 2026-12-02", "Check-up and cleaning", "appointment.ics"),
    ],
)
def test_a_result_names_a_command_that_works(sample, command, shown, after_the_hint):
    done = sample.run(*command.split())
    assert shown in done.stdout
    hint = next(line for line in done.stderr.splitlines() if ": mailfathom " in line)
    assert after_the_hint in sample.run(*shlex.split(hint.partition(": mailfathom ")[2])).stdout
    assert isinstance(json.loads(sample.run(*command.split(), "--json").stdout)["notices"], list)


def test_the_other_read_tools_have_a_command_too(sample):
    id_ = sample.id_of("Pipeline outage on Saturday 10 October?")
    assert sample.run("count", "--filter", "from:ana@tidewren.example").stdout == "6\n"
    assert "Receipts" in sample.run("accounts").stdout
    assert "%" in sample.run("count", "--by", "list").stdout
    assert len(sample.run("show", id_, "--tree").stdout.splitlines()) == 5
    assert "alike in" in sample.run("related", sample.id_of("Invoice INV-2026-10")).stdout
    assert "To: Tomas Berg" in sample.run("reply", id_).stdout


def test_a_limit_holds_across_pages_and_a_cursor_goes_on(sample):
    expected = [email["storedEmailId"] for email in sample.emails()]
    first = json.loads(sample.run("list", "--limit", 120, "--json").stdout)
    rest = json.loads(sample.run("list", f"--cursor={first['nextCursor']}", "--json").stdout)
    assert len(first["emails"]) == 120
    assert [email["storedEmailId"] for email in first["emails"] + rest["emails"]] == expected
    assert sample.run("list", "--limit", 120).stdout.count("· thread ") == 120
    assert "--limit" in sample.run("search", "a", "--limit", 51).stderr


def test_save_writes_the_original_or_a_file_and_never_overwrites(box):
    box.index(raw := mail("Plan", files=[("../../plan.txt", b"Step one")]))
    out, id_ = box.folder / "saved", box.id_of("Plan")
    paths = [box.run("save", id_, *more, "--to", out).stdout.strip() for more in ([], [0], [0])]
    assert sorted(paths) == sorted(map(str, out.iterdir()))
    assert [(out / path).read_bytes() for path in paths] == [raw, b"Step one", b"Step one"]
    assert "1 attachment" in box.run("save", id_, 1, "--to", out).stderr


def test_only_long_output_to_a_terminal_is_paged_and_no_color_holds(box):
    box.index(*(mail(f"Number {n}") for n in range(10)))
    copy = box.folder / "paged"
    pager = shlex.join(["dd", f"of={copy}", "status=none"])

    def paged(*arguments, **env):
        copy.write_text("")
        ours, theirs = pty.openpty()
        env = os.environ | {"PAGER": pager, "LINES": "20", "TERM": "xterm", "NO_COLOR": ""} | env
        subprocess.run(box.command(*arguments), stdout=theirs, env=env, check=True)
        os.close(ours), os.close(theirs)
        return copy.read_text()

    assert "\x1b[1mNumber 9" in paged("list")
    assert " 1. Number 9" in paged("list", NO_COLOR="1")
    assert paged("list", "--limit", 2) == ""
    assert "Number 0" in box.run("list", env={"PAGER": pager, "LINES": "20"}).stdout


COMPLETE = {
    "bash": """source "$1"; COMP_WORDS=(mailfathom count --by se); COMP_CWORD=3
        _shtab_mailfathom; echo "${COMPREPLY[@]}" """,
    "fish": "source $argv[2]; complete -C 'mailfathom count --by se'",
    "zsh": """zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell "autoload compinit; compinit -u -D; eval \\"\\$(<$1)\\""
        zpty -w -n shell $'mailfathom count --by se\\t'
        zpty -r shell line '*nder*' && print sender""",
}


@pytest.mark.parametrize("shell", COMPLETE)
def test_each_shell_completes(box, shell):
    (script := box.folder / "completion").write_text(box.run("completion", shell).stdout)
    # fish completes only for a program that it can find.
    path = {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    command = [shell, "-c", COMPLETE[shell], shell, script]
    env = os.environ | path | {"HOME": str(box.folder), "TERM": "xterm"}
    assert b"sender" in subprocess.run(command, capture_output=True, env=env, timeout=60).stdout


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "mailfathom", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "argparse" in imported
    assert [name for name in ("numpy", "pydantic", "apsw", "shtab") if name in imported] == []
