"""The command `completion`."""

from argparse import ArgumentParser, Namespace

import shtab

from mailfathom.cli.parser import build_parser

_PATHS = {
    "DIR": shtab.DIRECTORY,
    "FILE": shtab.FILE,
    "PATH": shtab.FILE,
    "QUERIES.jsonl": shtab.FILE,
}


def run_completion(arguments: Namespace) -> None:
    print(shtab.complete(_with_paths(build_parser()), arguments.shell))


def _with_paths(parser: ArgumentParser) -> ArgumentParser:
    """Mark the arguments that name a file. argparse has no public way to list a parser's."""
    for action in parser._actions:
        if action.metavar in _PATHS:
            vars(action)["complete"] = _PATHS[action.metavar]
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _with_paths(command)
    return parser
