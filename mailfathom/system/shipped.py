"""Finds the files that are kept outside the package in a checkout, and inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def shipped(path: str) -> Path:
    """Return a file or a folder, given its path from the root of the repository."""
    in_wheel = _PACKAGE / "shipped" / path
    return in_wheel if in_wheel.exists() else _PACKAGE.parent / path
