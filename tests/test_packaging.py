"""What the package promises about its dependencies."""

import ast
import imaplib
import inspect
import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from imapclient import IMAPClient

from tests.support.box import notices
from tests.support.builder import mail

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


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-manylinux_2_28",
        "x86_64-pc-windows-msvc",
        "aarch64-apple-darwin",
        "x86_64-apple-darwin",
    ],
)
def test_every_dependency_resolves_without_a_compiler(platform, python):
    options = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    resolved = subprocess.run(
        [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", *options],
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        text=True,
    )
    assert resolved.returncode == 0, resolved.stderr
    assert not re.search(r"(?m)^torch==", resolved.stdout)


def test_without_the_packages_that_an_intel_mac_lacks_it_searches_by_words(hybrid):
    hybrid.maildir.deliver("INBOX", mail("Plan", "The Größe.", files=[("a.txt", b"x")]))
    lacking = hybrid.folder / "lacking"
    lacking.mkdir()
    hide = "import sys; sys.modules.update(onnxruntime=None, fast_mail_parser=None)"
    (lacking / "sitecustomize.py").write_text(hide)
    environment = {"PYTHONPATH": os.pathsep.join([str(lacking), str(ROOT)])}
    hybrid.run("index", hybrid.maildir.root, env=environment)
    result = json.loads(hybrid.run("search", "größe", "--json", env=environment).stdout)
    assert (result["semanticSearch"], len(result["matches"])) == ("degraded", 1)
    assert "ONNX Runtime is not installed" in notices(result)
