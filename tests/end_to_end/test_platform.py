"""What must work on every system. `make test-windows` runs it under Wine too."""

import json
import sys
from pathlib import Path

import anyio
import pytest

from tests.support.builder import mail


@pytest.mark.anyio
async def test_mail_is_indexed_searched_served_and_watched(box):
    files = [("a.txt", "Größe".encode(), "text/plain")]
    box.maildir.deliver("INBOX", mail("Tuning", "The xylophone is tuned.", files=files))
    assert box.run("index", box.maildir.root).returncode == 0
    assert "Tuning" in box.run("search", "xylophone").stdout
    assert box.run("doctor").returncode == 0
    async with box.client("--concise") as client:

        async def text_of(tool, **arguments):
            return (await client.call_tool(tool, arguments)).content[0].text

        assert "Größe" in await text_of("read_attachment", storedEmailId=box.id_of("Tuning"))
        await text_of("sync_index")
        box.maildir.deliver("INBOX", mail("Later", "A marimba."))
        with anyio.fail_after(60):
            while "Later" not in await text_of("search_emails", queryText="marimba"):
                await anyio.sleep(0.1)


def test_connect_writes_a_command_that_exists_where_claude_desktop_looks(box):
    places = {name: str(box.folder) for name in ("APPDATA", "XDG_CONFIG_HOME", "HOME")}
    assert box.run("connect", "claude-desktop", "--write", env=places).returncode == 0
    (path,) = box.folder.rglob("Claude/claude_desktop_config.json")
    entry = json.loads(path.read_text("utf-8"))["mcpServers"]["mailfathom"]
    assert Path(entry["command"]).exists() and "serve" in entry["args"]
    assert sys.platform == "darwin" or path.parent.parent == box.folder
