"""Drafts in Apple's Mail, through one constant script. Every value is an argument."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from mailfathom.backends.common.writer import Writer
from mailfathom.model.draft import ComposedDraft, Draft, DraftPlace
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.system.files import private_folder, write_new

# After the first four, the arguments come in threes: a kind, an address or a path, and a name.
SCRIPT = """on run argv
  set isShown to (item 4 of argv is "true")
  set hasFiles to false
  tell application "Mail"
    set theDraft to make new outgoing message with properties ¬
      {sender:item 1 of argv, subject:item 2 of argv, content:item 3 of argv, visible:isShown}
  end tell
  repeat with i from 5 to (count of argv) by 3
    set {theKind, theValue, theName} to items i thru (i + 2) of argv
    if theKind is "file" then set theFile to (POSIX file theValue) as alias
    tell application "Mail" to tell theDraft
      if theKind is "to" then
        make new to recipient at end of to recipients ¬
          with properties {address:theValue, name:theName}
      else if theKind is "cc" then
        make new cc recipient at end of cc recipients ¬
          with properties {address:theValue, name:theName}
      else if theKind is "bcc" then
        make new bcc recipient at end of bcc recipients ¬
          with properties {address:theValue, name:theName}
      else
        tell content to make new attachment with properties {file name:theFile} ¬
          at after last paragraph
        set hasFiles to true
      end if
    end tell
  end repeat
  if hasFiles then delay 1
  tell application "Mail"
    save theDraft
    if isShown then
      activate
    else
      close theDraft saving no
    end if
  end tell
end run"""
_MAX_BODY_BYTES = 120_000  # The body has to fit in one command-line argument.
_TIMEOUT_SECONDS = 50


class MailAppWriter(Writer):
    def save_draft(self, composed: ComposedDraft, scratch: Path) -> DraftPlace:
        _run_script(composed.draft, composed.opens_window, scratch)
        notices = [
            "Saved in Mail, not sent. Mail uploads it if the account is synced. It cannot be"
            " updated from here.",
            "iOS may show a scripted draft as a quotation; an IMAP or JMAP account avoids that.",
        ]
        if composed.draft.references:
            notices.append("Mail does not link a scripted draft to the thread that it answers.")
        return DraftPlace("Drafts in Mail", "", notices)


def _run_script(draft: Draft, open_window: bool, scratch: Path) -> None:
    if draft.files and not open_window:
        raise Refused("Apple Mail takes attachments only with openComposeWindow true.")
    if len(draft.body.encode()) > _MAX_BODY_BYTES:
        raise Refused(
            f"Apple Mail takes a body of at most {_MAX_BODY_BYTES:,} bytes. Set quoteOriginal"
            " false, or shorten it."
        )
    if not (osascript := shutil.which("osascript")):
        raise Refused("Drafts in Apple Mail need macOS: osascript was not found.")
    arguments = [str(draft.sender), draft.subject, draft.body, str(open_window).lower()]
    for kind, people in (("to", draft.to), ("cc", draft.cc), ("bcc", draft.bcc)):
        for address, name in people:
            arguments += [kind, address, name]
    # Mail may read a file as late as when the window is closed, so copies stay for a day.
    folder = _fresh_folder(scratch)
    for file in draft.files:
        path = write_new(folder, file.name, file.content)
        arguments += ["file", str(path), ""]
    try:
        done = subprocess.run(
            [osascript, "-e", SCRIPT, "--", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise MailFathomError(
            "Mail did not answer. Look for a dialog there, and at its drafts, before trying again."
        ) from None
    if b"-1743" in done.stderr:  # This is Apple's errAEEventNotPermitted.
        raise Refused(
            "macOS does not let this program control Mail. Allow it under System Settings >"
            " Privacy & Security > Automation."
        )
    if done.returncode:
        raise MailFathomError(
            "Mail could not make the draft. Check that it is set up with the sender's address."
        )


def _fresh_folder(scratch: Path) -> Path:
    parent = private_folder(scratch)
    for old in parent.iterdir():
        if old.stat().st_mtime < time.time() - 86_400:
            shutil.rmtree(old)
    return Path(tempfile.mkdtemp(dir=parent))
