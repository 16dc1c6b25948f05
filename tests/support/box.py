"""A home with its mail, used as a person and an assistant would use it."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

from mcp import Client, StdioServerParameters

from mailfathom import Mailbox
from mailfathom.index.database import Database
from mailfathom.rendering.detailed import detailed
from tests.support.stores import MaildirStore

INPUTS = Path(__file__).parent.parent / "inputs"
COMMAND = [sys.executable, "-m", "mailfathom"]
_CAT = "import sys; sys.stdout.buffer.writelines(open(p, 'rb').read() for p in sys.argv[1:])"


class Box:
    def __init__(self, folder: Path, lexical=True, home="home"):
        self.folder, self.home = folder, folder / home
        self.mailbox = Mailbox(self.home, lexical=lexical, export_folder=folder / "out")
        self.workspace = self.mailbox._context
        self.maildir = MaildirStore(folder / "mail")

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
        if not self.workspace.config.accounts:
            self.mailbox.admin.add(self.maildir.root)
        return self.mailbox.admin.index()[0]

    def index_inputs(self, *names):
        """Index files from tests/inputs, as Kim."""
        if not self.workspace.config.identity.addresses:
            self.configure('[identity]\naddresses = ["kim@example.org"]')
        self.mailbox.admin.add(*(INPUTS / name for name in names))
        return self.index()

    def files(self, subject):
        result = self.call("get_email_content", storedEmailIds=[self.id_of(subject)])
        return result["emails"][0]["content"]["attachments"]

    def files_found(self, text, **arguments):
        found = self.call("find_attachments", queryText=text, **arguments)["attachments"]
        return sorted(file["fileName"] for file in found)

    def attachment(self, subject, position):
        return self.call("read_attachment", storedEmailId=self.id_of(subject), position=position)

    def image(self, subject, position):
        return self.mailbox.read_attachment(
            stored_email_id=self.id_of(subject), position=position
        ).image

    def snippets(self, text, **arguments):
        return self.search(text, **arguments)["matches"][0]["snippets"]

    def call(self, tool, /, **arguments):
        return detailed(Mailbox.tools()[tool].call(self.mailbox, arguments))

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

    def database(self):
        """Open index.db directly, to look at it or to tamper with it."""
        return closing(Database(self.mailbox.home.index_file))

    def bytes_on_disk(self):
        # By another process: closing a database file here would drop this one's locks on it.
        files = [
            path for path in self.home.rglob("*") if path.is_file() and path.name != "config.toml"
        ]
        return subprocess.run(
            [sys.executable, "-c", _CAT, *files], capture_output=True, check=True
        ).stdout

    def command(self, *arguments):
        words = [*COMMAND, *map(str, arguments), "--home", str(self.home)]
        return [*words, "--lexical"] if self.workspace.lexical else words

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
