"""A keyring in a file, for machines that have no real one."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend


class FileKeyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        path = Path(os.environ["TEST_KEYRING"])
        return json.loads(path.read_text()).get(f"{service} {username}") if path.exists() else None

    def set_password(self, service, username, password):
        Path(os.environ["TEST_KEYRING"]).write_text(json.dumps({f"{service} {username}": password}))
