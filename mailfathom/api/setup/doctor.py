"""Checks everything that can be wrong, and names the fix."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Literal, NamedTuple

from mailfathom.backends import registry as kinds
from mailfathom.backends.common.source import Folder
from mailfathom.backends.recognition import passed_over
from mailfathom.index.faults import DAMAGED, describe
from mailfathom.index.writing import upkeep
from mailfathom.inference.manifest import RERANKER, Manifest, manifest_for
from mailfathom.model.errors import DamagedMirror, MailFathomError
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.selection import everything, select
from mailfathom.query.rank.semantic import semantic_coverage
from mailfathom.query.read import status
from mailfathom.workspace import Library, View


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def examine(library: Library) -> Iterator[Finding]:
    yield (config := _checked("config", partial(_config, library)))
    yield _checked("permissions", partial(_permissions, library))
    # A config that merely lists no account may leave some that are stored.
    if config.verdict == "ok" or (_is_valid(library) and library.home.index_file.exists()):
        for name in library.config.accounts:
            yield _checked(f"account {name}", partial(_source, library, name))
        loose = {a.path for a in library.config.accounts.values() if a.kind in ("eml", "mbox")}
        for path in sorted(loose):
            yield from (Finding("note", str(path), sentence) for sentence in passed_over(path))
        if library.home.mail_file.exists():
            yield _checked("downloads", partial(_downloads, library))
        yield (index := _checked("index", partial(_index, library)))
        if index.verdict == "ok":
            yield from _through_the_index(library)
    with suppress(FileNotFoundError):
        errors = [
            line
            for line in library.home.log_file.read_text("utf-8", "replace").splitlines()
            if " ERROR " in line
        ]
        yield from (
            Finding("note", "server", f"last error: {line.replace(' ERROR', '')}")
            for line in errors[-1:]
        )


def _checked(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, check())
    except Exception as error:
        return Finding("FAIL", subject, describe(error))


def _is_valid(library: Library) -> bool:
    with suppress(MailFathomError, OSError):
        return library.config is not None
    return False


def _config(library: Library) -> str:
    if not library.config.accounts:
        raise MailFathomError(
            f"{library.home.config_file} lists no account. Run `mailfathom init` or `mailfathom"
            " index PATH`."
        )
    return str(library.home.config_file)


def _permissions(library: Library) -> str:
    home = library.home
    paths = [home.data, home.config_file, *home.data.glob("*.db*"), *home.data.glob("*.token")]
    if readable := [str(path) for path in paths if path.exists() and path.stat().st_mode & 0o077]:
        raise MailFathomError(f"Other users have access. Run: chmod go-rwx {shlex.join(readable)}")
    return "only you can read the config and the index"


def _source(library: Library, name: str) -> str:
    account = library.config.accounts[name]
    if conflict := library.config.conflict_of(name):
        raise MailFathomError(conflict)
    with closing(
        kinds.open_remote(name, account) if account.is_remote else kinds.open_local(account)
    ) as source:
        folders: set[Folder] = set()
        for feed in source.feeds():
            # If a link that leads nowhere once led to mail, the index says that it is stale.
            with suppress(FileNotFoundError):
                folders.update(source.changes(feed, None).folders)
    if not folders:
        raise MailFathomError(
            f"It has no folders. Check its path, or run `mailfathom remove {name}`."
        )
    return f"{account.kind}, {len(folders)} folders"


def _downloads(library: Library) -> str:
    if not upkeep.is_sound(library.home.mail_file):
        raise DamagedMirror
    return "mail.db is sound"


def _index(library: Library) -> str:
    if not upkeep.is_sound(library.home.index_file):
        raise MailFathomError(DAMAGED)
    with library.view() as view:
        return f"{everything(view).messages.sum():,} messages"


def _through_the_index(library: Library) -> Iterator[Finding]:
    with library.view() as view:
        statuses = status.account_statuses(view)
        findings = [
            Finding(
                "FAIL" if account.state in ("stale", "unbuilt") else "note", "index", account.notice
            )
            for account in statuses
            if account.notice
        ]
        notes = [f"{a.id}: {notice}" for a in statuses for notice in a.stored.notices]
        findings += [Finding("note", "index", n) for n in (*notes, *status.unlisted_notices(view))]
        findings += [
            _checked(f"scope {name}", partial(_scope, view, name)) for name in view.config.scopes
        ]
        coverage, embedder = semantic_coverage(view, everything(view).messages), view.embedder
    yield from findings
    if library.is_semantic:
        for manifest in (embedder, *[manifest_for(RERANKER)] * library.config.semantic.rerank):
            yield _checked("model", partial(_model, library, manifest))
        if coverage < 1:
            yield Finding(
                "note",
                "model",
                f"{coverage:.0%} of the mail is embedded. `mailfathom index` does the rest.",
            )


def _scope(view: View, name: str) -> str:
    return f"{select(view, Filters.model_construct(scope=name)).messages.sum():,} messages"


def _model(library: Library, manifest: Manifest) -> str:
    library.engine(manifest, wait=True).run([("a", "b") if manifest.pooling == "score" else "a"])
    return manifest.name
