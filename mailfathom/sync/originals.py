"""Gets a stored mail's original bytes back from wherever it is kept."""

from collections.abc import Iterator
from contextlib import suppress

from mailfathom.backends.common.source import Source
from mailfathom.backends.registry import backend_for, open_local
from mailfathom.mail.contents import contents_of
from mailfathom.mail.identity import identify
from mailfathom.mail.mime import Part, open_mail
from mailfathom.model.errors import DamagedMirror, MailFathomError, UnreadableMail
from mailfathom.model.location import Flag, Location
from mailfathom.model.message import Identity, split_digests
from mailfathom.model.stored import StoredMail
from mailfathom.sync.mirror import Mirror
from mailfathom.workspace import Workspace


class Originals:
    """Reads original mail. Remote mail comes from its copy in mail.db, never from the server."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sources: dict[str, Source] = {}
        self._damage: DamagedMirror | None = None

    def close(self) -> None:
        while self._sources:
            self._sources.popitem()[1].close()

    def read(self, mail: StoredMail) -> bytes:
        """Return the fullest copy that is still there."""
        fallback = None
        for _, raw, identity in self._copies(mail):
            if split_digests(identity.parts) >= split_digests(mail.parts):
                return raw
            fallback = fallback or raw
        if fallback:
            return fallback
        raise UnreadableMail(
            self._damage
            or "the mail has been moved or deleted since the last sync, or cannot be read"
        )

    def attachments(self, mail: StoredMail) -> list[Part]:
        """Return the mail's files by position, if a copy that has them all is still there."""
        files = [file.part for file in contents_of(open_mail(self.read(mail))[1]).files]
        if len(files) < len(mail.attachments):
            raise UnreadableMail("the copy of the mail that held it is gone")
        return files

    def copies(self, mail: StoredMail) -> Iterator[tuple[Location, bytes]]:
        """Yield each copy that can be read, in an account that the config lists."""
        return ((location, raw) for location, raw, _ in self._copies(mail))

    def _copies(self, mail: StoredMail) -> Iterator[tuple[Location, bytes, Identity]]:
        # Whole and large copies go first, since a small one may lack the attachments.
        for location in sorted(mail.locations, key=lambda p: (p.flags & Flag.PARTIAL, -p.size)):
            if raw := self._fetch(location):
                with suppress(UnreadableMail):
                    identity = identify(*open_mail(raw))
                    # The id is checked, since compacting an mbox puts another mail at the same
                    # offset.
                    is_same_mail = (
                        mail.stored_id in (identity.stored_id, identity.variant_id)
                        or identity.stored_id == mail.variant_of
                    )
                    if is_same_mail:
                        yield location, raw, identity

    def _fetch(self, location: Location) -> bytes | None:
        if not (account := self._workspace.config.accounts.get(location.account)):
            return None
        try:
            if location.account not in self._sources:
                self._sources[location.account] = (
                    Mirror(self._workspace.home, location.account, account)
                    if backend_for(account).is_mirrored
                    else open_local(account)
                )
            (raw,) = self._sources[location.account].fetch(location.feed, [location.key])
        except DamagedMirror as error:
            self._damage = error
            return None
        except (MailFathomError, OSError):
            return None
        return raw if isinstance(raw, bytes) else None
