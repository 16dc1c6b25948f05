"""Saves drafts and changes tags in a notmuch database."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from mailfathom.backends.common.writer import GONE, Change, Writer, saved_in
from mailfathom.backends.maildir.writer import drafts_folder
from mailfathom.backends.notmuch.source import Notmuch, term
from mailfathom.model.draft import ComposedDraft, DraftPlace
from mailfathom.model.errors import Refused
from mailfathom.model.location import FLAG_TAGS, Flag, Location


def _tags(change: Change) -> tuple[list[str], list[str]]:
    """Return the tags to add and the tags to remove."""
    added = change.add + _flag_tags(change.set_flags)
    removed = change.remove + _flag_tags(change.clear_flags)
    # notmuch has no tag for "seen", only its opposite.
    if change.clear_flags & Flag.SEEN:
        added.append("unread")
    if change.set_flags & Flag.SEEN:
        removed.append("unread")
    return added, removed


def _flag_tags(flags: int) -> list[str]:
    return [tag for tag, flag in FLAG_TAGS.items() if flags & flag]


class NotmuchWriter(Writer):
    def __init__(self, root: Path, config: Path | None) -> None:
        self._notmuch = Notmuch(root, config)

    def save_draft(self, composed: ComposedDraft, scratch: Path) -> DraftPlace:
        folder, relative = drafts_folder(self._notmuch.root)
        self._notmuch.run(
            "insert",
            f"--folder={relative}",
            "--create-folder",
            "--no-hooks",
            "+draft",
            "-inbox",
            "-unread",
            given=composed.raw.replace(b"\r\n", b"\n"),
        )
        return saved_in(folder, "", is_on_server=False)

    def _draft_files(self, message_id: str) -> list[Path]:
        query = f"{term('id', message_id)} and tag:draft and not tag:deleted and not tag:sent"
        return [path for path in map(Path, self._notmuch.search("files", query)) if path.exists()]

    def read_draft(self, key: str, message_id: str) -> list[bytes]:
        return [path.read_bytes() for path in self._draft_files(message_id)]

    def delete_draft(self, key: str, message_id: str) -> None:
        for path in self._draft_files(message_id):
            path.unlink()
        # `notmuch new` is avoided, since it would add other mail without the user's hooks.
        self._notmuch.run("reindex", term("id", message_id))

    def check(self, change: Change) -> None:
        added, _ = _tags(change)
        if hiding := set(self._notmuch.excluded_tags()).intersection(added):
            raise Refused(
                f"The tag {min(hiding)!r} is refused, since notmuch hides mail that has it."
            )

    def after(self, change: Change, location: Location) -> tuple[int, list[str]]:
        added, removed = _tags(change)
        tags = {*location.keywords, *added}.difference(removed)
        return change.flags(location.flags), sorted(tags)

    def retag(self, locations: Sequence[Location], change: Change) -> dict[int, str]:
        added, removed = _tags(change)
        operations = " ".join(
            sign + quote(tag, safe="")
            for sign, tags in (("+", added), ("-", removed))
            for tag in tags
        )
        queries = list(dict.fromkeys(term("id", location.remote_id) for location in locations))
        # `notmuch tag` does not fail on an id that is gone, so the ids are looked up first.
        existing = set(self._notmuch.search("messages", " or ".join(queries)))
        self._notmuch.run(
            "tag",
            "--batch",
            given="".join(f"{operations} -- {query}\n" for query in queries).encode(),
        )
        return {location.id: GONE for location in locations if location.remote_id not in existing}
