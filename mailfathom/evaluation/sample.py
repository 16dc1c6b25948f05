"""Writes the sample mailbox, which is kept as TOML in eval/sample, as a Maildir."""

import mimetypes
import tomllib
from email.message import EmailMessage
from email.utils import format_datetime
from pathlib import Path
from typing import Any

from mailfathom.system.platforms import MAILDIR_INFO
from mailfathom.system.shipped import shipped

SAMPLE = shipped("eval/sample")
OWNER = "Kim Larsen <kim@example.org>"
_OFFICE = "application/vnd.openxmlformats-officedocument."
_TYPES = {
    ".docx": f"{_OFFICE}wordprocessingml.document",
    ".xlsx": f"{_OFFICE}spreadsheetml.sheet",
    ".ics": "text/calendar",
}


def write_sample(root: Path) -> Path:
    mails = {
        m["id"]: m
        for path in sorted(SAMPLE.glob("*.toml"))
        for m in tomllib.loads(path.read_text("utf-8"))["mail"]
    }
    for mail in mails.values():
        folder = root / mail.get("folder", "INBOX")
        for part in ("cur", "new", "tmp"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        name = f"{int(mail['date'].timestamp())}.{mail['id']}{MAILDIR_INFO}{mail.get('flags', 'S')}"
        if not (path := folder / "cur" / name).exists():
            path.write_bytes(_compose(mail, mails).as_bytes())
    return root


def _compose(mail: dict[str, Any], mails: dict[str, Any]) -> EmailMessage:
    lineage = [mail["id"]]
    while parent := mails[lineage[0]].get("reply_to"):
        lineage.insert(0, parent)
    *references, own = (f"<{id_}@sample.example>" for id_ in lineage)
    headers = {
        "From": mail["from"],
        "To": mail.get("to", OWNER),
        "Cc": mail.get("cc"),
        "Subject": mail["subject"],
        "Date": format_datetime(mail["date"]),
        "Message-ID": own,
        "In-Reply-To": "".join(references[-1:]),
        "References": " ".join(references),
    }
    message = EmailMessage()
    for name, value in (headers | mail.get("headers", {})).items():
        if value:
            message[name] = value
    if "text" in mail:
        message.set_content(mail["text"])
    if "html" in mail:
        (message.add_alternative if "text" in mail else message.set_content)(
            mail["html"], subtype="html"
        )
    for name in mail.get("attachments", []):
        path = SAMPLE / "attachments" / name
        main, _, sub = str(_TYPES.get(path.suffix) or mimetypes.guess_type(name)[0]).partition("/")
        message.add_attachment(path.read_bytes(), main, sub, filename=name)
    return message
