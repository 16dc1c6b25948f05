"""serve."""

from argparse import Namespace

import anyio

from mailfathom.cli.context import home_of, is_lexical
from mailfathom.config import file as config_file
from mailfathom.server.app import App
from mailfathom.server.options import Options


def run_serve(arguments: Namespace) -> None:
    options = Options(
        home_of(arguments), is_lexical(arguments), sync=not arguments.no_sync, watch=arguments.watch
    )
    config_file.load(options.home.config_file)  # a broken config stops the server at once
    anyio.run(App(options).run_on_stdio)
