"""JMAP (RFC 8620 and RFC 8621)."""

from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import RemoteBackend
from mailfathom.model.account import Account

if TYPE_CHECKING:
    from mailfathom.backends.common.remote import Remote
    from mailfathom.backends.common.writer import Writer


class JmapBackend(RemoteBackend):
    kind, url_schemes = "jmap", ("https", "http")
    required_keys = ("url",)

    def open_origin(self, name: str, account: Account) -> "Remote":
        from mailfathom.backends.jmap.source import Jmap

        return Jmap(name, account)

    def open_writer(self, name: str, account: Account) -> "Writer":
        from mailfathom.backends.jmap.writer import JmapWriter

        return JmapWriter(name, account)

    def check_login(self, name: str, account: Account, secret: str) -> None:
        from mailfathom.backends.jmap.client import Client

        Client(name, account, secret).close()


BACKEND = JmapBackend()
