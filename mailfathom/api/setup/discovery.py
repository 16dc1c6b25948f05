"""Looks for mail in the usual places, and knows the large providers' settings."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mailfathom.backends.notmuch import source as notmuch
from mailfathom.backends.recognition import Found, recognise
from mailfathom.model.errors import Refused, SourceUnavailable
from mailfathom.sync import accounts
from mailfathom.workspace import Library

EXAMPLE_CONFIG = Path(__file__).with_name("example.toml")  # a link to config/config.toml
FASTMAIL_VARIABLE = "FASTMAIL_API_TOKEN"
_USUAL_PLACES = (
    "Library/Mail",
    "Library/Thunderbird",
    ".thunderbird",
    ".config/thunderbird",
    ".var/app/net.thunderbird.Thunderbird/.thunderbird",
    "snap/thunderbird/common/.thunderbird",
    ".var/app/org.mozilla.Thunderbird/.thunderbird",
    "Maildir",
)
_MBSYNC_CONFIGS = (".mbsyncrc", ".config/isyncrc")


class Provider(NamedTuple):
    name: str
    domains: str  # a pattern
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
    """`name` is for an address at a domain of one's own."""
    if not (found := re.fullmatch(r"[^@\s]+@([\w.-]+)", address.strip().lower())):
        raise Refused("That is no address. For mail on this machine use `mailfathom index PATH`.")
    for provider in PROVIDERS:
        if provider.name == name or (not name and re.fullmatch(provider.domains, found[1])):
            if provider is FASTMAIL:  # a token, without a user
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


def adopt_token(library: Library) -> None:
    """Where nothing else is set up, Fastmail's variable is enough."""
    if not library.config.accounts and (found := from_environment()):
        accounts.add(library, found)


def local_mail() -> Iterator[Found | SourceUnavailable]:
    """notmuch comes first, since it knows more about a Maildir than the Maildir does."""
    places = [
        notmuch.configured_root(),
        *_mbsync_stores(),
        *(Path.home() / place for place in _USUAL_PLACES),
        Path(xdg, "thunderbird") if (xdg := os.environ.get("XDG_CONFIG_HOME")) else None,
    ]
    taken: list[Path] = []
    for place in filter(None, places):
        if not any(place.resolve().is_relative_to(other) for other in taken):
            try:
                yield from recognise(place)
                taken.append(place.resolve())
            except SourceUnavailable as error:
                yield error
            except (Refused, OSError):
                continue  # no mail there


def _mbsync_stores() -> list[Path]:
    paths: list[str] = []
    for name in _MBSYNC_CONFIGS:
        with suppress(OSError):
            sections = re.split(r"\n\s*\n", (Path.home() / name).read_text("utf-8-sig", "replace"))
            stores = [
                section for section in sections if re.search(r"(?im)^\s*MaildirStore\b", section)
            ]
            paths += re.findall(r'(?im)^\s*(?:Path|Inbox)\s+"?([^"\n]*[^"\s])', "\n".join(stores))
    return sorted(
        (Path.home() / Path(path).expanduser() for path in paths), key=lambda path: len(path.parts)
    )
