"""Makes the archive of a home that tests/test_upgrade.py opens.

Run it from a checkout of the release, with that release's code on the path:

    python PATH/TO/make_home.py OUTPUT.tar.xz

It uses only the release's command, its MCP server and its test servers.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from tests.support.servers import Server
from tests.support.stores import ImapStore, MaildirStore

INPUTS = Path(__file__).parent.parent / "inputs"
DOWNLOADED = ("forwarded-attached.eml", "list-footer.eml", "signed-opaque.eml", "zip-attached.eml")
COMMAND = [sys.executable, "-m", "mailfathom"]


def write_mail(home, imap):
    maildir = MaildirStore(home / "maildir")
    for path in sorted(INPUTS.glob("*.eml")):
        store = imap if path.name in DOWNLOADED else maildir
        store.deliver("INBOX", path.read_bytes())
    (home / "mbox").mkdir()
    for path in INPUTS.glob("*.mbox"):
        shutil.copy(path, home / "mbox")
    # With a date in its first separator only, the release may take this for one mail.
    undated = (INPUTS / "dateless.mbox").read_bytes().partition(b"\n")[2]
    (home / "mbox" / "dateless.mbox").write_bytes(b"From a Mon Mar  2 10:00:00 2026\n" + undated)
    (home / "config.toml").write_text(
        '[identity]\naddresses = ["kim@example.org"]\n'
        '[accounts.local]\nkind = "maildir"\npath = "maildir"\n'
        '[accounts.files]\nkind = "mbox"\npath = "mbox"\n'
        "[accounts.remote]\n" + "".join(f'{k} = "{v}"\n' for k, v in imap.account.items())
    )


async def what_was_given_out(home):
    arguments = [*COMMAND[1:], "serve", "--no-sync", "--allow-drafts", "--home", str(home)]
    parameters = StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))
    async with Client(parameters) as client:

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        emails = (await call("list_emails", pageSize=100, includeJunkMail=True))["emails"]
        (original,) = [email for email in emails if email["subject"] == "File"]
        draft = await call(
            "create_mail_draft",
            inReplyTo=original["storedEmailId"],
            body="Thanks.",
            account="local",
        )
    return {"emails": emails, "draftId": draft["draftId"]}


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if member.name.endswith(("/locks", ".log")) else member


def main(output):
    os.environ["TEST_SECRET"] = "secret"
    with tempfile.TemporaryDirectory() as folder, Server("dovecot") as server:
        write_mail(home := Path(folder), ImapStore(server))
        subprocess.run([*COMMAND, "index", "--home", home], check=True)
        (home / "given-out.json").write_text(json.dumps(anyio.run(what_was_given_out, home)))
        subprocess.run([*COMMAND, "index", "--home", home], check=True)
        with tarfile.open(output, "w:xz") as archive:
            archive.add(home, "home", filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
