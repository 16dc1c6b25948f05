"""Each condition of a filter, as a mask over the locations in the catalog."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfathom.backends.common.roles import ROLES
from mailfathom.backends.common.source import FLAG_NAMES, FLAG_TAGS, Flag
from mailfathom.index import attachments
from mailfathom.index.database import Mask
from mailfathom.index.records import Trait
from mailfathom.index.writing import merged
from mailfathom.index.writing.people import address_key
from mailfathom.model import addresses, ids
from mailfathom.model.errors import Refused, nearest
from mailfathom.model.message import Field
from mailfathom.query.filter.dates import date_range
from mailfathom.query.filter.expression import Expression, Term
from mailfathom.query.filter.me import is_me, my_identities, people_reached
from mailfathom.query.phrases import ExactPhrases, holds_verbatim
from mailfathom.text.words import spellings
from mailfathom.workspace import View

_ROLE_TAGS = {"inbox": "Inbox", "sent": "Sent", "spam": "Junk", "junk": "Junk", "trash": "Trash"}
_FLAG_TAGS = FLAG_NAMES | FLAG_TAGS | {"read": Flag.SEEN, "starred": Flag.FLAGGED}
_STATES = (*_FLAG_TAGS, *_ROLE_TAGS, "unread", "attachment")
_RECIPIENT_FIELDS = (Field.TO, Field.CC, Field.BCC, Field.DELIVERED_TO)
_WORD_COLUMNS = {"": "", "subject": "subject", "body": "{own quoted}", "attachment": "file_names"}


class Conditions:
    def __init__(self, view: View) -> None:
        self._view, self._catalog = view, view.catalog
        self._locations = view.catalog.locations
        self.notices: list[str] = []

    def served(self) -> Mask:
        """What may be shown at all."""
        return self._catalog.until_mail_changes("served", self._served)

    def _served(self) -> Mask:
        served = self.in_folders(self._view.folders) & ~self.flagged(Flag.DELETED)
        hidden = [f for f in self._view.reader.folders() if f.id not in self._view.folders]
        # A folder that has just been excluded is still here until a sync, and so are its copies.
        for account in self._view.config.accounts.keys() & {folder.account for folder in hidden}:
            excluded = self.in_folders(folder.id for folder in hidden if folder.account == account)
            copies = self.of_messages(self._locations.message[excluded])
            served &= ~(copies & self.in_folders(self.folders_of([account])))
        # Until then, a mail may also hold a file or a recipient that only the hidden copy has.
        if hidden:
            served &= ~self.of_messages(
                merged.with_copy_in(self._view.database, (f.id for f in hidden))
            )
        return served

    def junk(self) -> Mask:
        return self.with_role("Junk") | self.flagged(Flag.JUNK)

    def drafts(self) -> Mask:
        """Some mail programs set the flag, and some only use the folder."""
        return self._catalog.until_mail_changes("drafts", self._drafts)

    def _drafts(self) -> Mask:
        flagged = self.flagged(Flag.DRAFT)
        # One program writes an mbox. If it uses the flag, that says more than the file's name.
        mboxes = [name for name, a in self._view.config.accounts.items() if a.kind == "mbox"]
        by_flag = self.folders_of(mboxes).intersection(self._locations.folder[flagged].tolist())
        return flagged | (self.with_role("Drafts") & ~self.in_folders(by_flag))

    def flagged(self, flag: Flag) -> Mask:
        return np.asarray(self._locations.flags & int(flag) != 0)

    def with_trait(self, trait: Trait) -> Mask:
        return self._where(self._catalog.messages("traits") & int(trait) != 0)

    def with_role(self, *roles: str) -> Mask:
        return self.in_folders(f.id for f in self._view.folders.values() if f.role in roles)

    def in_folders(self, folders: Iterable[int]) -> Mask:
        return _among(self._locations.folder, list(folders))

    def folders_of(self, accounts: Iterable[str]) -> set[int]:
        wanted = set(map(self._view.config.account_id, accounts))
        return {folder.id for folder in self._view.folders.values() if folder.account in wanted}

    def folders_named(self, name: str) -> set[int]:
        folders, wanted = self._view.folders.values(), name.strip().casefold()
        if wanted.startswith("role:"):
            found = {f.id for f in folders if f.role and f.role.casefold() == wanted[5:]}
            known = [f"role:{role}" for role in ROLES if any(f.role == role for f in folders)]
        else:
            tree = wanted.removesuffix("**") if wanted.endswith("/**") else None
            found = {
                f.id
                for f in folders
                if f.path.casefold() == wanted
                or (tree and f"{f.path.casefold()}/".startswith(tree))
            }
            known = [] if found else [f.path for f in folders]
        if not folders:
            raise Refused(
                "The index has no folders yet. Run `mailfathom index`, or wait for the first sync."
            )
        if (
            not found
            and wanted.removeprefix("role:").title() in ROLES
            and wanted.startswith("role:")
        ):
            self.notices.append(f"No folder has the {name.strip()}.")
        elif not found:
            raise Refused(
                f"There is no folder {name[:80]!r}. The nearest: {nearest(name[:80], known, 5)}."
                " list_accounts has all."
            )
        return found

    def with_keyword(self, keyword: str) -> Mask:
        by_keyword = self._catalog.until_mail_changes(
            "keywords", self._view.reader.locations_by_keyword
        )
        return _among(self._locations.id, by_keyword.get(keyword.strip().casefold(), []))

    def received(self, start: float | None, end: float | None) -> Mask:
        moments = self._catalog.messages("received_at")
        return self._where(
            (moments > 0) & (moments >= (start or 0)) & (moments < (np.inf if end is None else end))
        )

    def with_subject(self, fragment: str) -> Mask:
        return self.of_messages(self._view.reader.with_subject_fragment(fragment))

    def person(self, address: str) -> Mask:
        """A mask over people, as `sent_by` and `sent_to` take it."""
        return np.asarray(self._catalog.people("address_key") == address_key(address))

    def sent_by(self, people: Mask) -> Mask:
        return self._where(people[self._catalog.messages("sender")])

    def sent_to(self, people: Mask, *fields: Field) -> Mask:
        recipients = self._catalog.recipients
        named = np.flatnonzero(people[recipients.person])
        return self.of_messages(recipients.message[named[np.isin(recipients.field[named], fields)]])

    def of_messages(self, rows: NDArray[np.integer[Any]]) -> Mask:
        return self._where(self._catalog.mask(rows))

    def _where(self, messages: Mask) -> Mask:
        return messages[self._locations.message]

    def matching(self, expression: Expression) -> Mask:
        if isinstance(expression, Term):
            return self._term(*expression)
        masks = [self.matching(member) for member in expression.members]
        if expression.operator == "not":  # "not folder:Inbox" means in no inbox, wherever else
            return ~self.of_messages(self._locations.message[masks[0] & self.served()])
        return np.asarray((np.all if expression.operator == "and" else np.any)(masks, axis=0))

    def _term(self, field: str, value: str, is_quoted: bool) -> Mask:
        match field:
            case "" if value == "*":
                return self.served()
            case "from":
                return self.sent_by(self._people(field, value)) | self._sent_via(value)
            case "to":
                return self.sent_to(self._people(field, value), *_RECIPIENT_FIELDS)
            case "with":
                people = self._people(field, value)
                return self.sent_by(people) | self.sent_to(people, *_RECIPIENT_FIELDS)
            case "deliveredto":
                return self.sent_to(self._people(field, value), Field.DELIVERED_TO)
            case "list":
                return self.sent_to(self._lists(value), Field.LIST)
            case "is":
                return self._state(value.casefold())
            case "tag":
                return self._tag(value.casefold())
            case "folder":
                return self.in_folders(self.folders_named(value))
            case "account":
                return self.in_folders(self.folders_of([value]))
            case "id":
                rows = np.flatnonzero(
                    self._catalog.messages("internet_key") == ids.key_of(value.strip("<>"))
                )
                return self.of_messages(
                    np.append(rows, self._view.reader.row_of(value.lower()) or 0)
                )
            case "thread":
                return self._where(self._catalog.messages("thread") == thread_of(self._view, value))
            case "mimetype":
                return self.of_messages(
                    attachments.messages_with_type(self._view.database, value.lower().strip("*"))
                )
            case "date":
                return self.received(*date_range(value))
            case "attachment" if value == "*":
                return self.with_trait(Trait.HAS_ATTACHMENTS)
        phrases, exact = _words(field, value), ExactPhrases([value])
        holders = [
            self._view.words.holding(phrase, _WORD_COLUMNS[field])
            for phrase in (exact.in_index if is_quoted else phrases)
        ]
        rows = np.unique(np.concatenate(holders))
        if is_quoted:
            rows = rows[holds_verbatim(self._view, rows, exact, field)]
        return self.of_messages(rows)

    def _people(self, field: str, value: str) -> Mask:
        if value.casefold() == "me":
            if not my_identities(self._view):
                raise Refused(
                    'filter: "me" is unknown, as no sent mail is indexed. Set identity.addresses'
                    " in the config."
                )
            return is_me(self._view)
        # A whole address is no part of a longer one, nor a name that imitates it.
        if "@" in value[1:] and "." in value.rpartition("@")[2] and " " not in value:
            return people_reached(self._view, [value.strip("<>")])
        return self._people_called(field, value)

    def _sent_via(self, value: str) -> Mask:
        """The address that really stands in From still finds a mail whose author was restored."""
        if "@" not in value:
            return np.zeros(len(self._locations.id), bool)
        return self.sent_to(self.person(value.strip("<>")), Field.VIA)

    def _people_called(self, field: str, value: str) -> Mask:
        people = np.zeros(len(self._catalog.people("address_key")), bool)
        for words in _words(field, value) + _words(field, addresses.canonical(value)):
            people[self._view.reader.people_called(words)] = True
        return people

    def _lists(self, value: str) -> Mask:
        """A list goes by its id, by its address, which has "@" for the first dot, or by words."""
        list_id = value.strip("<>").replace("@", ".")
        exact = self.person(list_id)
        return exact if exact.any() else self._people_called("list", value)

    def _state(self, state: str) -> Mask:
        """Under `not`, a state that we took for a keyword would select all mail."""
        if state not in _STATES and not self.with_keyword(state).any():
            raise Refused(
                f"filter: is:{state[:40]} is not supported; the nearest is"
                f" {nearest(f'is:{state[:40]}', [f'is:{known}' for known in _STATES])}."
                " For a keyword or a label use tag:."
            )
        return self._tag(state)

    def _tag(self, tag: str) -> Mask:
        found = self.with_keyword(tag)
        if tag == "unread":
            found |= ~self.flagged(Flag.SEEN)
        elif tag == "attachment":
            found |= self.with_trait(Trait.HAS_ATTACHMENTS)
        elif tag == "draft":
            found |= self.drafts()
        elif tag in _FLAG_TAGS:
            found |= self.flagged(_FLAG_TAGS[tag])
        elif tag in _ROLE_TAGS:  # notmuch has these tags itself, whatever the folder
            own_tags = [
                name for name, a in self._view.config.accounts.items() if a.kind == "notmuch"
            ]
            found |= self.with_role(_ROLE_TAGS[tag]) & ~self.in_folders(self.folders_of(own_tags))
        return found


def thread_of(view: View, thread_id: str) -> int:
    if not ids.THREAD_ID.fullmatch(thread_id.lower()):
        raise Refused(
            f"{thread_id[:40]!r} is no threadId. Use one from a result: 13 letters and digits."
        )
    return view.reader.current_thread(ids.thread_key(thread_id))


def _words(field: str, value: str) -> list[tuple[str, ...]]:
    if not (phrases := spellings(value))[0]:
        raise Refused(f"filter: {field and f'{field}:'}{value[:40]!r} holds no word to look for.")
    return phrases


def _among(values: NDArray[np.int64], wanted: Any) -> Mask:
    return np.isin(values, np.asarray(wanted, np.int64), kind="table")
