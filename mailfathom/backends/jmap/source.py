"""Reads a JMAP account. It is one feed, since JMAP tracks changes for the whole account."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import sha256
from threading import Event

from mailfathom.backends.common.remote import MOST_TEXT_BYTES, Outline, Remote
from mailfathom.backends.common.roles import with_roles
from mailfathom.backends.common.source import Changes, Page
from mailfathom.backends.jmap.client import Client, Json, MethodError
from mailfathom.model.account import Account
from mailfathom.model.errors import Interrupted, ServerUnavailable
from mailfathom.model.location import ROLES, Entry, Flag, Folder
from mailfathom.text.invisible import one_line

FLAG_KEYWORDS = {
    "$seen": Flag.SEEN,
    "$flagged": Flag.FLAGGED,
    "$answered": Flag.ANSWERED,
    "$draft": Flag.DRAFT,
}
_PROPERTIES = ["id", "blobId", "mailboxIds", "keywords", "size", "receivedAt"]
_MAILBOXES = "Mailbox/get", {"properties": ["id", "name", "parentId", "role", "totalEmails"]}
_BATCH_MAILS = 100
_LARGEST_IN_BATCH = 200_000  # For a larger mail, base64 costs more than a round trip.
_POLL_SECONDS = 30
# With more failures in one batch, the fault is the server's and not the mails'.
_MOST_FAILURES = 100
_LOST_STATE = ("cannotCalculateChanges", "invalidArguments")


class Jmap(Remote):
    def __init__(self, name: str, account: Account) -> None:
        self._name, self._account = name, account
        self._folders: dict[str, Folder] = {}

    @cached_property
    def client(self) -> Client:
        return Client(self._name, self._account)

    def close(self) -> None:
        # `cached_property` keeps the client in `vars`. Using `self.client` here would log in.
        if "client" in vars(self):
            vars(self).pop("client").close()

    def wait(self, woken: Event) -> None:
        woken.wait(_POLL_SECONDS)

    def identities(self) -> dict[str, str]:
        return {folder.path: id_ for id_, folder in self._folders.items()}

    def feeds(self) -> list[str]:
        return [""]

    def folders(self) -> dict[str, Folder]:
        """Return the account's folders by their mailbox ids."""
        method, arguments = _MAILBOXES
        return _folders(self.client.call(method, **arguments)["list"])

    def changes(self, feed: str, cursor: str | None) -> Changes:
        state, names = json.loads(cursor) if cursor else (None, None)
        mailboxes, first = self.client.calls(
            _MAILBOXES, self._changes_since(state) if state else ("Email/get", {"ids": []})
        )
        if isinstance(mailboxes, MethodError):
            raise mailboxes
        if isinstance(first, MethodError) and not (state and first.kind in _LOST_STATE):
            raise first
        self._folders = _folders(mailboxes["list"])
        folders = list(self._folders.values())
        # Entries name their folders by path, so renaming one means listing again.
        is_renamed = any(
            id_ in self._folders and _hash(self._folders[id_]) != old
            for id_, old in (names or {}).items()
        )
        if state and not is_renamed and not isinstance(first, MethodError):
            return Changes(folders, self._changed_pages(first), len(first["created"]))
        return Changes(
            folders,
            self._listing_pages(),
            sum(mailbox["totalEmails"] for mailbox in mailboxes["list"]),
        )

    def _changes_since(self, state: str) -> tuple[str, Json]:
        return "Email/changes", {"sinceState": state, "maxChanges": self.client.most_objects}

    def _cursor(self, state: str) -> str:
        return json.dumps([state, {id_: _hash(folder) for id_, folder in self._folders.items()}])

    def _changed_pages(self, changes: Json) -> Iterator[Page]:
        while True:
            entries, gone = self._get([*changes["created"], *changes["updated"]])
            yield Page(entries, [*changes["destroyed"], *gone], self._cursor(changes["newState"]))
            if not changes["hasMoreChanges"]:
                return
            method, arguments = self._changes_since(changes["newState"])
            changes = self.client.call(method, **arguments)

    def _listing_pages(self) -> Iterator[Page]:
        # The state is taken first, so that what changes during the listing is seen next time.
        state = self.client.call("Email/get", ids=[])["state"]
        query: Json = {
            "sort": [{"property": "receivedAt", "isAscending": False}],
            "limit": self.client.most_objects,
        }
        if self._account.since:
            query["filter"] = {"after": f"{self._account.since - timedelta(days=1)}T00:00:00Z"}
        while ids := self._query(query):
            yield Page(self._get(ids)[0])
            # Paging uses an anchor, since a position would shift when mail is deleted.
            query |= {"anchor": ids[-1], "anchorOffset": 1}
        yield Page(cursor=self._cursor(state), ends_listing=True)

    def _query(self, query: Json) -> list[str]:
        try:
            ids: list[str] = self.client.call("Email/query", **query)["ids"]
        except MethodError as error:
            if error.kind == "anchorNotFound":
                raise Interrupted("Mail was deleted while it was being listed.") from None
            raise
        return ids

    def _get(self, ids: list[str]) -> tuple[list[Entry], list[str]]:
        """Return the entries of these mails, and the ids that the server no longer has."""
        emails: list[Json] = []
        gone: list[str] = []
        for start in range(0, len(ids), self.client.most_objects):
            answer = self.client.call(
                "Email/get",
                ids=ids[start : start + self.client.most_objects],
                properties=_PROPERTIES,
            )
            emails += answer["list"]
            gone += answer.get("notFound") or []
        if any(id_ not in self._folders for email in emails for id_ in email["mailboxIds"]):
            raise Interrupted("A folder was made while the account was being read.")
        return list(map(self._entry, emails)), gone

    def _entry(self, email: Json) -> Entry:
        keywords = sorted(map(one_line, email["keywords"]))
        return Entry(
            key=email["id"],
            stamp=email["blobId"],
            folders=tuple(sorted(self._folders[id_] for id_ in email["mailboxIds"])),
            size=email["size"],
            flags=sum(FLAG_KEYWORDS.get(keyword.lower(), 0) for keyword in keywords),
            keywords=tuple(keyword for keyword in keywords if keyword.lower() not in FLAG_KEYWORDS),
            arrived_at=int(datetime.fromisoformat(email["receivedAt"]).timestamp()),
            remote_id=email["id"],
        )

    def download(self, feed: str, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        threads = ThreadPoolExecutor(self.client.most_requests)
        failures = 0
        try:
            for entry, mail in self._downloads(entries, threads):
                if mail is not None:
                    yield entry, mail
                    continue
                failures += 1
                if failures > _MOST_FAILURES:
                    raise ServerUnavailable("The server fails to deliver mail.")
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _downloads(
        self, entries: Sequence[Entry], threads: ThreadPoolExecutor
    ) -> Iterator[tuple[Entry, bytes | None]]:
        """Ask for small mails in batches if the server can do that, and for the rest one by one."""
        small = [e for e in entries if e.size <= _LARGEST_IN_BATCH and not e.flags & Flag.PARTIAL]
        size = min(_BATCH_MAILS, self.client.most_objects)
        batches = [small[start : start + size] for start in range(0, len(small), size)]
        answers = threads.map(self.client.download_many, ([e.stamp for e in b] for b in batches))
        delivered: set[str] = set()
        for batch, blobs in zip(batches, answers, strict=True):
            yield from ((entry, blobs[entry.stamp]) for entry in batch if entry.stamp in blobs)
            delivered.update(blobs)
        rest = [entry for entry in entries if entry.stamp not in delivered]
        yield from zip(rest, threads.map(self._download, rest), strict=True)

    def _download(self, entry: Entry) -> bytes | None:
        if not entry.flags & Flag.PARTIAL:
            return self.client.download(entry.stamp)
        found = self.client.call(
            "Email/get",
            ids=[entry.key],
            properties=["headers", "bodyStructure"],
            bodyProperties=["headers", "blobId", "type", "size", "disposition", "subParts"],
        )["list"]
        if not found:
            return None
        root = found[0]["bodyStructure"] | {"headers": found[0]["headers"]}
        return self._outline(root).as_bytes()

    def _outline(self, part: Json) -> Outline:
        """Return a MIME part with the bodies of only its text parts.

        Content-Transfer-Encoding is dropped, since the server has already decoded each part's blob.
        """
        fields = [
            f"{h['name']}:{h['value']}\r\n"
            for h in part["headers"]
            if h["name"].lower() != "content-transfer-encoding"
        ]
        is_text = (
            part["type"].startswith("text/")
            and part["disposition"] != "attachment"
            and part["size"] <= MOST_TEXT_BYTES
        )
        body = self.client.download(part["blobId"]) if is_text else None
        return Outline(
            f"{''.join(fields)}\r\n".encode("utf-8", "replace"),
            body or b"",
            [self._outline(child) for child in part.get("subParts") or ()],
        )


def _folders(mailboxes: list[Json]) -> dict[str, Folder]:
    """Return the folder of each mailbox by its id, with a path built from its parents' names."""
    by_id = {mailbox["id"]: mailbox for mailbox in mailboxes}
    paths = {}
    for id_ in by_id:
        lineage = [id_]
        while (parent := by_id[lineage[0]].get("parentId")) in by_id and parent not in lineage:
            lineage.insert(0, parent)
        paths[id_] = one_line("/".join(by_id[level]["name"] for level in lineage))
    declared = {}
    for id_, mailbox in by_id.items():
        role = (mailbox.get("role") or "").title()
        if role in ROLES:
            declared[paths[id_]] = role
    folders = with_roles(paths.values(), declared)
    return {id_: folders[path] for id_, path in paths.items()}


def _hash(folder: Folder) -> str:
    return sha256(repr(folder).encode()).hexdigest()[:8]
