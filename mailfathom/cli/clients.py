"""How each MCP client is told about the server."""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from mailfathom.model.account import Account
from mailfathom.model.errors import Refused
from mailfathom.system import platforms
from mailfathom.system.files import write_privately

NAME = "mailfathom"


def program() -> list[str]:
    """Return the command that runs MailFathom.

    Its path is absolute, because a desktop app has a different PATH from a shell.
    """
    script = Path(sys.executable).with_name(f"mailfathom{platforms.PROGRAM_SUFFIX}")
    return [str(script)] if script.exists() else [sys.executable, "-m", "mailfathom"]


def is_temporary() -> bool:
    """Tell whether this installation lives in the cache of uvx or `pipx run`."""
    return (
        any(part.startswith("archive-v") for part in Path(sys.prefix).parts)
        or "/.cache/pipx/" in sys.prefix
    )


def environment(accounts: list[Account]) -> dict[str, str]:
    """Return the variables that the server needs, and that a client would not pass on."""
    names = ["PATH"]  # The server needs it to find secret_command, notmuch and LibreOffice.
    if any(account.is_remote and not account.secret_env for account in accounts):
        names.append("DBUS_SESSION_BUS_ADDRESS")  # Linux's keyring is reached through D-Bus.
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def _entry(command: list[str], variables: dict[str, str]) -> dict[str, Any]:
    entry = {"command": command[0], "args": command[1:]}
    return {**entry, "env": variables} if variables else entry


def desktop_config() -> Path:
    """Return the path of Claude Desktop's config."""
    return platforms.settings_of_other_programs() / "Claude" / "claude_desktop_config.json"


def instructions(client: str, command: list[str], variables: dict[str, str]) -> tuple[str, str]:
    """Return an instruction for the user, and the command or the JSON that it refers to."""
    entry = _entry(command, variables)
    snippet = json.dumps({"mcpServers": {NAME: entry}}, indent=2, ensure_ascii=False)
    options = [word for name, value in variables.items() for word in ("--env", f"{name}={value}")]
    commands = {
        "claude-code": ["claude", "mcp", "add", "--scope", "user", NAME, *options, "--", *command],
        "codex": ["codex", "mcp", "add", NAME, *options, "--", *command],
        "vscode": ["code", "--add-mcp", json.dumps({"name": NAME, **entry})],
    }
    if client in commands:
        return "Run:", platforms.command_line(commands[client])
    if client == "cursor":
        return "Merge this into ~/.cursor/mcp.json:", snippet
    return f"Merge this into {desktop_config()}, or add --write:", snippet


def write_desktop_config(command: list[str], variables: dict[str, str]) -> Path | None:
    """Add the server to Claude Desktop's config, and keep everything else in that file.

    Return the path of the backup, or None if there was no file before.
    """
    path, backup = desktop_config(), None
    try:
        config = json.loads(path.read_text("utf-8-sig").strip() or "{}") if path.exists() else {}
        servers = config.setdefault("mcpServers", {})
        old = servers.get(NAME, {})
        servers[NAME] = old | _entry(command, old.get("env", {}) | variables)
    except (ValueError, AttributeError, TypeError):
        raise Refused(
            f"{path} is not the JSON that Claude Desktop writes, so it was left alone. Mend it"
            " first."
        ) from None
    if path.exists():
        milliseconds = time.time_ns() // 1_000_000
        backup = path.with_name(f"{path.name}.{milliseconds}.bak")
        shutil.copy2(path, backup)
    write_privately(path, json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")
    return backup
