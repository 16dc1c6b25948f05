"""Gets a stored mail's original bytes back from wherever it is kept."""

from collections.abc import Iterator
from contextlib import suppress

from mailfathom.errors import MailFathomError, UnreadableMail
from mailfathom.ingest.mirror import open_account
from mailfathom.library import Library
from mailfathom.mail.contents import contents_of
from mailfathom.mail.identity import identify
from mailfathom.mail.message import split_digests
from mailfathom.mail.mime import Part, open_mail
from mailfathom.sources.source import Flag, Source
from mailfathom.store.reader import StoredMail


class Originals:
    """Remote mail comes from its copy in mail.db, never from the server."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._sources: dict[str, Source] = {}

    def read(self, mail: StoredMail) -> bytes:
        """Return the fullest copy that is still there."""
        lesser = None
        for raw in self._candidates(mail):
            with suppress(UnreadableMail):
                identity = identify(*open_mail(raw))
                # An mbox may have been compacted, so that another mail is now at that place.
                if mail.stored_id not in (identity.stored_id, identity.variant_id):
                    continue
                if split_digests(identity.parts) >= split_digests(mail.parts):
                    return raw
                lesser = lesser or raw
        if lesser:
            return lesser
        raise UnreadableMail(
            "the mail has been moved or deleted since the last sync, or its source cannot be read"
        )

    def attachments(self, mail: StoredMail) -> list[Part]:
        return [file.part for file in contents_of(open_mail(self.read(mail))[1]).files]

    def _candidates(self, mail: StoredMail) -> Iterator[bytes]:
        accounts = self._library.config.accounts
        # A small copy may lack the attachments.
        for place in sorted(
            mail.locations, key=lambda place: (place.flags & Flag.PARTIAL, -place.size)
        ):
            if account := accounts.get(place.account):
                if place.account not in self._sources:
                    self._sources[place.account] = open_account(
                        self._library.home, place.account, account, offline=True
                    )
                with suppress(MailFathomError, OSError):
                    found = self._sources[place.account].fetch(place.feed, [place.key])
                    yield from (raw for raw in found if isinstance(raw, bytes))
