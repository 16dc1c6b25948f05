"""Knows the settings of the large providers."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from mailfathom.model.account import Found
from mailfathom.model.errors import Refused
from mailfathom.workspace import Workspace

EXAMPLE_CONFIG = Path(__file__).with_name("example.toml")  # a link to config/config.toml
FASTMAIL_VARIABLE = "FASTMAIL_API_TOKEN"


class Provider(NamedTuple):
    name: str
    domains: str  # This regular expression matches the provider's domains.
    keys: dict[str, object]
    advice: str


FASTMAIL = Provider(
    "fastmail",
    r"fastmail\.\w+|sent\.com",
    {"kind": "jmap", "url": "https://api.fastmail.com/jmap/session"},
    "Make an API token with access to Email under Settings > Privacy & Security at https://app.fastmail.com."
    " A read-only one will do, unless you want drafts or tags.",
)
PROVIDERS = (
    Provider(
        "gmail",
        r"(gmail|googlemail)\.com",
        {"kind": "imap", "url": "imaps://imap.gmail.com"},
        "Turn on 2-Step Verification, and make an app password at https://myaccount.google.com/apppasswords.",
    ),
    FASTMAIL,
    Provider(
        "icloud",
        r"(icloud|me|mac)\.com",
        {"kind": "imap", "url": "imaps://imap.mail.me.com"},
        "Make an app-specific password under Sign-In and Security at https://account.apple.com.",
    ),
    Provider(
        "microsoft",
        r"(outlook|hotmail|live|msn)(\.\w{2,3}){1,2}|.+\.onmicrosoft\.com",
        {"kind": "imap", "url": "imaps://outlook.office365.com", "auth": "xoauth2"},
        "Microsoft takes no passwords. Register an app at https://entra.microsoft.com, and set"
        " secret_command to a program that prints an access token for the scopes"
        " https://outlook.office.com/IMAP.AccessAsUser.All and offline_access.",
    ),
)


def provider_account(address: str, name: str | None = None) -> tuple[Found, Provider]:
    """Return the account settings and the provider for an address.

    `name` chooses the provider when the address is at a custom domain.
    """
    if not (found := re.fullmatch(r"[^@\s]+@([\w.-]+)", address.strip().lower())):
        raise Refused("That is no address. For mail on this machine use `mailfathom index PATH`.")
    for provider in PROVIDERS:
        if provider.name == name or (not name and re.fullmatch(provider.domains, found[1])):
            if provider is FASTMAIL:  # Fastmail logs in with a token alone, so it needs no user.
                return from_environment() or Found(provider.name, provider.keys), provider
            return Found(provider.name, provider.keys | {"user": found[0]}), provider
    names = ", ".join(provider.name for provider in PROVIDERS)
    raise Refused(
        f"The settings for {found[1]} are not known. If it is hosted by one of {names}, say so with"
        ' --provider. Otherwise add an account with kind = "imap", url and user to the config.'
    )


def from_environment() -> Found | None:
    if not os.environ.get(FASTMAIL_VARIABLE):
        return None
    return Found(FASTMAIL.name, FASTMAIL.keys | {"secret_env": FASTMAIL_VARIABLE})


def adopt_token(workspace: Workspace) -> None:
    """Add a Fastmail account if its token is in the environment and there is no other account."""
    if not workspace.config.accounts and (found := from_environment()):
        from mailfathom.sync import accounts  # A server that has accounts never needs it.

        accounts.add(workspace, found)
