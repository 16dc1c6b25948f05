"""What the options that every command takes stand for."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.mcp.options import Options
from mailfathom.model.errors import Refused
from mailfathom.system.home import Home

if TYPE_CHECKING:
    from mailfathom.workspace import Library


def home_of(arguments: Namespace) -> Home:
    return Home.locate(getattr(arguments, "home", None), getattr(arguments, "config", None))


def is_lexical(arguments: Namespace) -> bool:
    return "lexical" in arguments


def library_of(arguments: Namespace) -> "Library":
    from mailfathom.workspace import Library

    return Library(home_of(arguments), is_lexical(arguments))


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
        allow_drafts=arguments.allow_drafts,
        allow_tags=arguments.allow_tags,
        export_folder=export,
    )
