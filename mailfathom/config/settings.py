"""The keys of config.toml."""

import unicodedata
from datetime import date
from hashlib import sha256
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from mailfathom.model.errors import Refused, nearest


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


Location = Annotated[Path, AfterValidator(_beside_config)]
Kind = Literal["maildir", "mbox", "eml", "applemail", "thunderbird", "notmuch", "imap", "jmap"]
_ANY_CASE = BeforeValidator(
    lambda value: value.strip().lower() if isinstance(value, str) else value
)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def covers(name: str, folder: str) -> bool:
    """Tell whether a folder is the one that the config names, or lies inside it."""
    return f"{_comparable(folder)}/".startswith(f"{_comparable(name).strip('/')}/")


def _comparable(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).casefold()


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


_COMMON_KEYS = {"kind", "display_name", "exclude_folders", "allow_folders"}
_REMOTE_KEYS = {"url", "user", "secret_env", "secret_command", "ca_file", "since", "max_message_mb"}
_KEYS_OF_KIND = {
    "applemail": {"path", "mail_account"},
    "notmuch": {"path", "notmuch_config"},
    "imap": _REMOTE_KEYS | {"auth"},
    "jmap": _REMOTE_KEYS,
}
_KINDS_THAT_SHARE_FILES = ({"maildir", "notmuch"}, {"mbox", "thunderbird"})
_SCHEMES = {"imap": ("imaps", "imap"), "jmap": ("https", "http")}


class Account(_Table):
    kind: Annotated[Kind, _ANY_CASE]
    display_name: str = ""
    exclude_folders: tuple[str, ...] = ()
    allow_folders: tuple[str, ...] = ()
    path: Location = Path()
    mail_account: str = ""  # which of Apple Mail's accounts, by its folder's name
    notmuch_config: Location | None = None
    url: str = ""
    user: str = ""
    auth: Annotated[Literal["password", "xoauth2"], _ANY_CASE] = "password"
    secret_env: str = Field("", pattern=r"^[A-Za-z_]\w*$")
    secret_command: tuple[str, ...] = ()
    ca_file: Location | None = None
    since: date | None = None
    max_message_mb: float = Field(25, gt=0, le=100)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        own = _KEYS_OF_KIND.get(self.kind, {"path"}) | _COMMON_KEYS
        if stray := self.model_fields_set - own:
            raise ValueError(f"{min(stray)} is no key of an account of kind {self.kind}")
        needed = {"url", "user"} if self.kind == "imap" else own & {"url", "path"}
        if missing := needed - self.model_fields_set:
            raise ValueError(f"an account of kind {self.kind} needs {min(missing)}")
        if self.secret_env and self.secret_command:
            raise ValueError("give secret_env or secret_command, not both")
        if self.is_remote:
            url, schemes = urlsplit(self.url), _SCHEMES[self.kind]
            if url.scheme not in schemes or not url.hostname or url.port == 0:
                raise ValueError(f"url must look like {schemes[0]}://mail.example.org")
            if url.username or url.password:
                raise ValueError("url must hold no user and no password; use user and secret_env")
            if url.scheme == "http" and not is_loopback(url.hostname):
                raise ValueError("url must use https, except on this machine")
        return self

    @property
    def is_remote(self) -> bool:
        return self.kind in _SCHEMES

    def excludes(self, folder: str) -> bool:
        return any(covers(exclusion, folder) for exclusion in self.exclude_folders)

    def reads_like(self, other: "Account") -> bool:
        """Tell whether both accounts would read the same files, if they had the same path."""
        is_same_kind = self.kind == other.kind or {self.kind, other.kind} in _KINDS_THAT_SHARE_FILES
        return is_same_kind and self.mail_account in ("", other.mail_account)

    def exposes(self, other: "Account") -> str | None:
        """Return a folder that another account excludes, and that this one would serve."""
        if self.is_remote or not other.exclude_folders or not self.reads_like(other):
            return None
        if self.path.resolve() not in other.path.resolve().parents:
            return None
        # The folder has a longer path from here, so its levels are looked for at the end.
        own = [f"/{_comparable(name).strip('/')}" for name in self.exclude_folders]
        for exclusion in other.exclude_folders:
            endings = (f"/{_comparable(name).strip('/')}" for name in (exclusion, other.path.name))
            if not any(name.endswith(ending) for ending in endings for name in own):
                return exclusion
        return None

    def what_is_indexed(self) -> str:
        """Differs when the account has to be listed again. A hash, as it names private folders."""
        return sha256(
            self.model_dump_json(
                exclude={"display_name", "secret_env", "secret_command", "ca_file"},
                exclude_defaults=True,
            ).encode()
        ).hexdigest()


class Identity(_Table):
    addresses: tuple[Annotated[str, _ANY_CASE], ...] = ()


class Scope(_Table):
    filter: str
    description: str = ""


class Search(_Table):
    default_scope: str = ""


class Semantic(_Table):
    enabled: bool = True
    model: str = ""  # else chosen by the language of the mail
    rerank: bool = True
    models_folder: Location | None = None


class Drafts(_Table):
    account: str = ""
    sender: str = Field(default="", alias="from")
    signature: str = ""
    attach_from: tuple[Location, ...] = Field(
        default=(Path("~/Documents"), Path("~/Downloads"), Path("~/Desktop")), validate_default=True
    )


class Config(_Table):
    accounts: dict[str, Account] = {}
    identity: Identity = Identity()
    scopes: dict[str, Scope] = {}
    search: Search = Search()
    semantic: Semantic = Semantic()
    drafts: Drafts = Drafts()

    @model_validator(mode="after")
    def _check_scopes(self) -> Self:
        if "all" in self.scopes:
            raise ValueError('the scope "all" is built in and cannot be redefined')
        if self.search.default_scope not in ("", "all", *self.scopes):
            known = ", ".join(["all", *self.scopes])
            raise ValueError(f"search.default_scope names no scope. There are: {known}")
        return self

    def conflict_of(self, name: str) -> str | None:
        """Return why an account cannot be served, if it would undo another's exclusion."""
        for other, account in self.accounts.items():
            if exposed := self.accounts[name].exposes(account):
                return (
                    f"The account {name} holds the mail of {other}, which excludes {exposed!r}."
                    f" Exclude that folder in {name} too, or remove one of the two."
                )
        return None

    def account_id(self, name: str) -> str:
        """The account with this id or display name, in any case."""
        if name in self.accounts:
            return name
        for id_, account in self.accounts.items():
            if name.strip().casefold() in (id_.casefold(), account.display_name.casefold() or None):
                return id_
        raise Refused(
            f"There is no account {name[:80]!r}. The nearest:"
            f" {nearest(name[:80], self.accounts, 10)}."
        )
