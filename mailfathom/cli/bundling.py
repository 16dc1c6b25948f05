"""The command `bundle`, which packs this installation as an extension for Claude Desktop.

The bundle holds MailFathom's own files. The host installs Python and the dependencies, with uv.
"""

import json
import sys
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from importlib.metadata import metadata, requires
from pathlib import Path

import tomlkit

import mailfathom
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.system.shipped import shipped

_ENTRY = "start.py"
_SHIPPED = ("config/config.toml", "eval/sample", "models")
_START = """from mailfathom.cli.bundling import start

start()
"""


def run_bundle(arguments: Namespace) -> None:
    path = Path(arguments.file).expanduser()
    if path.suffix != ".mcpb":
        raise Refused("The file's name must end in .mcpb, or Claude Desktop will not open it.")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle:
        bundle.writestr("manifest.json", json.dumps(_manifest(), indent=2))
        bundle.writestr("pyproject.toml", tomlkit.dumps({"project": _project()}))
        bundle.writestr(_ENTRY, _START)
        for name, file in dict(_files()).items():
            bundle.write(file, name)
    print(f"Wrote {path}. Open it with Claude Desktop, which asks for the folder of your mail.")


def start() -> None:
    """Serve from inside a bundle. The host gives the folders that the user chose as arguments."""
    from mailfathom.api.mailbox import Mailbox
    from mailfathom.cli.main import main

    # A host leaves the placeholder as it is if the user has chosen nothing.
    folders = [word for word in sys.argv[1:] if word and not word.startswith("${")]
    with Mailbox() as mailbox:
        for folder in folders:
            try:
                mailbox.admin.add(folder)
            except MailFathomError as error:  # The other accounts are still worth serving.
                print(error, file=sys.stderr)
    sys.argv[1:] = ["serve", "--concise"]
    main()


def _manifest() -> dict[str, object]:
    command = ["run", "--directory", "${__dirname}", _ENTRY, "${user_config.mail}"]
    folder = {
        "type": "directory",
        "title": "Your mail",
        "description": "A Maildir, a profile of Thunderbird, Apple Mail's folder, or a folder with"
        " mbox, .eml or Outlook files. Accounts that `mailfathom init` has set up are served too.",
        "required": False,
    }
    return {
        "manifest_version": "0.4",
        "name": "mailfathom",
        "display_name": "MailFathom",
        "version": mailfathom.__version__,
        "description": metadata("mailfathom")["Summary"],
        "author": {"name": "MailFathom"},
        "license": "MIT",
        "server": {
            "type": "uv",
            "entry_point": _ENTRY,
            "mcp_config": {"command": "uv", "args": command},
        },
        "user_config": {"mail": folder},
    }


def _project() -> dict[str, object]:
    return {
        "name": "mailfathom-bundle",
        "version": mailfathom.__version__,
        "requires-python": metadata("mailfathom")["Requires-Python"],
        "dependencies": [one for one in requires("mailfathom") or () if "extra ==" not in one],
    }


def _files() -> Iterator[tuple[str, Path]]:
    roots = {"mailfathom": Path(mailfathom.__file__).parent}
    roots |= {f"mailfathom/shipped/{name}": shipped(name) for name in _SHIPPED}
    for name, root in roots.items():
        for file in [root] if root.is_file() else sorted(root.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                yield (Path(name) / file.relative_to(root)).as_posix(), file
