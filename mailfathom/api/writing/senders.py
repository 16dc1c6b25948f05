"""Chooses the account that holds a draft, and the address that the draft is from."""

from mailfathom.api.writing import recipients
from mailfathom.api.writing.reply import Reply
from mailfathom.backends.registry import backend_for
from mailfathom.config.settings import Config
from mailfathom.model.errors import Refused
from mailfathom.model.message import Person
from mailfathom.query.filter.me import my_identities
from mailfathom.workspace import Workspace


def choose_account(
    workspace: Workspace, asked: str, sender: Person | None, original: Reply | None
) -> str:
    """Return the id of the account that is to hold the draft.

    Unless the caller names one, the candidates are listed in order of preference, and the first
    that can save drafts is taken.
    """
    config = workspace.config
    able = [name for name, a in config.accounts.items() if backend_for(a).can_save_drafts]
    if asked:
        if (name := config.account_id(asked)) not in able:
            raise Refused(
                f"The account {name!r} cannot hold drafts. These can: {', '.join(able) or 'none'}."
            )
        return name
    sending = [name for name in able if sender and _sends_as(workspace, name, sender)]
    choices = [*sending, _default_account(config)]
    if original and (not sending or original.account in sending):
        choices.insert(0, original.account)
    if len(able) == 1 or all(_picks_by_sender(config, name) for name in able):
        choices += [
            name for name in able for p in _configured(config) if _sends_as(workspace, name, p)
        ]
        choices += able[:1]
    if chosen := next((name for name in choices if name in able), None):
        return chosen
    raise Refused(
        "Say which account is to hold the draft, or set drafts.account. These can:"
        f" {', '.join(able) or 'none'}."
    )


def choose_sender(
    workspace: Workspace, account: str, asked: Person | None, original: Reply | None
) -> Person:
    """Return the draft's From: the address asked for, or else the user's best fitting one."""
    config, configured = workspace.config, _configured(workspace.config)
    with workspace.snapshot() as snapshot:
        of_any_account = my_identities(snapshot)
    own = _addresses_of(workspace, account)
    is_default = _default_account(config) in ("", account)
    if is_default:
        known = [*configured, *own, *of_any_account]
    else:
        known = [*own, *configured, *of_any_account]
    answering = [original.sender] if original and original.sender else []
    choices = [asked] if asked else [*answering, *known]
    if others := _rival_accounts(config, account):
        # Apple Mail picks the account by the sender, so another account's address would move the
        # draft there.
        vouched_for = [asked, *own]
        if original and original.account == account:
            vouched_for += answering
        if _default_account(config) == account:
            vouched_for += configured
        choices = [
            person
            for person in choices
            if _sends_as(workspace, account, person)
            or (person in vouched_for and not any(_sends_as(workspace, o, person) for o in others))
        ]
        if not choices:
            raise Refused(
                f"Mail chooses the account by the sender. Give sender, an address of {account!r}."
            )
    if not choices:
        raise Refused("The sender is unknown. Give sender, or set drafts.from in the config.")
    sender = choices[0]
    names = (p.name for p in (*configured, *known) if p.address == sender.address and p.name)
    return Person(sender.address, sender.name or next(names, ""))


def _default_account(config: Config) -> str:
    return config.drafts.account and config.account_id(config.drafts.account)


def _configured(config: Config) -> list[Person]:
    sender = config.drafts.sender
    return [recipients.one_person(sender, "drafts.from")] if sender else []


def _picks_by_sender(config: Config, account: str) -> bool:
    return backend_for(config.accounts[account]).picks_account_by_sender


def _rival_accounts(config: Config, account: str) -> list[str]:
    """Return the other accounts to which a draft would go if it had one of their addresses."""
    picking = [name for name in config.accounts if _picks_by_sender(config, name)]
    return [name for name in picking if name != account] if account in picking else []


def _addresses_of(workspace: Workspace, account: str) -> list[Person]:
    with workspace.snapshot() as snapshot:
        return my_identities(snapshot, account)


def _sends_as(workspace: Workspace, account: str, person: Person) -> bool:
    return any(own.address == person.address for own in _addresses_of(workspace, account))
