"""An account as the config describes it."""

import unicodedata
from datetime import date
from hashlib import sha256
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    """Resolve a relative path against the folder that holds the config file."""
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_private(url: str) -> bool:
    """Tell whether nobody on the way can read what is sent to a web address."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


def covers(name: str, folder: str) -> bool:
    """Tell whether a folder is the one that the config names, or lies inside it."""
    return f"{comparable(folder)}/".startswith(f"{comparable(name).strip('/')}/")


def comparable(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).casefold()


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Account(Table):
    """One account's settings. The backend for its `kind` says which of these keys apply."""

    kind: Annotated[str, ANY_CASE]
    display_name: str = ""
    exclude_folders: tuple[str, ...] = ()
    allow_folders: tuple[str, ...] = ()
    path: ConfigPath = Path()
    mail_account: str = ""  # This is the folder of one of Apple Mail's accounts.
    notmuch_config: ConfigPath | None = None
    url: str = ""
    user: str = ""
    auth: Annotated[Literal["password", "xoauth2", "oauth"], ANY_CASE] = "password"
    oauth_client_id: str = ""
    oauth_client_secret: str = ""  # Google gives one to desktop apps, and does not count it secret.
    oauth_issuer: str = ""
    oauth_scope: str = ""
    secret_env: str = Field("", pattern=r"^[A-Za-z_]\w*$")
    secret_command: tuple[str, ...] = ()
    ca_file: ConfigPath | None = None
    since: date | None = None
    max_message_mb: float = Field(25, gt=0, le=100)

    @property
    def is_remote(self) -> bool:
        return bool(self.url)

    def excludes(self, folder: str) -> bool:
        return any(covers(exclusion, folder) for exclusion in self.exclude_folders)

    def what_is_indexed(self) -> str:
        """Return a hash that changes when the account has to be listed again."""
        harmless = {"display_name", "secret_env", "secret_command", "ca_file"}
        harmless |= {name for name in Account.model_fields if name.startswith("oauth_")}
        settings = self.model_dump_json(exclude=harmless, exclude_defaults=True)
        return sha256(settings.encode()).hexdigest()


class Found(NamedTuple):
    """An account that could be added."""

    name: str
    keys: dict[str, Any]  # These make up its table in the config.
