"""The keys of config.toml."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from mailfathom.errors import Refused, nearest


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


Location = Annotated[Path, AfterValidator(_beside_config)]
Kind = Literal["maildir", "mbox", "eml"]
_ANY_CASE = BeforeValidator(
    lambda value: value.strip().lower() if isinstance(value, str) else value
)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Account(_Table):
    kind: Annotated[Kind, _ANY_CASE]
    path: Location
    display_name: str = ""
    exclude_folders: tuple[str, ...] = ()

    def excludes(self, folder: str) -> bool:
        return any(self.covers(exclusion, folder) for exclusion in self.exclude_folders)

    @staticmethod
    def covers(exclusion: str, folder: str) -> bool:
        return f"{folder.casefold()}/".startswith(f"{exclusion.casefold().strip('/')}/")

    def what_is_indexed(self) -> str:
        """Differs when the account has to be listed again. A hash, as it names private folders."""
        return sha256(self.model_dump_json(exclude={"display_name"}).encode()).hexdigest()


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


class Config(_Table):
    accounts: dict[str, Account] = {}
    identity: Identity = Identity()
    scopes: dict[str, Scope] = {}
    search: Search = Search()
    semantic: Semantic = Semantic()

    @model_validator(mode="after")
    def _check_scopes(self) -> Self:
        if "all" in self.scopes:
            raise ValueError('the scope "all" is built in and cannot be redefined')
        if self.search.default_scope not in ("", "all", *self.scopes):
            known = ", ".join(["all", *self.scopes])
            raise ValueError(f"search.default_scope names no scope. There are: {known}")
        return self

    def account_id(self, name: str) -> str:
        """The account with this id or display name, in any case."""
        if name in self.accounts:
            return name
        for id_, account in self.accounts.items():
            if name.strip().casefold() in (id_.casefold(), account.display_name.casefold() or None):
                return id_
        raise Refused(
            f"There is no account {name[:80]!r}. The nearest: {nearest(name[:80], self.accounts, 10)}."
        )
