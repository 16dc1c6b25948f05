"""The commands `init`, `login`, `connect` and `doctor`."""

import getpass
import sys
import threading
import webbrowser
from argparse import Namespace

from mailfathom.api.mailbox import Mailbox
from mailfathom.api.setup.autoconfig import Lookup, Proposal, propose
from mailfathom.api.setup.discovery import from_environment
from mailfathom.cli import clients
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.server_options import options_of
from mailfathom.cli.terminal import GREEN, RED, styled, tell
from mailfathom.model.account import Found
from mailfathom.model.errors import Refused


def run_init(arguments: Namespace) -> None:
    mailbox = mailbox_of(arguments)
    if arguments.address:
        _set_up_address(mailbox, arguments)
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


def _set_up_address(mailbox: Mailbox, arguments: Namespace) -> None:
    proposal = propose(arguments.address, arguments.provider, Lookup(tell))
    found = proposal.account
    if found.name == "fastmail":
        found = from_environment() or found
    if proposal.was_looked_up and not (arguments.yes or _agrees(found)):
        return
    if proposal.needs_oauth or arguments.oauth or arguments.client_id:
        found = found._replace(keys=found.keys | _oauth_keys(proposal, arguments))
    name = _add(mailbox, found)
    print(styled(f"Its server is {found.keys['url']}."))
    if proposal.advice and "auth" not in found.keys:
        print(proposal.advice)
    login = "" if "secret_env" in found.keys else f"`mailfathom login {name}` and "
    print(styled(f"Then run {login}`mailfathom index`."))


def _oauth_keys(proposal: Proposal, arguments: Namespace) -> dict[str, str]:
    if not proposal.issuer:
        raise Refused(
            "Only Google and Microsoft are known for OAuth. For another, set oauth_issuer."
        )
    client_id, secret = arguments.client_id, arguments.client_secret
    if not client_id:
        print(proposal.issuer.steps, flush=True)
        client_id = _ask("Client id: ")
        if client_id and not proposal.needs_oauth:
            secret = _ask("Client secret: ")
    if not client_id:
        raise Refused("No account was added. Run this again with --client-id when you have one.")
    keys = {"auth": "oauth", "oauth_client_id": client_id}
    return keys | {"oauth_client_secret": secret} if secret else keys


def _ask(question: str) -> str | None:
    """Return the answer, or None if there is no one to ask."""
    print(styled(question), end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    return answer.strip() if answer else None


def _add(mailbox: Mailbox, found: Found) -> str:
    name, is_new = mailbox.admin.add_found(found)
    if is_new:
        print(styled(f"Added the account {name} to {mailbox.home.config_file}."))
    return name


def _agrees(found: Found) -> bool:
    where = found.keys.get("path") or found.keys["url"]
    answer = _ask(f"Add {found.name} ({found.keys['kind']}, {where})? [Y/n] ")
    if answer is None:
        raise Refused("There is no one to ask. Add --yes to take what is found.")
    return answer.lower() in ("", "y", "yes")


def run_login(arguments: Namespace) -> None:
    admin = mailbox_of(arguments).admin
    name = admin.account_id(arguments.account)
    account = admin.accounts[name]
    if account.auth == "oauth":
        admin.sign_in(name, lambda invitation: _invite(*invitation), arguments.device)
        print(styled(f"{name} is signed in. Its refresh token is in the keyring."))
        return
    if arguments.device:
        raise Refused('--device is for an account with auth = "oauth".')
    if account.secret_env or account.secret_command or not account.is_remote:
        admin.log_in(name, secret=None)
        print(styled(f"The secret that the config names for {name} works. Nothing was stored."))
        return
    if sys.stdin.isatty():
        admin.log_in(name, getpass.getpass(styled(f"Password or token for {account.url}: ")))
    else:
        admin.log_in(name, sys.stdin.readline().strip("\r\n"))
    print(styled(f"The secret for {name} works, and is now in the keyring."))


def _invite(url: str, code: str) -> None:
    tell(f"Open {url} and enter the code {code}" if code else f"Sign in at {url}")
    if not code:  # A browser that runs in the terminal would keep us from listening.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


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
