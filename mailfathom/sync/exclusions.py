"""Keeps excluded mail out, also after its folder is renamed. docs/privacy.md states the rule."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from mailfathom.backends.common.roles import has_views
from mailfathom.index.writing.sync_state import SyncState
from mailfathom.model.account import Account, comparable, covers
from mailfathom.model.errors import Refused, nearest
from mailfathom.model.location import Folder
from mailfathom.sync.folder_memory import FolderMemory, Remembered

_MOST_NAMED = 5
_IF_GONE = "If it is gone for good, take it out of exclude_folders."


class Exclusions:
    """The folders of one account that stay out of the index.

    These are the folders that the config excludes, and those that are held back because they may be
    an excluded folder under a new name.
    """

    def __init__(self, account: Account, state: SyncState, memory: FolderMemory) -> None:
        self._account, self._state, self._memory = account, state, memory
        self._identities, held_back = memory.load()
        self._held_back = {
            path: exclusion
            for path, exclusion in held_back.items()
            if exclusion in account.exclude_folders and not self._is_decided(path)
        }

    def __bool__(self) -> bool:
        return bool(self._account.exclude_folders)

    def exclude(self, folders: Iterable[Folder]) -> bool:
        """Tell whether a mail with these folders stays out, which it does if any is excluded."""
        return bool(self) and any(self._exclusion_of(folder.path) for folder in folders)

    def check_spelling(self, folders: Sequence[Folder], failures: Iterable[Exception]) -> None:
        """Refuse an exclusion that has never matched, since it would expose what it should hide."""
        paths = {folder.path for folder in folders}
        listed = set(self._account.exclude_folders)
        matched_before = listed & self._state.matched_exclusions()
        matched = matched_before | (listed - self._unmatched(paths))
        self._state.save_matched_exclusions(matched)
        if misspelt := sorted(listed - matched):
            # The folder may only seem to be missing because it could not be read.
            if failure := next(iter(failures), None):
                raise failure
            raise Refused(
                f"exclude_folders names {misspelt[0]!r}, which is no folder. The nearest is"
                f" {nearest(misspelt[0], paths)}."
            )

    def review(
        self,
        folders: Sequence[Folder],
        ask_identities: Callable[[], Mapping[str, str]],
        is_whole: bool,
    ) -> str | None:
        """Hold back each folder that may be an excluded one under a new name.

        `is_whole` is false if some folders could not be read, and so are missing from `folders`.
        Return a problem if that is not enough, since views may repeat the mail of such a folder.
        """
        now: dict[str, str] = {}
        if self._account.exclude_folders:
            known = ask_identities()
            now = {folder.path: known.get(folder.path, "") for folder in folders}
        displaced = [
            path
            for path, identity in self._identities.items()
            if self._exclusion_of(path) and now.get(path) != identity
        ]
        lost = sorted(self._unmatched(now))
        for folder in folders:
            is_inbox = folder.role == "Inbox" and "/" not in folder.path
            if is_inbox or self._exclusion_of(folder.path) or self._is_decided(folder.path):
                continue
            if cause := self._cause(folder.path, now, displaced, lost):
                self._held_back[folder.path] = cause
        if is_whole:
            self._held_back = {
                path: cause for path, cause in self._held_back.items() if path in now
            }
        # The old identities are kept while an excluded folder is displaced and some folders are
        # unreadable, so that those are checked for a rename next time.
        if is_whole or not displaced:
            self._identities = now
        self._memory.save(Remembered(self._identities, self._held_back))
        if has_views(folders) and (self._held_back or lost):
            return self.problem or f"The excluded folder {lost[0]!r} is gone. {_IF_GONE}"
        return None

    @property
    def problem(self) -> str | None:
        """Return what is held back and what to do about it, if anything is."""
        if not self._held_back:
            return None
        paths = sorted(self._held_back)
        named = ", ".join(map(repr, paths[:_MOST_NAMED]))
        if len(paths) > _MOST_NAMED:
            named += f" and {len(paths) - _MOST_NAMED} more"
        return (
            f"The excluded folder {self._held_back[paths[0]]!r} may have been renamed, so these"
            f" folders are held back: {named}. Add each to exclude_folders or to allow_folders in"
            f" the config. {_IF_GONE}"
        )

    def _cause(
        self, path: str, now: dict[str, str], displaced: list[str], lost: list[str]
    ) -> str | None:
        """Return the exclusion whose mail a folder may hold, if there is one.

        `now` has each folder's current identity. `displaced` lists the excluded folders that have
        gone or been replaced, and `lost` the exclusions that match no folder.
        """
        before = self._identities.get(path)
        if before is None:
            return self._exclusion_of(displaced[0]) if displaced else next(iter(lost), None)
        if before != now[path]:  # Another folder has taken this one's name.
            for excluded in displaced:
                if excluded not in now or self._identities[excluded] == now[path]:
                    return self._exclusion_of(excluded)
        return None

    def _exclusion_of(self, path: str) -> str | None:
        """Return the exclusion that keeps a folder out, directly or by holding it back."""
        for exclusion in self._account.exclude_folders:
            if covers(exclusion, path):
                return exclusion
        if self._is_decided(path):
            return None
        return next((cause for held, cause in self._held_back.items() if covers(held, path)), None)

    def _is_decided(self, path: str) -> bool:
        """Tell whether the config says what is to happen with a folder."""
        # Allowing a folder says nothing about what may be moved into it later.
        allowed = (comparable(name).strip("/") for name in self._account.allow_folders)
        return self._account.excludes(path) or comparable(path) in allowed

    def _unmatched(self, paths: Iterable[str]) -> set[str]:
        """Return the exclusions that match none of these paths."""
        return {
            exclusion
            for exclusion in self._account.exclude_folders
            if not any(covers(exclusion, path) for path in paths)
        }
