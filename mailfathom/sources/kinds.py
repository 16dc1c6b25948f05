"""Which source reads an account."""

from mailfathom.config.settings import Account
from mailfathom.sources.files import FileSource
from mailfathom.sources.remote import Remote


def open_local(account: Account) -> FileSource:
    """Each backend is imported when it is needed, as some bring large libraries."""
    match account.kind:
        case "maildir":
            from mailfathom.sources.maildir import Maildir

            return Maildir(account.path)
        case "mbox":
            from mailfathom.sources.mbox import Mbox

            return Mbox(account.path)
        case "eml":
            from mailfathom.sources.eml import EmlFolder

            return EmlFolder(account.path)
        case "applemail":
            from mailfathom.sources.applemail.store import AppleMail

            return AppleMail(account.path, account.mail_account)
        case "thunderbird":
            from mailfathom.sources.thunderbird import Thunderbird

            return Thunderbird(account.path)
        case _:
            from mailfathom.sources.notmuch import Notmuch

            return Notmuch(account.path, account.notmuch_config)


def open_remote(name: str, account: Account) -> Remote:
    if account.kind == "imap":
        from mailfathom.sources.imap.source import Imap

        return Imap(name, account)
    from mailfathom.sources.jmap.source import Jmap

    return Jmap(name, account)


def check_login(name: str, account: Account, secret: str) -> None:
    """Raises if the server does not take the secret."""
    from mailfathom.sources.imap.connection import connect, disconnect
    from mailfathom.sources.jmap.client import Client

    if account.kind == "imap":
        disconnect(connect(name, account, secret))
    else:
        Client(name, account, secret).close()
