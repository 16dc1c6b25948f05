"""The server, through the real command and a real MCP client."""

import json
import re
import subprocess

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from mailfathom.system.locks import job_lock
from tests.support.box import eventually
from tests.support.builder import mail
from tests.support.tokens import count_tokens

pytestmark = pytest.mark.anyio
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_searches_in_hybrid_mode_and_reads(sample, mode):
    async with sample.client("--no-sync", mode=mode) as client:
        found = await client.call_tool(
            "search_emails", {"queryText": "who approved the pipeline outage"}
        )
        result = found.structured_content
        assert json.loads(found.content[0].text) == result
        assert (result["retrievalMode"], result["semanticSearch"], result["semanticCoverage"]) == (
            "hybrid",
            "available",
            1,
        )
        assert result["matches"][0]["summary"]["senderDisplayName"] == "Ana Ruiz"
        (picture,) = sample.call("find_attachments", type="image")["attachments"]
        shown = await client.call_tool(
            "read_attachment",
            {"storedEmailId": picture["storedEmailId"], "position": picture["position"]},
        )
        assert shown.content[1].mime_type == "image/jpeg"
        refused = await client.call_tool("search_emails", {"queryText": "a", "folder": "INBOX"})
        assert refused.is_error and "'folders'" in refused.content[0].text


async def test_under_concise_every_read_tool_answers_in_text_from_a_short_list(sample):
    email = next(email for email in sample.emails(hasAttachments=True))
    one, thread = {"storedEmailId": email["storedEmailId"]}, {"threadId": email["threadId"]}
    needed = {"queryText": "invoice", "name": "ana", **one, **thread}
    async with sample.client("--no-sync", "--concise") as client:
        tools = (await client.list_tools()).tools
        listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
        assert count_tokens(listed) <= 3500
        for tool in tools:
            arguments = {name: needed[name] for name in tool.input_schema.get("required", ())}
            arguments |= thread if tool.name == "get_email_content" else {}
            result = await client.call_tool(tool.name, arguments)
            assert (result.is_error, result.structured_content) == (False, None), tool.name
            assert not result.content[0].text.startswith("{")
        unlisted = {"responseFormat": "detailed", "isRemotelySeen": False}
        counted = await client.call_tool("count_emails", unlisted)
        assert counted.structured_content == sample.call("count_emails", isRemotelySeen=False)
        refused = await client.call_tool("count_emails", {"responseFormat": "short"})
        assert refused.is_error and "'concise'" in refused.content[0].text


async def test_prompts_and_suggestions(box):
    async with box.client("--no-sync") as client:
        prompts = (await client.list_prompts()).prompts
        assert [prompt.name for prompt in prompts] == ["catch_up", "owed_replies", "brief_me"]
        brief = await client.get_prompt("brief_me", {"subject": "the {roof}"})
        assert "the {roof}" in brief.messages[0].content.text
        assert "list_pending" in (await client.get_prompt("owed_replies")).messages[0].content.text
        with pytest.raises(MCPError, match="subject"):
            await client.get_prompt("brief_me")
        for name, hint in {"query": "'queryText'", "colour": "known arguments are"}.items():
            refused = await client.call_tool("search_emails", {"queryText": "a", name: "b"})
            assert hint in refused.content[0].text


async def test_a_tool_is_absent_without_its_flag_and_the_list_is_cheap(box):
    async def listed(*flags):
        async with box.client("--no-sync", *flags) as client:
            tools = (await client.list_tools()).tools
            if not flags:
                with pytest.raises(MCPError, match="no tool 'tag_emails'") as refusal:
                    await client.call_tool("tag_emails", {"filter": "*", "add": ["flagged"]})
                assert refusal.value.code == -32602
            return {tool.name: tool.model_dump(by_alias=True, exclude_none=True) for tool in tools}

    reading = await listed()
    assert count_tokens(list(reading.values())) < 7000
    (changing,) = (t for t in reading.values() if not t["annotations"]["readOnlyHint"])
    hints = changing["annotations"]
    assert (changing["name"], hints["destructiveHint"], hints["idempotentHint"]) == (
        "sync_index",
        False,
        True,
    )
    for flags, names in (
        (["--allow-drafts"], {"create_mail_draft", "update_mail_draft"}),
        (["--allow-tags"], {"tag_emails"}),
        (["--allow-export", box.folder], {"save_attachment", "export_emails", "export_gource"}),
    ):
        assert (await listed(*flags)).keys() - reading.keys() == names


async def test_initialize_and_searches_are_answered_while_a_scan_blocks(box):
    box.maildir.deliver("INBOX", mail())
    box.mailbox.admin.add(box.maildir.root)
    with job_lock(box.workspace.home, "sync mail"):
        async with box.client() as client:
            result = await client.call_tool("search_emails", {"queryText": "hello"})
    assert "still building" in result.structured_content["notices"][0]


def test_nothing_heavy_is_imported_before_initialize_is_answered(hybrid):
    served = hybrid.run(
        "serve", input=json.dumps(HELLO) + "\n", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert json.loads(served.stdout)["result"]["serverInfo"]["name"] == "mailfathom"
    assert "mcp.server" in served.stderr and not re.search(
        r"\b(numpy|onnxruntime|apsw|lxml)\b", served.stderr
    )


async def test_a_draft_made_over_mcp_shows_in_the_index(box):
    box.index(mail())
    async with box.client("--no-sync", "--allow-drafts") as client:
        made = await client.call_tool(
            "create_mail_draft", {"subject": "Mine", "sender": "kim@example.org"}
        )
        assert made.structured_content["folderAlias"] == "Drafts"
        eventually(lambda: box.listed(filter="tag:draft") == ["Mine"])


async def test_http_needs_the_token_and_checks_host_and_origin(box):
    box.index(mail("Here"))
    with subprocess.Popen(
        box.command("serve", "--no-sync", "--http", "0"), stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://127.0.0.1:\d+/mcp", server.stderr.readline())[0]
            token = box.home / "http.token"
            assert token.stat().st_mode & 0o777 == 0o600
            bearer = {"Authorization": f"Bearer {token.read_text().strip()}"}
            attempts = (
                {},
                {"Authorization": "Bearer no"},
                bearer | {"Host": "other.example"},
                bearer | {"Origin": "https://other.example"},
            )
            async with httpx2.AsyncClient(trust_env=False) as http:
                assert [
                    (await http.post(url, json=HELLO, headers=headers)).status_code
                    for headers in attempts
                ] == [401, 401, 421, 403]
                http.headers.update(bearer)
                async with Client(streamable_http_client(url, http_client=http)) as client:
                    assert (await client.call_tool("count_emails", {})).structured_content[
                        "totalCount"
                    ] == 1
        finally:
            server.terminate()
    assert "--allow-host" in box.run("serve", "--http", "0.0.0.0:0").stderr
