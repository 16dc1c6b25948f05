"""What the options that every command takes stand for."""

from argparse import Namespace
from typing import TYPE_CHECKING

from mailfathom.config.home import Home

if TYPE_CHECKING:
    from mailfathom.library import Library


def home_of(arguments: Namespace) -> Home:
    return Home.locate(getattr(arguments, "home", None), getattr(arguments, "config", None))


def is_lexical(arguments: Namespace) -> bool:
    return "lexical" in arguments


def library_of(arguments: Namespace) -> "Library":
    from mailfathom.library import Library

    return Library(home_of(arguments), is_lexical(arguments))
