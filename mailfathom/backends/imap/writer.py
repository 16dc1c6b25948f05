"""Saves drafts with APPEND, and changes flags and keywords with STORE."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mailfathom.backends.common.writer import GONE, Change, Writer, saved_in
from mailfathom.backends.imap.folders import SYSTEM_FLAGS, list_mailboxes
from mailfathom.backends.imap.replies import translating
from mailfathom.backends.imap.session import Session
from mailfathom.model.account import Account
from mailfathom.model.draft import ComposedDraft, DraftPlace
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.model.location import Location


class ImapWriter(Writer):
    def __init__(self, name: str, account: Account) -> None:
        self._session = Session(name, account)

    def close(self) -> None:
        self._session.close()

    def save_draft(self, composed: ComposedDraft, scratch: Path) -> DraftPlace:
        with translating("save the draft"):
            client = self._session.client
            drafts = [
                (m.folder.path, m.name) for m in list_mailboxes(client) if m.folder.role == "Drafts"
            ]
            if not drafts:
                client.create_folder("Drafts")
            folder, name = drafts[0] if drafts else ("Drafts", "Drafts")
            client.append(name, composed.raw, ["\\Draft", "\\Seen"])
        return saved_in(folder, name, is_on_server=True)

    def _draft_uids(self, folder: str, message_id: str, readonly: bool) -> list[int]:
        self._session.client.select_folder(folder, readonly)
        return list(
            self._session.client.search(["UNDELETED", "HEADER", "Message-ID", f"<{message_id}>"])
        )

    def read_draft(self, key: str, message_id: str) -> list[bytes]:
        with translating("read the draft"):
            uids = self._draft_uids(key, message_id, readonly=True)
            return [data[b"BODY[]"] for _, data in self._session.fetch_each(uids, ["BODY.PEEK[]"])]

    def delete_draft(self, key: str, message_id: str) -> None:
        with translating("remove the draft"):
            client = self._session.client
            uids = self._draft_uids(key, message_id, readonly=False)
            client.delete_messages(uids, silent=True)
            # Without UIDPLUS the draft is only marked, since EXPUNGE would remove other mail too.
            if uids and client.has_capability("UIDPLUS"):
                client.uid_expunge(uids)

    def check(self, change: Change) -> None:
        change.check_atoms()
        with translating("list the folders"):
            client = self._session.client  # A rejected password ends the call here, after one try.
            labels: set[str] = set()
            if client.has_capability("X-GM-EXT-1"):
                labels = {mailbox.name.lower() for mailbox in list_mailboxes(client)}
        if labels.intersection(map(str.lower, change.add + change.remove)):
            raise Refused(
                "That is a Gmail label. Labels are folders there, and mail is never moved."
            )

    def retag(self, locations: Sequence[Location], change: Change) -> dict[int, str]:
        by_folder: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
        for location in locations:
            validity, uid = map(int, location.key.split(":"))
            by_folder[location.feed, validity][location.id] = uid
        failures: dict[int, str] = {}
        for (feed, validity), uids in by_folder.items():
            try:
                with translating("change the flags"):
                    changed = self._store(feed, validity, sorted(set(uids.values())), change)
                failures |= {id_: GONE for id_, uid in uids.items() if uid not in changed}
            except MailFathomError as error:
                failures |= dict.fromkeys(uids, str(error))
        return failures

    def _store(self, feed: str, validity: int, uids: list[int], change: Change) -> list[int]:
        """Apply a change to the mails of one folder, and return the UIDs that still exist."""
        client = self._session.client
        status = client.select_folder(feed)
        added = change.add + _system_flags(change.set_flags)
        removed = change.remove + _system_flags(change.clear_flags)
        permanent = {flag.decode().lower() for flag in status.get(b"PERMANENTFLAGS", (b"\\*",))}
        allows_any = "\\*" in permanent
        if not allows_any and any(keyword.lower() not in permanent for keyword in change.add):
            raise Refused("The server keeps no keywords in this folder.")
        if status[b"UIDVALIDITY"] != validity:
            return []
        uids = client.search(["UID", ",".join(map(str, uids))])
        if uids and added:
            client.add_flags(uids, added, silent=True)
        if uids and removed:
            client.remove_flags(uids, removed, silent=True)
        return uids


def _system_flags(flags: int) -> list[str]:
    """Return IMAP's names for these `Flag` bits."""
    return [name.title() for name, flag in SYSTEM_FLAGS.items() if flags & flag]
