"""The extension for Claude Desktop."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.builder import mail

VALIDATOR = Path(__file__).parents[2] / ".venv/node/node_modules/.bin/mcpb"


@pytest.mark.anyio
async def test_a_bundle_is_valid_and_serves_the_chosen_folder_when_a_host_starts_it(box):
    box.maildir.deliver("INBOX", mail("Tuning", "The xylophone is tuned."))
    box.configure("[semantic]\nenabled = false")
    assert box.run("bundle", box.folder / "a.mcpb").returncode == 0
    with zipfile.ZipFile(box.folder / "a.mcpb") as bundle:
        bundle.extractall(unpacked := box.folder / "unpacked")
    subprocess.run([VALIDATOR, "validate", unpacked / "manifest.json"], check=True)

    start = json.loads((unpacked / "manifest.json").read_text())["server"]["mcp_config"]
    values = {"${__dirname}": str(unpacked), "${user_config.mail}": str(box.maildir.root)}
    environment = os.environ | {"MAILFATHOM_HOME": str(box.home), "UV_PYTHON": sys.executable}
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name(start["command"])),
        args=[values.get(word, word) for word in start["args"]],
        env={name: value for name, value in environment.items() if name != "PYTHONPATH"},
    )
    async with Client(server, mode="legacy") as client:
        await client.call_tool("sync_index", {})
        found = await client.call_tool("search_emails", {"queryText": "xylophone"})
    assert "The **xylophone** is tuned." in found.content[0].text
