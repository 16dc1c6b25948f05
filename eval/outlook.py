"""Outlook's files, and a large archive."""

import gzip
import re
import subprocess
import time
from email import message_from_bytes

from eval.bench import MAILFATHOM, Bench, row, run, run_watched
from eval.corpora import varied
from mailfathom import Mailbox

ARCHIVED_MAILS = 100_000


def data_files(bench):
    """Mails in each .pst file: ours, readpst's, and how many have the same Message-ID"""
    for path in sorted(bench.corpus("outlook").rglob("*.pst")):
        home, folder = bench.fresh("outlook-home"), bench.fresh("readpst")
        run(MAILFATHOM, "index", path, "--home", home, "--lexical")
        subprocess.run(["readpst", "-q", "-e", "-t", "e", "-o", folder, path], check=True)
        theirs = [message_from_bytes(one.read_bytes()) for one in folder.rglob("*.eml")]
        ours = Mailbox(home, lexical=True).list_emails(page_size=100).emails
        their_ids = {str(message["message-id"]).strip() for message in theirs}
        same = sum(email.internet_message_id in their_ids for email in ours)
        row(path.name, len(ours), len(theirs), same)


def archive(bench):
    """A gzipped mbox: MB unpacked, mails, seconds, most MB of memory, ms to read an original"""

    def write(folder):
        with gzip.open(folder / "all.mbox.gz", "wb", compresslevel=1) as file:
            for raw in varied(bench.files("spamassassin-ham"), ARCHIVED_MAILS):
                escaped = re.sub(rb"(?m)^(>*From )", rb">\1", raw.removeprefix(b"From "))
                file.write(b"From - Mon Jan  5 09:00:00 2015\nX-Was: " + escaped + b"\n\n")
            (folder / "size").write_text(str(file.tell()))

    folder, home = bench.made("archive", write), bench.fresh("archive-home")
    command = [MAILFATHOM, "index", folder / "all.mbox.gz", "--home", home, "--lexical"]
    seconds, memory = run_watched(*command)
    with Mailbox(home, lexical=True) as mailbox:
        found = mailbox.list_emails(direction="oldestFirst")
        mailbox.prepare_reply(found.emails[0].stored_email_id)
        started = time.perf_counter()
        mailbox.prepare_reply(found.emails[-1].stored_email_id)
        milliseconds = 1000 * (time.perf_counter() - started)
    size = int((folder / "size").read_text()) / 1e6
    row(size, found.total_count, seconds, memory, milliseconds)


if __name__ == "__main__":
    Bench(__doc__, [data_files, archive]).run()
