"""A home with its mail, used as a person and an assistant would use it."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters

from mailfathom.jobs.supervisor import Supervisor
from mailfathom.mcp.options import Options
from mailfathom.mcp.toolset import tools_for
from mailfathom.sync import accounts, runs
from mailfathom.sync.embedding import embed
from mailfathom.sync.extraction import index_attachments
from mailfathom.system.home import Home
from mailfathom.workspace import Library
from tests.support.stores import MaildirStore

INPUTS = Path(__file__).parent.parent / "inputs"
COMMAND = [sys.executable, "-m", "mailfathom"]


class Box:
    def __init__(self, folder: Path, lexical=True, home="home"):
        self.folder, self.home = folder, folder / home
        self.library = Library(Home.locate(str(self.home)), lexical)
        self.library.supervisor = Supervisor(self.library)
        self.maildir = MaildirStore(folder / "mail")
        options = Options(
            self.library.home, allow_drafts=True, allow_tags=True, export_folder=folder / "out"
        )
        self.tools = {tool.name: tool for tool in tools_for(options)}

    def configure(self, text):
        """Append to the config."""
        self.home.mkdir(exist_ok=True, mode=0o700)
        with open(
            self.home / "config.toml", "a", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            file.write(f"\n{text}\n")

    def add_account(self, name, **keys):
        self.configure(
            "\n".join([f"[accounts.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in keys.items())])
        )

    def only_account(self, account, **keys):
        """Start the config over, with this as the account "it"."""
        (self.home / "config.toml").unlink(missing_ok=True)
        self.add_account("it", **account | keys)

    def index(self, *mails, folder="INBOX", flags="S"):
        """Deliver to the Maildir, and do all that `mailfathom index` does."""
        for raw in mails:
            self.maildir.deliver(folder, raw, flags=flags)
        if not self.library.config.accounts:
            accounts.add_paths(self.library, [self.maildir.root])
        reports = runs.sync(self.library)
        index_attachments(self.library)
        embed(self.library)
        return reports[0]

    def index_inputs(self, *names):
        """Index files from tests/inputs, as Kim."""
        if not self.library.config.identity.addresses:
            self.configure('[identity]\naddresses = ["kim@example.org"]')
        accounts.add_paths(self.library, [INPUTS / name for name in names])
        return self.index()

    def files(self, subject):
        result = self.call("get_email_content", storedEmailIds=[self.id_of(subject)])
        return result["emails"][0]["content"]["attachments"]

    def files_found(self, text, **arguments):
        found = self.call("find_attachments", queryText=text, **arguments)["attachments"]
        return sorted(file["fileName"] for file in found)

    def attachment(self, subject, position):
        return self.call("read_attachment", storedEmailId=self.id_of(subject), position=position)

    def snippets(self, text, **arguments):
        return self.search(text, **arguments)["matches"][0]["snippets"]

    def call(self, tool, /, **arguments):
        return self.tools[tool].call(self.library, arguments)

    def search(self, text, **arguments):
        return self.call("search_emails", queryText=text, **arguments)

    def found(self, text, **arguments):
        return [match["summary"]["subject"] for match in self.search(text, **arguments)["matches"]]

    def emails(self, **arguments):
        emails, cursor = [], ""
        while cursor is not None:
            page = self.call("list_emails", **{"pageSize": 100, "cursor": cursor, **arguments})
            emails, cursor = emails + page["emails"], page.get("nextCursor")
        return emails

    def listed(self, **arguments):
        return sorted(email["subject"] for email in self.emails(**arguments))

    def one(self, subject):
        (email,) = [
            e
            for e in self.emails(includeJunkMail=True, subjectFragment=subject)
            if e["subject"] == subject
        ]
        return email

    def id_of(self, subject):
        return self.one(subject)["storedEmailId"]

    def body(self, subject, **arguments):
        result = self.call("get_email_content", storedEmailIds=[self.id_of(subject)], **arguments)
        return result["emails"][0]["content"]["body"]

    def text(self, subject, **arguments):
        return unfenced(self.body(subject, **arguments)["plainText"]["text"])

    def contents(self):
        """All that is served, to compare two indexes."""
        emails = self.emails(includeJunkMail=True)
        return sorted(emails, key=lambda email: email["storedEmailId"])

    def bytes_on_disk(self):
        # By another process: closing a database file here would drop this one's locks on it.
        files = [
            path for path in self.home.rglob("*") if path.is_file() and path.name != "config.toml"
        ]
        return subprocess.run(["cat", *files], capture_output=True, check=True).stdout

    def command(self, *arguments):
        return [
            *COMMAND,
            *map(str, arguments),
            "--home",
            str(self.home),
            *["--lexical"] * self.library.lexical,
        ]

    def run(self, *arguments, env=None, **options):
        return subprocess.run(
            self.command(*arguments),
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=120,
            **{"input": ""} | options,
        )

    @asynccontextmanager
    async def client(self, *arguments, env=None, **options):
        program, *words = self.command("serve", *arguments)
        async with Client(
            StdioServerParameters(command=program, args=words, env=os.environ | (env or {})),
            **options,
        ) as client:
            yield client


def unfenced(text):
    mark = r"UNTRUSTED EMAIL CONTENT (\w+)-----"
    found = re.fullmatch(rf"-----BEGIN {mark}\n(.*)\n-----END {mark}", text, re.S)
    assert found and found[1] == found[3]
    return found[2]


def eventually(condition, seconds=30):
    """The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def notices(result):
    return " ".join(result["notices"])
