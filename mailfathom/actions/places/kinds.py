"""Which place writes to an account."""

from mailfathom.actions.places.place import Place
from mailfathom.config.settings import Account

WRITABLE = ("maildir", "notmuch", "imap", "jmap")


def open_place(name: str, account: Account) -> Place:
    from mailfathom.actions.places import imap, jmap, maildir, notmuch

    match account.kind:
        case "maildir":
            return maildir.MaildirPlace(account.path)
        case "notmuch":
            return notmuch.NotmuchPlace(account.path, account.notmuch_config)
        case "imap":
            return imap.ImapPlace(name, account)
    return jmap.JmapPlace(name, account)
