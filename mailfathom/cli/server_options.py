"""The options of `serve`, which `connect` passes on."""

from argparse import Namespace
from pathlib import Path

from mailfathom.cli.context import home_of, is_lexical
from mailfathom.mcp.options import Options
from mailfathom.model.errors import Refused


def options_of(arguments: Namespace) -> Options:
    export = (
        Path(arguments.allow_export).expanduser().absolute() if arguments.allow_export else None
    )
    if export and export.exists() and not export.is_dir():
        raise Refused(f"--allow-export needs a folder, and {export} is a file.")
    return Options(
        home_of(arguments),
        is_lexical(arguments),
        sync=not getattr(arguments, "no_sync", False),
        watch=getattr(arguments, "watch", True),
        concise=getattr(arguments, "concise", True),  # `connect` has no such option.
        allow_drafts=arguments.allow_drafts,
        allow_tags=arguments.allow_tags,
        export_folder=export,
    )
