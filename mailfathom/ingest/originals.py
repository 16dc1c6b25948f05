"""Gets a stored mail's original bytes back from wherever it is kept."""

from collections.abc import Iterator
from contextlib import suppress

from mailfathom.errors import MailFathomError, UnreadableMail
from mailfathom.ingest.mirror import open_account
from mailfathom.library import Library
from mailfathom.mail.identity import identify
from mailfathom.mail.mime import Part, attachment_parts
from mailfathom.mail.parse import open_mail
from mailfathom.sources.source import Flag, Source
from mailfathom.store.reader import StoredMail


class Originals:
    """Remote mail comes from its copy in mail.db, never from the server."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._sources: dict[str, Source] = {}

    def read(self, mail: StoredMail) -> bytes:
        for raw in self._candidates(mail):
            # An mbox may have been compacted, so that another mail is now at that place.
            with suppress(UnreadableMail):
                if identify(*open_mail(raw))[0] == mail.stored_id:
                    return raw
        raise UnreadableMail(
            "the mail has been moved or deleted since the last sync, or its source cannot be read"
        )

    def attachments(self, mail: StoredMail) -> list[Part]:
        return attachment_parts(open_mail(self.read(mail))[1])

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
