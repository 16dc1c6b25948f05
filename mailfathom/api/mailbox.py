"""The public Python API, on which the server, the command line and the harness are built."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mailfathom.api.context import Context
from mailfathom.api.errors import plain_errors
from mailfathom.api.setup.discovery import adopt_token
from mailfathom.api.tool import Tool
from mailfathom.api.tools import (
    attachments,
    content,
    counts,
    drafts,
    events,
    exports,
    listing,
    people,
    status,
    tags,
    threads,
)
from mailfathom.api.tools.search import search_emails
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.model.ids import key_of
from mailfathom.query.filter.selection import everything
from mailfathom.query.rank.ranking import Ranking
from mailfathom.system.home import Home

if TYPE_CHECKING:
    from mailfathom.api.browsing import Browse
    from mailfathom.api.setup.admin import Admin

__all__ = ["Mailbox", "Ranking"]

PathLike = str | os.PathLike[str]


class Mailbox:
    """One person's indexed mail. Any number of threads may call it at once.

    Every tool is a method that takes the fields of its request, and raises `MailFathomError`.
    """

    search = search_emails = search_emails
    list_emails = listing.list_emails
    triage_emails = listing.triage_emails
    get_email_content = content.get_email_content
    get_thread_overview = threads.get_thread_overview
    find_related_threads = threads.find_related_threads
    list_pending = listing.list_pending
    count_emails = counts.count_emails
    find_people = people.find_people
    list_events = events.list_events
    find_attachments = attachments.find_attachments
    read_attachment = attachments.read_attachment
    prepare_reply = drafts.prepare_reply
    list_accounts = status.list_accounts
    index_status = status.index_status
    sync_index = status.sync_index
    create_mail_draft = drafts.create_mail_draft
    update_mail_draft = drafts.update_mail_draft
    tag_emails = tags.tag_emails
    save_attachment = exports.save_attachment
    export_emails = exports.export_emails
    export_gource = exports.export_gource

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        config: PathLike | None = None,
        lexical: bool = False,
        export_folder: PathLike = ".",
        download_patience: float | None = None,
    ) -> None:
        """Nothing is opened or loaded until it is needed.

        `home`, `config` and `lexical` are the options of the same names on the command line. A
        search waits `download_patience` seconds for a model's first download, and goes by words
        after that. By default it waits for all of it.
        """
        self.home = Home.locate(home, config)
        folder = Path(export_folder).expanduser().absolute()
        self._context = Context(self.home, lexical, folder, download_patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the background process, if there is one, and close the index."""
        self._context.supervisor.close()
        self._context.extractor.close()
        self._context.index.close()

    @classmethod
    def tools(cls) -> dict[str, Tool[..., Any]]:
        """Return every tool by its name, for a front end that gets arguments as JSON."""
        return {value.name: value for value in vars(Mailbox).values() if isinstance(value, Tool)}

    @cached_property
    def admin(self) -> "Admin":
        """Return the part that adds, indexes, checks and removes accounts."""
        from mailfathom.api.setup.admin import Admin  # It brings the whole sync along.

        return Admin(self._context)

    @cached_property
    def browse(self) -> "Browse":
        """Return the part that the page shows: facets, conversations, and mail as it was sent."""
        from mailfathom.api.browsing import Browse

        return Browse(self._context)

    def keep_fresh(self, watch: bool = True) -> None:
        """Sync in a background process: now and, with `watch`, whenever the mail changes."""
        with suppress(Refused):  # Each call reports a broken config.
            adopt_token(self._context)
        self._context.supervisor.start(watch)

    def warm_up(self) -> None:
        """Load the models now, so that the first search need not. That search reports a failure."""
        with suppress(MailFathomError), plain_errors():
            self._context.engines()

    @property
    def ranking(self) -> Ranking:
        """Return the numbers that searches rank by. An evaluation sets others to compare them."""
        return self._context.ranking

    @ranking.setter
    def ranking(self, ranking: Ranking) -> None:
        self._context.ranking = ranking

    def copy_groups(self, message_ids: list[str]) -> dict[str, int]:
        """Return for each Message-ID in the index a number that the mail shares with its copies."""
        with plain_errors(), self._context.snapshot() as snapshot:
            messages, served = snapshot.messages, everything(snapshot).messages
            groups = dict(
                zip(
                    messages.internet_key[served].tolist(),
                    messages.copy_key[served].tolist(),
                    strict=True,
                )
            )
        keys = {id_: key_of(id_.strip().strip("<>")) for id_ in message_ids}
        return {id_: groups[key] for id_, key in keys.items() if key in groups}
