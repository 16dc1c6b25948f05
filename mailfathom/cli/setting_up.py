"""init, login, connect and doctor."""

import getpass
import sys
from argparse import Namespace

from mailfathom.api.setup import discovery
from mailfathom.api.setup.doctor import examine
from mailfathom.backends import registry as kinds
from mailfathom.backends.common import remote
from mailfathom.backends.recognition import Found
from mailfathom.cli import clients
from mailfathom.cli.context import library_of, options_of
from mailfathom.cli.terminal import GREEN, RED, styled, tell
from mailfathom.model.errors import Refused
from mailfathom.sync import accounts
from mailfathom.system.home import write_privately
from mailfathom.workspace import Library


def run_init(arguments: Namespace) -> None:
    library = library_of(arguments)
    if arguments.address:
        found, provider = discovery.provider_account(arguments.address, arguments.provider)
        name = _add(library, found)
        needs_login = not (found.keys.keys() & {"secret_env", "auth"})
        print(provider.advice)
        print(
            styled(f"Then run {f'`mailfathom login {name}` and ' * needs_login}`mailfathom index`.")
        )
        return
    for candidate in (*discovery.local_mail(), discovery.from_environment()):
        if isinstance(candidate, Exception):
            tell(str(candidate))
        elif (
            candidate
            and not accounts.saved_as(library, candidate)
            and (arguments.yes or _agrees(candidate))
        ):
            _add(library, candidate)
    _start_config(library)
    if library.config.accounts:
        print(styled(f"The config is {library.home.config_file}. Next: `mailfathom index`."))
    else:
        print(
            "No mail was added. Use `mailfathom index PATH` for mail elsewhere, or `mailfathom"
            " init ADDRESS` for a provider."
        )


def _start_config(library: Library) -> None:
    if not library.home.config_file.exists():
        write_privately(library.home.config_file, discovery.EXAMPLE_CONFIG.read_bytes())


def _add(library: Library, found: Found) -> str | None:
    _start_config(library)
    if name := accounts.add(library, found):
        print(styled(f"Added the account {name} to {library.home.config_file}."))
    return accounts.saved_as(library, found)


def _agrees(found: Found) -> bool:
    where = found.keys.get("path") or found.keys["url"]
    print(
        styled(f"Add {found.name} ({found.keys['kind']}, {where})? [Y/n] "),
        end="",
        file=sys.stderr,
        flush=True,
    )
    if not (answer := sys.stdin.readline()):
        raise Refused("There is no one to ask. Add --yes to take all the mail that is found.")
    return answer.strip().lower() in ("", "y", "yes")


def run_login(arguments: Namespace) -> None:
    library = library_of(arguments)
    name = library.config.account_id(arguments.account)
    account = library.config.accounts[name]
    if not account.is_remote:
        raise Refused(f"{name} is mail on this machine, and needs no login.")
    if account.secret_env or account.secret_command:
        kinds.check_login(name, account, remote.secret_of(name, account))
        print(styled(f"The secret that the config names for {name} works. Nothing was stored."))
    else:
        typed = (
            getpass.getpass("Password or token: ")
            if sys.stdin.isatty()
            else sys.stdin.readline().strip("\r\n")
        )
        kinds.check_login(name, account, remote.checked(typed))
        remote.store_secret(account, typed)
        print(styled(f"The secret for {name} works, and is now in the keyring."))
    library.home.config_file.touch()  # a running server then tries the account again


def run_connect(arguments: Namespace) -> None:
    options = options_of(arguments)
    command = [*clients.program(), "serve", *options.as_arguments()]
    environment = clients.environment(library_of(arguments).config)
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
    if variables := [
        account.secret_env
        for account in library_of(arguments).config.accounts.values()
        if account.secret_env
    ]:
        tell(
            f"The client must pass on {', '.join(variables)}. The keyring (`mailfathom login`)"
            " needs no variable."
        )


def run_doctor(arguments: Namespace) -> int:
    has_failed = False
    for verdict, subject, text in examine(library_of(arguments)):
        print(
            styled(f"{verdict:4}", {"ok": GREEN, "FAIL": RED}.get(verdict, "")),
            styled(f"{subject}: {text}"),
            flush=True,
        )
        has_failed |= verdict == "FAIL"
    return int(has_failed)
