"""How each MCP client is told about the server."""

import json
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import platformdirs

from mailfathom.config.home import write_privately
from mailfathom.errors import Refused

NAME = "mailfathom"


def program() -> list[str]:
    """By its absolute path, since a desktop app has another PATH than a shell."""
    script = Path(sys.executable).with_name("mailfathom")
    return [str(script)] if script.exists() else [sys.executable, "-m", "mailfathom"]


def is_temporary() -> bool:
    """Whether this installation lives in the cache of uvx or `pipx run`."""
    return (
        any(part.startswith("archive-v") for part in Path(sys.prefix).parts)
        or "/.cache/pipx/" in sys.prefix
    )


def _entry(command: list[str]) -> dict[str, Any]:
    return {"command": command[0], "args": command[1:]}


def desktop_config() -> Path:
    return platformdirs.user_config_path("Claude") / "claude_desktop_config.json"


def instructions(client: str, command: list[str]) -> tuple[str, str]:
    """What to do, and the text to do it with."""
    snippet = json.dumps({"mcpServers": {NAME: _entry(command)}}, indent=2, ensure_ascii=False)
    return {
        "claude-code": (
            "Run:",
            shlex.join(["claude", "mcp", "add", "--scope", "user", NAME, "--", *command]),
        ),
        "codex": ("Run:", shlex.join(["codex", "mcp", "add", NAME, "--", *command])),
        "vscode": (
            "Run:",
            shlex.join(["code", "--add-mcp", json.dumps({"name": NAME, **_entry(command)})]),
        ),
        "cursor": ("Merge this into ~/.cursor/mcp.json:", snippet),
        "claude-desktop": (f"Merge this into {desktop_config()}, or add --write:", snippet),
    }[client]


def write_desktop_config(command: list[str]) -> Path | None:
    """Keeps everything else in it. Returns the backup, if there was a file."""
    path, backup = desktop_config(), None
    try:
        config = json.loads(path.read_text("utf-8-sig").strip() or "{}") if path.exists() else {}
        servers = config.setdefault("mcpServers", {})
        servers[NAME] = servers.get(NAME, {}) | _entry(command)  # its "env" stays
    except (ValueError, AttributeError, TypeError):
        raise Refused(
            f"{path} is not the JSON that Claude Desktop writes, so it was left alone. Mend it"
            " first."
        ) from None
    if path.exists():
        backup = Path(
            shutil.copy2(path, path.with_name(f"{path.name}.{time.time_ns() // 1_000_000}.bak"))
        )
    write_privately(path, json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")
    return backup
