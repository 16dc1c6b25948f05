"""Knows the settings of the large providers."""

import os
import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mailfathom.model.account import Found
from mailfathom.system.shipped import shipped
from mailfathom.workspace import Workspace

EXAMPLE_CONFIG = shipped("config/config.toml")
FASTMAIL_VARIABLE = "FASTMAIL_API_TOKEN"


class Provider(NamedTuple):
    name: str
    url: str
    domains: str = ""
    mx: str = ""
    advice: str = ""
    user: str = "%EMAILADDRESS%"  # This is the login, as Thunderbird's files write it.

    def serves(self, domain: str) -> bool:
        return any(fnmatchcase(domain, pattern) for pattern in self.domains.split())

    def hosts(self, exchanger: str) -> bool:
        return any(f".{exchanger}".endswith(f".{domain}") for domain in self.mx.split())

    def keys(self, address: str) -> dict[str, object]:
        """Return the account's table for the config. Fastmail takes a token alone, and no user."""
        kind = "imap" if self.url.startswith("imap") else "jmap"
        keys: dict[str, object] = {"kind": kind, "url": self.url}
        return keys if self.name == "fastmail" else keys | {"user": filled_in(self.user, address)}


_TABLE = tomllib.loads(Path(__file__).with_name("providers.toml").read_text("utf-8"))
PROVIDERS = {name: Provider(name, **fields) for name, fields in _TABLE.items()}


def filled_in(template: str, address: str) -> str:
    local_part, _, domain = address.rpartition("@")
    values = {"ADDRESS": address, "LOCALPART": local_part, "DOMAIN": domain}
    return re.sub("%EMAIL(ADDRESS|LOCALPART|DOMAIN)%", lambda found: values[found[1]], template)


def from_environment() -> Found | None:
    if not os.environ.get(FASTMAIL_VARIABLE):
        return None
    return Found("fastmail", PROVIDERS["fastmail"].keys("") | {"secret_env": FASTMAIL_VARIABLE})


def adopt_token(workspace: Workspace) -> None:
    """Add a Fastmail account if its token is in the environment and there is no other account."""
    if not workspace.config.accounts and (found := from_environment()):
        from mailfathom.sync import accounts  # A server that has accounts never needs it.

        accounts.add(workspace, found)
