"""The other tools, each in an environment of its own. notmuch and mu come from the system."""

import json
import re
import subprocess
import sys

from eval.bench import connected, megabytes_in, run
from eval.corpora import APPLE_ACCOUNT, write_emlx
from mailfathom.text.language import STOP_WORDS


def keywords(query):
    """The peers need every word to match, so they are spared the function words."""
    words = re.findall(r"\w+", query.lower())
    return " ".join([word for word in words if word not in STOP_WORDS] or words)


def _installed(bench, name, version):
    def install(folder):
        run(sys.executable, "-m", "uv", "venv", "--python", sys.executable, folder)
        run(
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "--compile-bytecode",
            "--python",
            folder / "bin/python",
            f"{name}=={version}",
        )

    return bench.made(name, install) / "bin" / name


class AppleMailMcp:
    def __init__(self, bench, name, files):
        self._program = _installed(bench, "apple-mail-mcp", "0.5.0")
        self.home = bench.made(
            f"emlx-{name}", lambda home: write_emlx(home, (path.read_bytes() for path in files))
        )
        stand_in = self.home / "osascript"
        stand_in.write_text(
            f"#!/bin/sh\necho '{json.dumps([{'name': 'Work', 'id': APPLE_ACCOUNT}])}'\n"
        )
        stand_in.chmod(0o755)
        self._index = self.home / ".apple-mail-mcp"
        self._env = {
            "HOME": str(self.home),
            "PATH": f"{self.home}:/usr/bin:/bin",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }

    def index(self, afresh=True):
        """Seconds and megabytes."""
        for path in self._index.glob("*") if afresh else ():
            path.unlink()
        seconds = 0 if any(self._index.glob("*.db")) else run(self._program, "index", env=self._env)
        return seconds, megabytes_in(self._index)

    def client(self):
        return connected(self._program, "serve", env=self._env)


class Notmuch:
    def __init__(self, bench, name):
        self._bench, self._name = bench, f"notmuch-{name}"
        self._mail, self._folder = bench.corpus(name), bench.work / self._name
        self._env = {
            "NOTMUCH_CONFIG": str(self._folder / ".notmuch-config"),
            "HOME": str(self._folder),
        }

    def index(self):
        """Seconds and megabytes, of the first time: it takes minutes."""

        def make(folder):
            (folder / ".notmuch-config").write_text(
                f"[database]\npath={folder}\nmail_root={self._mail}\n"
            )
            (folder / "seconds").write_text(str(run("notmuch", "new", env=self._env)))

        return float((self._bench.made(self._name, make) / "seconds").read_text()), megabytes_in(
            self._folder
        )

    def search(self, query):
        command = [
            "notmuch",
            f"--config={self._folder / '.notmuch-config'}",
            "search",
            "--output=messages",
            "--format=json",
            "--limit=10",
            query,
        ]
        return json.loads(subprocess.run(command, capture_output=True).stdout or "[]")

    def client(self):
        return connected(_installed(self._bench, "mcp-server-notmuch", "3.0.0"), env=self._env)


def mu_index(bench, name):
    """Seconds and megabytes."""
    home = bench.fresh("mu")
    run("mu", "init", f"--muhome={home}", f"--maildir={bench.corpus(name)}")
    return run("mu", "index", f"--muhome={home}"), megabytes_in(home)
