"""Checks everything that can be wrong, and names the fix."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Literal, NamedTuple

from mailfathom.api.context import Context
from mailfathom.api.notices import account_states, notices_on_unlisted
from mailfathom.backends.common.backend import LocalBackend
from mailfathom.backends.overlap import conflict_of
from mailfathom.backends.recognition import passed_over
from mailfathom.backends.registry import backend_for, open_local, remote_backend_for
from mailfathom.index.damage import is_sound
from mailfathom.index.faults import DAMAGED, describe
from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.manifest import RERANKER, Manifest, manifest_for
from mailfathom.model.errors import DamagedMirror, MailFathomError
from mailfathom.model.location import Folder
from mailfathom.model.wording import counted
from mailfathom.query.filter.filters import Scoped
from mailfathom.query.filter.selection import everything, select
from mailfathom.query.rank.semantic import semantic_coverage
from mailfathom.system.platforms import is_open_to_others


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def examine(context: Context) -> Iterator[Finding]:
    config = _checked("config", partial(_config, context))
    yield config
    yield _checked("permissions", partial(_permissions, context))
    # Go on if the config is valid but lists no account, because the index may still hold some.
    if config.verdict == "ok" or (_is_valid(context) and context.home.index_file.exists()):
        yield from _of_accounts(context)
        if context.home.mail_file.exists():
            yield _checked("downloads", partial(_downloads, context))
        index = _checked("index", partial(_index, context))
        yield index
        if index.verdict == "ok":
            yield from _of_index(context)
            yield from _of_models(context)
    with suppress(FileNotFoundError):
        lines = context.home.log_file.read_text("utf-8", "replace").splitlines()
        if errors := [line for line in lines if " ERROR " in line]:
            yield Finding("note", "server", f"last error: {errors[-1].replace(' ERROR', '')}")


def _of_accounts(context: Context) -> Iterator[Finding]:
    with_loose_files = set()
    for name, account in context.config.accounts.items():
        yield _checked(f"account {name}", partial(_source, context, name))
        if isinstance(backend := backend_for(account), LocalBackend) and backend.reads_loose_files:
            with_loose_files.add(account.path)
    for path in sorted(with_loose_files):
        yield from (Finding("note", str(path), sentence) for sentence in passed_over(path))


def _checked(subject: str, check: Callable[[], str]) -> Finding:
    """Run a check, and turn the text that it returns or the error that it raises into a finding."""
    try:
        return Finding("ok", subject, check())
    except Exception as error:
        return Finding("FAIL", subject, describe(error))


def _is_valid(context: Context) -> bool:
    with suppress(MailFathomError, OSError):
        return context.config is not None
    return False


def _config(context: Context) -> str:
    if not context.config.accounts:
        raise MailFathomError(
            f"{context.home.config_file} lists no account. Run `mailfathom init` or `mailfathom"
            " index PATH`."
        )
    return str(context.home.config_file)


def _permissions(context: Context) -> str:
    home = context.home
    paths = [home.data, home.config_file, *home.data.glob("*.db*"), *home.data.glob("*.token")]
    if readable := [str(path) for path in paths if path.exists() and is_open_to_others(path)]:
        raise MailFathomError(f"Other users have access. Run: chmod go-rwx {shlex.join(readable)}")
    return "only you can read the config and the index"


def _source(context: Context, name: str) -> str:
    account = context.config.accounts[name]
    if conflict := conflict_of(name, context.config.accounts):
        raise MailFathomError(conflict)
    opened = (
        remote_backend_for(account).open_origin(name, account)
        if account.is_remote
        else open_local(account)
    )
    with closing(opened) as source:
        folders: set[Folder] = set()
        for feed in source.feeds():
            # Skip a broken link. If it once led to mail, the check of the index reports it.
            with suppress(FileNotFoundError):
                folders.update(source.changes(feed, None).folders)
    if not folders:
        raise MailFathomError(
            f"It has no folders. Check its path, or run `mailfathom remove {name}`."
        )
    return f"{account.kind}, {counted(len(folders), 'folder')}"


def _downloads(context: Context) -> str:
    if not is_sound(context.home.mail_file):
        raise DamagedMirror
    return "mail.db is sound"


def _index(context: Context) -> str:
    if not is_sound(context.home.index_file):
        raise MailFathomError(DAMAGED)
    with context.snapshot() as snapshot:
        return f"{everything(snapshot).messages.sum():,} messages"


def _of_index(context: Context) -> Iterator[Finding]:
    with context.snapshot() as snapshot:
        for account in account_states(context, snapshot):
            if account.notice:
                has_failed = account.state in ("stale", "unbuilt")
                yield Finding("FAIL" if has_failed else "note", "index", account.notice)
            yield from (
                Finding("note", "index", f"{account.id}: {n}") for n in account.stored.notices
            )
        for name in snapshot.config.scopes:
            yield _checked(f"scope {name}", partial(_scope, snapshot, name))
    yield from (Finding("note", "index", notice) for notice in notices_on_unlisted(context))


def _of_models(context: Context) -> Iterator[Finding]:
    if not context.is_semantic:
        return
    with context.snapshot() as snapshot:
        coverage, embedder = semantic_coverage(snapshot), snapshot.embedder
    yield _checked("model", partial(_model, context, embedder))
    if context.config.semantic.rerank:
        yield _checked("model", partial(_model, context, manifest_for(RERANKER)))
    if coverage < 1:
        yield Finding(
            "note",
            "model",
            f"{coverage:.0%} of the mail is embedded. `mailfathom index` does the rest.",
        )


def _scope(snapshot: Snapshot, name: str) -> str:
    return f"{select(snapshot, Scoped(scope=name)).messages.sum():,} messages"


def _model(context: Context, manifest: Manifest) -> str:
    """Load a model and run it once, to prove that it works."""
    engine = context.models.engine(manifest, context.config.semantic.models_folder, wait=True)
    engine.run([("a", "b") if manifest.pooling == "score" else "a"])
    return manifest.name
