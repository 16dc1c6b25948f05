"""What the package promises about its dependencies."""

import ast
import imaplib
import inspect
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from imapclient import IMAPClient

ROOT = Path(__file__).parent.parent


def normalised(name):
    return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")


def imported_packages():
    for path in (ROOT / "mailfathom").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_everything_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extra = project["optional-dependencies"]["sentence-transformers"]
    declared = set(map(normalised, project["dependencies"] + extra))
    owners = packages_distributions()
    third_party = set(imported_packages()) - sys.stdlib_module_names - {"mailfathom"}
    assert {p for p in third_party if declared.isdisjoint(map(normalised, owners[p]))} == set()


def test_the_private_names_that_the_imap_protocol_module_uses_are_still_in_force(dovecot):
    assert "_MAXLINE" in inspect.getsource(imaplib.IMAP4.readline)
    with IMAPClient("127.0.0.1", dovecot.port, ssl=False) as client:
        status, (text,) = client._imap._simple_command("CAPABILITY")
        assert (status, type(text)) == ("OK", bytes)
        assert b"IMAP4rev1" in client._imap.untagged_responses["CAPABILITY"][-1]
