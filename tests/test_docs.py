"""The references say what the code does."""

import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from mailfathom import Mailbox
from mailfathom.cli.parser import build_parser
from mailfathom.config import file as config_file
from mailfathom.config.settings import Config
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.terms import TERMS

ROOT = Path(__file__).parent.parent


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def quoted(text):
    return set(re.findall(r"`([^`\n]+)`", text))


def test_every_tool_is_listed_with_its_arguments():
    filters = set(map(to_camel, Filters.__pydantic_fields__))
    rows = re.findall(r"(?m)^\| `(\w+)` \|([^|]*)\|", page("tools"))
    listed = {name: quoted(cell) | (filters if "FILTERS" in cell else set()) for name, cell in rows}
    assert listed == {
        name: set(tool.json_schema()["properties"]) for name, tool in Mailbox.tools().items()
    }
    assert filters | {f"{field}:" for field in TERMS if field not in ("", "date")} <= quoted(
        page("search")
    )


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        path, inner = prefix + (field.alias or name), field.annotation
        if getattr(inner, "__origin__", None) is dict:
            path, inner = f"{path}.ID", get_args(inner)[1]
        yield from (
            keys(inner, f"{path}.")
            if isinstance(inner, type) and issubclass(inner, BaseModel)
            else [path]
        )


def test_every_config_key_is_listed():
    assert set(
        re.findall(r"(?m)^\| `(\w+\.[\w.]+)` \|", page("configuration").partition("## Keys")[2])
    ) == set(keys(Config))


def test_every_command_and_option_is_listed():
    (commands,) = build_parser()._subparsers._group_actions
    text = page("configuration")
    for name, parser in commands.choices.items():
        assert re.search(rf"\| `{name}\b", text)
        assert [
            option
            for action in parser._actions[1:]
            for option in action.option_strings[:1]
            if option not in text
        ] == []


def test_the_providers_config_loads(tmp_path):
    (path := tmp_path / "config.toml").write_text(
        re.search(r"```toml\n(.*?)```", page("providers"), re.S)[1]
    )
    assert list(config_file.load(path).accounts) == ["gmail", "fastmail", "icloud", "microsoft"]


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!http)([^)#]+)", path.read_text())
    assert [target for target in targets if not (path.parent / target).exists()] == []
