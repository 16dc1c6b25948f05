"""A Thunderbird profile, or one account in it, stored as mbox files or as one file a mail."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account, Found
from mailfathom.system.platforms import settings_of_other_programs

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource


_USUAL_PLACES = (
    "Library/Thunderbird",
    ".thunderbird",
    ".config/thunderbird",
    "snap/thunderbird/common/.thunderbird",
    ".var/app/org.mozilla.Thunderbird/.thunderbird",
    ".var/app/net.thunderbird.Thunderbird/.thunderbird",
)


class ThunderbirdBackend(LocalBackend):
    kind, precedence = "thunderbird", 40
    file_format = "mbox"

    def open(self, account: Account) -> "FileSource":
        from mailfathom.backends.thunderbird.source import Thunderbird

        return Thunderbird(account.path)

    def recognise_store(self, path: Path) -> list[Found]:
        from mailfathom.backends.thunderbird.source import accounts_in, profiles_in

        return [
            self.found(name, folder, display_name=name)
            for profile in profiles_in(path)
            for folder, name in accounts_in(profile).items()
        ]

    def owns_tree_of(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        """Tell whether this is a Thunderbird folder that has one file for each mail.

        Such a folder looks like a Maildir, but does not keep the flags in the file names.
        """
        from mailfathom.backends.common.files import is_maildir

        return is_maildir(children) and os.path.exists(f"{folder}.msf")

    def usual_places(self) -> Iterable[Path]:
        places = [Path.home() / place for place in _USUAL_PLACES]
        if config_home := os.environ.get("XDG_CONFIG_HOME"):
            places.append(Path(config_home, "thunderbird"))
        return [*places, settings_of_other_programs() / "Thunderbird"]


BACKEND = ThunderbirdBackend()
