"""Finds the backends. Each is a package beside this module that has a `BACKEND`."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from mailfathom import backends
from mailfathom.backends.common.backend import Backend, LocalBackend, RemoteBackend
from mailfathom.model.account import Account

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource


@cache
def all_backends() -> dict[str, Backend]:
    names = (module.name for module in pkgutil.iter_modules(backends.__path__) if module.ispkg)
    packages = [import_module(f"{backends.__name__}.{name}") for name in names]
    declared = (package.BACKEND for package in packages if hasattr(package, "BACKEND"))
    return {backend.kind: backend for backend in declared}


def local_backends() -> list[LocalBackend]:
    """Return the backends that read files, in their order of precedence."""
    local = (backend for backend in all_backends().values() if isinstance(backend, LocalBackend))
    return sorted(local, key=lambda backend: backend.precedence)


def backend_for(account: Account) -> Backend:
    if account.kind not in all_backends():
        raise ValueError(f"kind must be one of {', '.join(all_backends())}")
    return all_backends()[account.kind]


def remote_backend_for(account: Account) -> RemoteBackend:
    backend = backend_for(account)
    assert isinstance(backend, RemoteBackend)
    return backend


def open_local(account: Account) -> "FileSource":
    backend = backend_for(account)
    assert isinstance(backend, LocalBackend)
    return backend.open(account)
