"""Answers the protocol's requests with a `Mailbox`."""

import logging
import threading
from base64 import b64encode
from typing import Any

import mcp_types as types
from mcp import MCPError

from mailfathom.api.errors import plain_errors
from mailfathom.api.mailbox import Mailbox
from mailfathom.api.tool import Tool
from mailfathom.mcp.options import Options
from mailfathom.mcp.schema import FORMAT, FORMATS, input_schema
from mailfathom.model.errors import MailFathomError, Refused, suggestion
from mailfathom.rendering.budget import MAX_BYTES
from mailfathom.rendering.concise import concise
from mailfathom.rendering.detailed import Json, detailed, to_text
from mailfathom.rendering.page_urls import PAGE
from mailfathom.system.logs import log_to

_log = logging.getLogger(__name__)
_DOWNLOAD_PATIENCE = 20  # A search waits so many seconds for a model's first download.
_LONGEST_ERROR = 4000


class Service:
    def __init__(self, options: Options) -> None:
        log_to(options.home)
        self.mailbox = Mailbox(
            options.home.data,
            config=options.home.config_file,
            lexical=options.lexical,
            export_folder=options.export_folder or ".",
            download_patience=_DOWNLOAD_PATIENCE,
        )
        self._is_concise, self._page = options.concise, options.page
        self._tools = {
            name: tool
            for name, tool in Mailbox.tools().items()
            if options.allows(tool.effects.needs)
        }
        if options.sync:
            self.mailbox.keep_fresh(options.watch)
        threading.Thread(target=self.mailbox.warm_up, daemon=True).start()

    def close(self) -> None:
        self.mailbox.close()

    def list_tools(self) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[_described(tool, self._is_concise) for tool in self._tools.values()]
        )

    def call(self, name: str, arguments: Json) -> types.CallToolResult:
        if name not in self._tools:
            hint = suggestion(name[:60], self._tools, "tool")
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {name[:60]!r}. {hint}")
        PAGE.set(self._page)
        try:
            with plain_errors():
                return self._answer(self._tools[name], arguments)
        except MailFathomError as error:
            # A refusal is not logged, because it is the caller's mistake and quotes the arguments.
            if not isinstance(error, Refused):
                _log.error("%s: %s", name, error)
            text = types.TextContent(text=str(error)[:_LONGEST_ERROR])
            return types.CallToolResult(content=[text], is_error=True)

    def _answer(self, tool: Tool[..., Any], arguments: Json) -> types.CallToolResult:
        arguments, structured = dict(arguments), None
        if self._wants_concise(tool, arguments):
            result = tool.call(self.mailbox, arguments, is_concise=True)
            text = types.TextContent(text=concise(result))
        else:
            result = tool.call(self.mailbox, arguments)
            structured = detailed(result)
            text = types.TextContent(text=to_text(structured))
        # Each result is fitted to the budget. Only absurd names or settings get past that.
        if len(text.text.encode()) > MAX_BYTES and tool.effects.is_read_only:
            raise Refused(
                f"The result would pass {MAX_BYTES:,} bytes. Ask for fewer items at once."
            )
        if image := getattr(result, "image", None):
            # Some clients show a model only the structured result, so a picture goes without one.
            picture = types.ImageContent(data=b64encode(image).decode(), mime_type="image/jpeg")
            return types.CallToolResult(content=[text, picture], is_error=False)
        return types.CallToolResult(content=[text], structured_content=structured, is_error=False)

    def _wants_concise(self, tool: Tool[..., Any], arguments: Json) -> bool:
        """Take the format out of the arguments. The tools that write answer only in JSON."""
        if tool.effects.needs:
            return False
        asked = arguments.pop(FORMAT, None)
        if asked not in (*FORMATS, None, ""):
            raise Refused(f"Invalid argument {FORMAT!r}: it should be 'concise' or 'detailed'.")
        return bool(asked == "concise") if asked else self._is_concise


def _described(tool: Tool[..., Any], is_concise: bool) -> types.Tool:
    effects = tool.effects
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=input_schema(tool, is_concise),
        annotations=types.ToolAnnotations(
            read_only_hint=effects.is_read_only,
            idempotent_hint=effects.is_idempotent,
            open_world_hint=effects.may_reach_server,
            destructive_hint=None if effects.is_read_only else effects.is_destructive,
        ),
    )
