"""What stands behind a server: the library, its tools, and the background work."""

import logging
import threading
from contextlib import suppress
from typing import NamedTuple

from mailfathom.api.setup import discovery
from mailfathom.index.faults import describe
from mailfathom.inference.engines import load_engines
from mailfathom.jobs.background import Mode
from mailfathom.jobs.supervisor import Supervisor
from mailfathom.mcp.options import Options
from mailfathom.mcp.tool import IMAGE
from mailfathom.mcp.toolset import tools_for
from mailfathom.model.errors import Refused
from mailfathom.rendering.budget import MAX_BYTES
from mailfathom.rendering.detailed.common import Json, shortened, to_text
from mailfathom.system.logs import log_to
from mailfathom.workspace import Library

_log = logging.getLogger(__name__)
_PATIENCE = 20  # seconds of a model's first download that searches wait for


class Answer(NamedTuple):
    text: str
    result: Json | None = None  # None for an error
    image: bytes | None = None


class Service:
    def __init__(self, options: Options) -> None:
        log_to(options.home)
        self._library = Library(options.home, options.lexical, _PATIENCE)
        self.tools = {tool.name: tool for tool in tools_for(options)}
        mode = Mode.ON_REQUEST
        if options.sync:
            with suppress(Refused):  # each call reports a broken config
                discovery.adopt_token(self._library)
            mode = Mode.WATCH if options.watch else Mode.ONCE
        self._library.supervisor = Supervisor(self._library, mode)
        threading.Thread(target=self._warm_up, daemon=True).start()

    def _warm_up(self) -> None:
        with suppress(Exception):  # the first search meets the same fault, and reports it
            load_engines(self._library)

    def call(self, name: str, arguments: Json) -> Answer:
        try:
            result = self.tools[name].call(self._library, arguments)
        except Exception as error:
            if not isinstance(error, Refused):  # a refusal is the caller's affair, and quotes it
                _log.error("%s: %s", name, describe(error))
            return Answer(shortened(describe(error), 4000))
        image = result.pop(IMAGE, None)
        text = to_text(result)
        # Each tool fits its result to the budget. Only absurd names or settings get past that.
        if len(text.encode()) > MAX_BYTES and self.tools[name].is_read_only:
            return Answer(
                f"The result would pass {MAX_BYTES:,} bytes. Ask for fewer items at once."
            )
        return Answer(text, result, image)

    def close(self) -> None:
        self._library.supervisor.close()
