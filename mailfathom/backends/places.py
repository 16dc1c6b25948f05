"""Which place writes to an account."""

from mailfathom.backends.common.writer import Place
from mailfathom.config.settings import Account

WRITABLE = ("maildir", "notmuch", "imap", "jmap")


def open_place(name: str, account: Account) -> Place:
    from mailfathom.backends.imap import writer as imap
    from mailfathom.backends.jmap import writer as jmap
    from mailfathom.backends.maildir import writer as maildir
    from mailfathom.backends.notmuch import writer as notmuch

    match account.kind:
        case "maildir":
            return maildir.MaildirPlace(account.path)
        case "notmuch":
            return notmuch.NotmuchPlace(account.path, account.notmuch_config)
        case "imap":
            return imap.ImapPlace(name, account)
    return jmap.JmapPlace(name, account)
