"""Drafts by Email/import, and keywords by Email/set."""

from collections.abc import Sequence

from mailfathom.backends.common.writer import GONE, Change, Place
from mailfathom.backends.jmap.source import FLAG_KEYWORDS, Jmap
from mailfathom.config.settings import Account
from mailfathom.index.messages import Location
from mailfathom.model.errors import MailFathomError, Refused


class JmapPlace(Place):
    def __init__(self, name: str, account: Account) -> None:
        self._jmap = Jmap(name, account)

    def close(self) -> None:
        self._jmap.close()

    def _drafts_mailbox(self) -> tuple[str, str]:
        for id_, folder in self._jmap.folders().items():
            if folder.role == "Drafts":
                return id_, folder.path
        raise Refused("The account has no drafts folder. Make one in your mail program.")

    def save_draft(self, raw: bytes) -> tuple[str, str]:
        client, (mailbox, path) = self._jmap.client, self._drafts_mailbox()
        draft = {
            "blobId": client.upload(raw),
            "mailboxIds": {mailbox: True},
            "keywords": {"$draft": True, "$seen": True},
        }
        answer = client.call("Email/import", emails={"draft": draft})
        if not answer.get("created"):
            raise MailFathomError(
                "The server did not take the draft"
                f" ({answer['notCreated']['draft']['type'][:40]!r})."
            )
        return path, answer["created"]["draft"]["id"]

    def read_draft(self, where: str, message_id: str) -> list[bytes]:
        client, (mailbox, _) = self._jmap.client, self._drafts_mailbox()
        emails = client.call(
            "Email/get", ids=[where], properties=["blobId", "mailboxIds", "keywords"]
        )["list"]
        drafts = [
            e for e in emails if list(e["mailboxIds"]) == [mailbox] and "$draft" in e["keywords"]
        ]
        return [raw for draft in drafts if (raw := client.download(draft["blobId"]))]

    def delete_draft(self, where: str, message_id: str) -> None:
        if not self._jmap.client.call("Email/set", destroy=[where]).get("destroyed"):
            raise MailFathomError("The server did not remove the draft.")

    def check(self, change: Change) -> None:
        change.check_atoms()
        # In a patch these need escapes, which Cyrus stores as they are.
        if set("".join(change.add + change.remove)) & set("/~"):
            raise Refused("A keyword for a JMAP server cannot hold / or ~.")

    def retag(self, locations: Sequence[Location], change: Change) -> dict[str, str]:
        client = self._jmap.client
        patch = {
            f"keywords/{keyword.lower()}": value
            for keywords, flags, value in (
                (change.add, change.set_flags, True),
                (change.remove, change.clear_flags, None),
            )
            for keyword in (
                *keywords,
                *(name for name, flag in FLAG_KEYWORDS.items() if flags & flag),
            )
        }
        keys = {location.remote_id: location.key for location in locations}
        failures: dict[str, str] = {}
        for start in range(0, len(keys), client.most_changed):
            ids = list(keys)[start : start + client.most_changed]
            try:
                refusals = (
                    client.call("Email/set", update=dict.fromkeys(ids, patch)).get("notUpdated")
                    or {}
                )
            except MailFathomError as error:
                failures |= {keys[id_]: str(error) for id_ in ids}
                continue
            for id_, refusal in refusals.items():
                kind = refusal["type"][:40]
                failures[keys[id_]] = (
                    GONE if kind == "notFound" else f"The server refused ({kind!r})."
                )
        return failures
