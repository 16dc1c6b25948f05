"""The keys of config.toml."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    Field,
    model_validator,
)

from mailfathom.backends.registry import backend_for
from mailfathom.model.account import ANY_CASE, Account, ConfigPath, Table
from mailfathom.model.errors import Refused, nearest


class Identity(Table):
    addresses: tuple[Annotated[str, ANY_CASE], ...] = ()


class Scope(Table):
    filter: str
    description: str = ""


class Search(Table):
    default_scope: str = ""


class Semantic(Table):
    enabled: bool = True
    model: str = ""  # If this is empty, the model is chosen by the language of the mail.
    rerank: bool = False
    models_folder: ConfigPath | None = None


class Drafts(Table):
    account: str = ""
    sender: str = Field(default="", alias="from")
    signature: str = ""
    attach_from: tuple[ConfigPath, ...] = Field(
        default=(Path("~/Documents"), Path("~/Downloads"), Path("~/Desktop")), validate_default=True
    )


class Config(Table):
    accounts: dict[str, Account] = {}
    identity: Identity = Identity()
    scopes: dict[str, Scope] = {}
    search: Search = Search()
    semantic: Semantic = Semantic()
    drafts: Drafts = Drafts()

    @model_validator(mode="after")
    def _check_accounts(self) -> Self:
        for name, account in self.accounts.items():
            try:
                backend_for(account).check(account)
            except ValueError as error:
                raise ValueError(f"Invalid key 'accounts.{name}': {error}") from None
        return self

    @model_validator(mode="after")
    def _check_scopes(self) -> Self:
        if "all" in self.scopes:
            raise ValueError('the scope "all" is built in and cannot be redefined')
        if self.search.default_scope not in ("", "all", *self.scopes):
            known = ", ".join(["all", *self.scopes])
            raise ValueError(f"search.default_scope names no scope. There are: {known}")
        return self

    def account_id(self, name: str) -> str:
        """Return the id of the account with this id or display name, ignoring case."""
        if name in self.accounts:
            return name
        wanted = name.strip().casefold()
        for id_, account in self.accounts.items():
            if wanted == id_.casefold():
                return id_
            if account.display_name and wanted == account.display_name.casefold():
                return id_
        raise Refused(
            f"There is no account {name[:80]!r}. The nearest:"
            f" {nearest(name[:80], self.accounts, 10)}."
        )
