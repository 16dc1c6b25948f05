"""The command `serve`."""

from argparse import Namespace

import anyio

from mailfathom.api.setup.preflight import check_config
from mailfathom.cli.server_options import options_of
from mailfathom.mcp.app import App


def run_serve(arguments: Namespace) -> None:
    options = options_of(arguments)
    check_config(options.home)
    if arguments.http is None:
        anyio.run(App(options).run_on_stdio)
    else:
        from mailfathom.cli.serving_http import serve_http

        serve_http(options, arguments.http, arguments.allow_host)
