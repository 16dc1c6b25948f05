"""Saves drafts with Email/import, and changes keywords with Email/set."""

from collections.abc import Sequence
from pathlib import Path

from mailfathom.backends.common.writer import GONE, Change, Writer, saved_in
from mailfathom.backends.jmap.source import FLAG_KEYWORDS, Jmap
from mailfathom.model.account import Account
from mailfathom.model.draft import ComposedDraft, DraftPlace
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.model.location import Location


class JmapWriter(Writer):
    def __init__(self, name: str, account: Account) -> None:
        self._jmap = Jmap(name, account)

    def close(self) -> None:
        self._jmap.close()

    def _drafts_mailbox(self) -> tuple[str, str]:
        """Return the id and the path of the drafts folder."""
        for id_, folder in self._jmap.folders().items():
            if folder.role == "Drafts":
                return id_, folder.path
        raise Refused("The account has no drafts folder. Make one in your mail program.")

    def save_draft(self, composed: ComposedDraft, scratch: Path) -> DraftPlace:
        client = self._jmap.client
        mailbox, path = self._drafts_mailbox()
        draft = {
            "blobId": client.upload(composed.raw),
            "mailboxIds": {mailbox: True},
            "keywords": {"$draft": True, "$seen": True},
        }
        answer = client.call("Email/import", emails={"draft": draft})
        if not answer.get("created"):
            raise MailFathomError(
                "The server did not take the draft"
                f" ({answer['notCreated']['draft']['type'][:40]!r})."
            )
        return saved_in(path, answer["created"]["draft"]["id"], is_on_server=True)

    def read_draft(self, key: str, message_id: str) -> list[bytes]:
        client = self._jmap.client
        mailbox, _ = self._drafts_mailbox()
        emails = client.call(
            "Email/get", ids=[key], properties=["blobId", "mailboxIds", "keywords"]
        )["list"]
        drafts = [
            e for e in emails if list(e["mailboxIds"]) == [mailbox] and "$draft" in e["keywords"]
        ]
        return [raw for draft in drafts if (raw := client.download(draft["blobId"]))]

    def delete_draft(self, key: str, message_id: str) -> None:
        if not self._jmap.client.call("Email/set", destroy=[key]).get("destroyed"):
            raise MailFathomError("The server did not remove the draft.")

    def check(self, change: Change) -> None:
        change.check_atoms()
        # In a patch "/" and "~" need escapes, which Cyrus stores without decoding them.
        if set("".join(change.add + change.remove)) & set("/~"):
            raise Refused("A keyword for a JMAP server cannot hold / or ~.")

    def retag(self, locations: Sequence[Location], change: Change) -> dict[int, str]:
        client = self._jmap.client
        patch: dict[str, bool | None] = {}
        for keyword in change.add + _flag_keywords(change.set_flags):
            patch[f"keywords/{keyword.lower()}"] = True
        for keyword in change.remove + _flag_keywords(change.clear_flags):
            patch[f"keywords/{keyword.lower()}"] = None
        emails = list(dict.fromkeys(location.key for location in locations))
        reasons: dict[str, str] = {}
        for start in range(0, len(emails), client.most_changed):
            batch = emails[start : start + client.most_changed]
            try:
                answer = client.call("Email/set", update=dict.fromkeys(batch, patch))
            except MailFathomError as error:
                reasons |= dict.fromkeys(batch, str(error))
                continue
            for email, refusal in (answer.get("notUpdated") or {}).items():
                kind = refusal["type"][:40]
                reasons[email] = GONE if kind == "notFound" else f"The server refused ({kind!r})."
        return {
            location.id: reasons[location.key] for location in locations if location.key in reasons
        }


def _flag_keywords(flags: int) -> list[str]:
    """Return JMAP's keywords for these `Flag` bits."""
    return [name for name, flag in FLAG_KEYWORDS.items() if flags & flag]
