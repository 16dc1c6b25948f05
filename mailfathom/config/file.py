"""Reads config.toml, and edits it without losing the user's comments."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mailfathom.config.settings import Config
from mailfathom.model.errors import Refused
from mailfathom.model.validation import explain
from mailfathom.system.files import write_privately


def load(path: Path) -> Config:
    return _parse(_read(path), path)


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8. Save it in that encoding.") from None


def _parse(text: str, path: Path) -> Config:
    try:
        return Config.model_validate(tomllib.loads(text), context={"folder": path.parent})
    except tomllib.TOMLDecodeError as error:
        raise Refused(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise Refused(f"{path}: {explain(error, Config, 'key')}") from None


def add_account(path: Path, name: str, keys: dict[str, Any]) -> None:
    with _accounts(path) as accounts:
        accounts[name] = keys


def remove_account(path: Path, name: str) -> None:
    with _accounts(path) as accounts:
        del accounts[name]


@contextmanager
def _accounts(path: Path) -> Iterator[Any]:
    """Yield the accounts table for editing, then save the file if it is still valid."""
    import tomlkit

    document = tomlkit.parse(_read(path))
    yield document.setdefault("accounts", tomlkit.table(is_super_table=True))
    text = tomlkit.dumps(document)
    _parse(text, path)
    write_privately(path, text.encode())
