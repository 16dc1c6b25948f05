"""The commands `init`, `login`, `connect` and `doctor`."""

import getpass
import sys
from argparse import Namespace

from mailfathom.api.mailbox import Mailbox
from mailfathom.api.setup.discovery import provider_account
from mailfathom.cli import clients
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.server_options import options_of
from mailfathom.cli.terminal import GREEN, RED, styled, tell
from mailfathom.model.account import Found
from mailfathom.model.errors import Refused


def run_init(arguments: Namespace) -> None:
    mailbox = mailbox_of(arguments)
    if arguments.address:
        found, provider = provider_account(arguments.address, arguments.provider)
        name = _add(mailbox, found)
        has_secret = "secret_env" in found.keys or "auth" in found.keys
        login = "" if has_secret else f"`mailfathom login {name}` and "
        print(provider.advice)
        print(styled(f"Then run {login}`mailfathom index`."))
        return
    for candidate in mailbox.admin.discover():
        if isinstance(candidate, Exception):
            tell(str(candidate))
        elif arguments.yes or _agrees(candidate):
            _add(mailbox, candidate)
    mailbox.admin.create_config()
    if mailbox.admin.accounts:
        print(styled(f"The config is {mailbox.home.config_file}. Next: `mailfathom index`."))
    else:
        print(
            "No mail was added. Use `mailfathom index PATH` for mail elsewhere, or `mailfathom"
            " init ADDRESS` for a provider."
        )


def _add(mailbox: Mailbox, found: Found) -> str:
    name, is_new = mailbox.admin.add_found(found)
    if is_new:
        print(styled(f"Added the account {name} to {mailbox.home.config_file}."))
    return name


def _agrees(found: Found) -> bool:
    where = found.keys.get("path") or found.keys["url"]
    print(
        styled(f"Add {found.name} ({found.keys['kind']}, {where})? [Y/n] "),
        end="",
        file=sys.stderr,
        flush=True,
    )
    answer = sys.stdin.readline()
    if not answer:
        raise Refused("There is no one to ask. Add --yes to take all the mail that is found.")
    return answer.strip().lower() in ("", "y", "yes")


def run_login(arguments: Namespace) -> None:
    admin = mailbox_of(arguments).admin
    name = admin.account_id(arguments.account)
    account = admin.accounts[name]
    if account.secret_env or account.secret_command or not account.is_remote:
        admin.log_in(name, secret=None)
        print(styled(f"The secret that the config names for {name} works. Nothing was stored."))
        return
    if sys.stdin.isatty():
        admin.log_in(name, getpass.getpass("Password or token: "))
    else:
        admin.log_in(name, sys.stdin.readline().strip("\r\n"))
    print(styled(f"The secret for {name} works, and is now in the keyring."))


def run_connect(arguments: Namespace) -> None:
    options = options_of(arguments)
    command = [*clients.program(), "serve", *options.as_arguments()]
    accounts = list(mailbox_of(arguments).admin.accounts.values())
    environment = clients.environment(accounts)
    if arguments.write and arguments.client != "claude-desktop":
        raise Refused(
            "--write is only for claude-desktop. Without it the command or snippet is printed."
        )
    if arguments.write:
        backup = clients.write_desktop_config(command, environment)
        kept = f", and kept the old one as {backup.name}" if backup else ""
        print(styled(f"Wrote {clients.desktop_config()}{kept}. Restart Claude Desktop."))
    else:
        what, text = clients.instructions(arguments.client, command, environment)
        tell(what)
        print(text)
    if clients.is_temporary():
        tell(
            "This copy of MailFathom is in a cache that may be emptied. Install it with `uv tool"
            " install` or `pipx install`, and connect again."
        )
    if variables := [account.secret_env for account in accounts if account.secret_env]:
        tell(
            f"The client must pass on {', '.join(variables)}. The keyring (`mailfathom login`)"
            " needs no variable."
        )


def run_doctor(arguments: Namespace) -> int:
    has_failed = False
    for verdict, subject, text in mailbox_of(arguments).admin.examine():
        colour = {"ok": GREEN, "FAIL": RED}.get(verdict, "")
        print(styled(f"{verdict:4}", colour), styled(f"{subject}: {text}"), flush=True)
        has_failed |= verdict == "FAIL"
    return int(has_failed)
