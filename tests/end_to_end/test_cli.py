import json
import os
import pty
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from mailfathom.cli import clients
from mailfathom.cli.indexing import run_index
from mailfathom.cli.parser import build_parser
from tests.support.box import COMMAND
from tests.support.builder import mail
from tests.support.stores import AppleMailStore, MaildirStore, NotmuchStore, ThunderbirdStore

ROOT = Path(__file__).parents[2]


def test_index_search_show_status_and_remove(box):
    box.maildir.deliver(
        "INBOX", mail("Plan", "The budget is fine.\n\nOn 1 May 2020, Bo wrote:\n> Old")
    )
    assert (
        box.run("index", box.maildir.root, "--name", "work").stdout
        == "work: 1 new or changed, 0 removed\n"
    )
    assert all(path.stat().st_mode & 0o077 == 0 for path in (box.home, *box.home.rglob("*")))
    assert json.loads(
        box.run("search", "budget", "--json", "--filter", "from:ana").stdout
    ) == box.search("budget")
    assert "The **budget** is fine." in box.run("search", "the", "budget").stdout
    for id_ in (box.id_of("Plan"), box.one("Plan")["threadId"]):
        assert "From: Ana Ruiz <ana@example.com>" in box.run("show", id_).stdout
    assert "> Old" in box.run("show", box.id_of("Plan"), "--quoted").stdout
    assert json.loads(box.run("status", "--json").stdout)["messageCount"] == 1
    assert box.run("remove", "WORK").returncode == 0 and box.listed() == []


@pytest.mark.parametrize(
    ("command", "named"),
    [
        (["index"], "no mail to index"),
        (["index", "/no/such/path"], "does not exist"),
        (["index", ROOT / "docs"], "holds no mail"),
        (["index", "--name", "a"], "one PATH"),
        (["search", "a", "--limit", "0"], "greater than or equal to 1"),
        (["search", "a", "--filter", "form:x"], "'from'"),
        (["show", "nope"], "no storedEmailId"),
        (["remove", "nope"], "no account"),
        (["eval", "/no/such/file"], "No such file"),
        (["init", "kim"], "no address"),
        (["init", "kim@example.org", "--provider", "gmial"], "'gmail'"),
        (["serach"], "invalid choice"),
    ],
)
def test_a_failure_is_one_plain_message(box, command, named):
    failed = box.run(*command)
    assert (
        failed.returncode
        and failed.stdout == ""
        and named in failed.stderr
        and failed.stderr.count("\n") == 1
    )


def test_a_terminal_gets_colour_but_no_escape_from_mail(box):
    box.index(
        b"Subject: =?utf-8?q?=1B]0;x=07budget?=\nFrom: \x1b[2J <a@b.c>\n\nThe"
        b" \x1b[31mbudget\xc2\x9b2J budget\n",
        folder="\x1b[2J",
    )
    reading, writing = pty.openpty()
    subprocess.run(
        box.command("search", "budget"),
        stdout=writing,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": ""},
        check=True,
    )
    shown = os.read(reading, 65536).decode()
    assert "\x1b[1;33mbudget\x1b[0m" in shown
    assert not re.search(
        r"[\x1b\x07\x9b]",
        re.sub(r"\x1b\[(0|1|2|36|1;33)m", "", shown) + box.run("search", "budget").stdout,
    )


def test_init_finds_mail_asks_and_keeps_comments(box):
    home = box.folder / "user"
    AppleMailStore(home / "Library/Mail").deliver("INBOX", mail())
    ThunderbirdStore(home / ".thunderbird/a.default/Mail/Local Folders").deliver("Inbox", mail())
    (home / ".thunderbird/a.default/prefs.js").touch()
    for name in ("Maildir", "synced mail"):
        MaildirStore(home / name).deliver("INBOX", mail())
    (home / ".mbsyncrc").write_text(
        'MaildirStore local\nPath "~/synced mail/"\nInbox "~/synced mail/INBOX"\n'
    )
    notmuch = NotmuchStore(home / "notmuch")
    env = {"HOME": str(home), "NOTMUCH_CONFIG": str(notmuch.config)}
    assert "--yes" in box.run("init", env=env).stderr
    box.run("init", env=env, input="y\nn\nn\nn\nn\n")
    assert list(box.workspace.config.accounts) == ["notmuch"]
    box.configure("# My own note.")
    box.run("init", "--yes", env=env)
    box.run("remove", "maildir")
    assert [account.kind for account in box.workspace.config.accounts.values()] == [
        "notmuch",
        "maildir",
        "applemail",
        "thunderbird",
    ]
    assert all(
        comment in (box.home / "config.toml").read_text()
        for comment in ("# My own note.", "# [identity]")
    )


def test_init_knows_the_providers(box):
    for address, advice in (
        ("kim@gmail.com", "apppasswords"),
        ("kim@me.com", "app-specific"),
        ("kim@yahoo.com.br", "imap.mail.yahoo.com"),
    ):
        assert advice in box.run("init", address).stdout
    unanswered = box.run("init", "kim@hotmail.co.uk")
    assert "App registrations" in unanswered.stdout and "--client-id" in unanswered.stderr
    box.run("init", "kim@hotmail.co.uk", input="my-id\n")
    box.run("init", "--yes", env={"FASTMAIL_API_TOKEN": "hunter2", "HOME": str(box.folder)})
    accounts = tomllib.loads(text := (box.home / "config.toml").read_text())["accounts"]
    assert (
        list(accounts) == ["gmail", "icloud", "yahoo", "microsoft", "fastmail"]
        and "hunter2" not in text
    )
    assert (accounts["microsoft"]["oauth_client_id"], accounts["fastmail"]["secret_env"]) == (
        "my-id",
        "FASTMAIL_API_TOKEN",
    )


def test_connect_prints_or_writes_the_exact_command(box):
    expected = [
        str(Path(sys.executable).with_name("mailfathom")),
        "serve",
        "--home",
        str(box.home),
        "--lexical",
        "--concise",
        "--allow-tags",
    ]
    for client in ("claude-code", "codex"):
        assert shlex.split(box.run("connect", client, "--allow-tags").stdout)[-7:] == expected
    entry = {"command": expected[0], "args": expected[1:], "env": {"PATH": os.environ["PATH"]}}
    assert json.loads(box.run("connect", "cursor", "--allow-tags").stdout) == {
        "mcpServers": {"mailfathom": entry}
    }
    assert json.loads(shlex.split(box.run("connect", "vscode", "--allow-tags").stdout)[-1]) == {
        "name": "mailfathom",
        **entry,
    }
    (path := box.folder / "Claude" / "claude_desktop_config.json").parent.mkdir()
    path.write_text(before := '{"theme": "dark", "mcpServers": {"other": {}}}')
    box.run(
        "connect",
        "claude-desktop",
        "--allow-tags",
        "--write",
        env={"XDG_CONFIG_HOME": str(box.folder)},
    )
    assert json.loads(path.read_text()) == {
        "theme": "dark",
        "mcpServers": {"other": {}, "mailfathom": entry},
    }
    assert [backup.read_text() for backup in path.parent.glob("*.bak")] == [before]


def test_doctor_passes_and_then_names_each_fix(hybrid):
    hybrid.index(mail())
    assert hybrid.run("doctor").returncode == 0
    hybrid.maildir.root.rename(hybrid.folder / "away")
    (config := hybrid.home / "config.toml").chmod(0o644)
    good = config.read_text()
    hybrid.configure("[semantik]")
    assert hybrid.run("serve").returncode == 1
    config.write_text(good)
    report = hybrid.run("doctor")
    assert report.returncode == 1 and all(
        text in report.stdout
        for text in ("chmod go-rwx", "is that mounted", "last error", "semantik")
    )


def test_the_wheel_runs_the_demo_from_another_folder(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    # An environment of its own, so that a dependency that is missing from pyproject.toml shows.
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    subprocess.run(
        [*uv, "pip", "install", "--python", tmp_path / "env/bin/python", wheel], check=True
    )
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch"))
    shown = subprocess.check_output(
        [tmp_path / "env/bin/mailfathom", "demo", "--home", tmp_path], cwd=tmp_path, text=True
    )
    assert "retrievalMode hybrid" in shown and "Ana Ruiz" in shown


def test_connect_names_the_places_that_only_this_shell_knows(tmp_path):
    moved = {"XDG_DATA_HOME": str(tmp_path / "data"), "XDG_CONFIG_HOME": str(tmp_path / "config")}
    printed = subprocess.check_output([*COMMAND, "connect", "cursor"], env=os.environ | moved)
    assert json.loads(printed)["mcpServers"]["mailfathom"]["args"] == [
        *("serve", "--home", str(tmp_path / "data/mailfathom")),
        *("--config", str(tmp_path / "config/mailfathom/config.toml")),
        "--concise",
    ]


@pytest.mark.parametrize(
    ("platform", "folder"), [("darwin", "Library/Application Support"), ("win32", "Roaming")]
)
def test_claude_desktops_config_is_where_it_looks(tmp_path, monkeypatch, platform, folder):
    for name, place in (("HOME", ""), ("XDG_CONFIG_HOME", "xdg"), ("APPDATA", "Roaming")):
        monkeypatch.setenv(name, str(tmp_path / place))
    monkeypatch.setattr(sys, "platform", platform)
    assert clients.desktop_config().parent == tmp_path / folder / "Claude"


def test_a_client_is_given_the_way_to_the_keyring_and_a_missing_program_is_named(box):
    box.add_account("it", kind="imap", url="imap://127.0.0.1:1", user="k", secret_command=["nix"])
    bus = {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/bus"}
    assert "DBUS_SESSION_BUS_ADDRESS=unix:path=/bus" in box.run("connect", "codex", env=bus).stdout
    assert "'nix' was not found on PATH" in box.run("index").stderr


def test_past_the_measured_size_index_and_status_say_so(box, monkeypatch, capsys):
    monkeypatch.setattr("mailfathom.api.notices.MEASURED_MAILS", 2)
    for _ in range(3):
        box.maildir.deliver("INBOX", mail())
    words = ["index", str(box.maildir.root), "--lexical", "--home", str(box.home)]
    arguments = build_parser().parse_args(words)
    with ExitStack() as arguments.cleanup:
        run_index(arguments)
    assert "This is 3 mails" in capsys.readouterr().err
    assert "measured only up to 2" in " ".join(box.mailbox.index_status().notices)
