"""The config file, as people write and save it."""

import re

import pytest

from mailfathom.api.setup.discovery import EXAMPLE_CONFIG
from mailfathom.config import file as config_file
from mailfathom.model.errors import Refused


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[semantic]\nenable = false", "'enabled'"),
        ('[accounts.a]\nkind = "maildir"\npath = "x"\nexclude_folder = []', "'exclude_folders'"),
        ('[accounts.a]\nkind = "imap"\nurl = "imaps://a.example"', "needs user"),
        ('[accounts.a]\nkind = "jmap"\nurl = "http://a.example"', "https"),
        ('[accounts.a]\nkind = "jmap"\nurl = "https://kim:hunter2@a.example"', "no password"),
        ('[accounts.a]\nkind = "imap"\npassword = "hunter2"', "Unknown key"),
        ('[search]\ndefault_scope = "x"', "no scope"),
        ("[semantic", "TOML"),
    ],
)
def test_a_bad_config_names_its_fault_and_no_secret(tmp_path, text, named):
    (path := tmp_path / "config.toml").write_text(text)
    with pytest.raises(Refused, match=named) as refusal:
        config_file.load(path)
    assert "hunter2" not in str(refusal.value)


def test_the_example_config_is_valid_with_every_line_switched_on_and_as_windows_saves_it(tmp_path):
    text = re.sub(r"(?m)^# (?=\[|\w+ = )", "", EXAMPLE_CONFIG.read_text())
    (path := tmp_path / "config.toml").write_text(
        text.replace('"maildir"', '"Maildir"'), "utf-8-sig", newline="\r\n"
    )
    assert [account.kind for account in config_file.load(path).accounts.values()] == [
        "maildir",
        "imap",
    ]
