"""Which source reads an account."""

from mailfathom.backends.common.files import FileSource
from mailfathom.backends.common.remote import Remote
from mailfathom.config.settings import Account


def open_local(account: Account) -> FileSource:
    """Each backend is imported when it is needed, as some bring large libraries."""
    match account.kind:
        case "maildir":
            from mailfathom.backends.maildir.source import Maildir

            return Maildir(account.path)
        case "mbox":
            from mailfathom.backends.mbox.source import Mbox

            return Mbox(account.path)
        case "eml":
            from mailfathom.backends.eml.source import EmlFolder

            return EmlFolder(account.path)
        case "applemail":
            from mailfathom.backends.applemail.source import AppleMail

            return AppleMail(account.path, account.mail_account)
        case "thunderbird":
            from mailfathom.backends.thunderbird.source import Thunderbird

            return Thunderbird(account.path)
        case _:
            from mailfathom.backends.notmuch.source import Notmuch

            return Notmuch(account.path, account.notmuch_config)


def open_remote(name: str, account: Account) -> Remote:
    if account.kind == "imap":
        from mailfathom.backends.imap.source import Imap

        return Imap(name, account)
    from mailfathom.backends.jmap.source import Jmap

    return Jmap(name, account)


def check_login(name: str, account: Account, secret: str) -> None:
    """Raises if the server does not take the secret."""
    from mailfathom.backends.imap.connection import connect, disconnect
    from mailfathom.backends.jmap.client import Client

    if account.kind == "imap":
        disconnect(connect(name, account, secret))
    else:
        Client(name, account, secret).close()
