"""Has the real Thunderbird write the profile that tests/test_thunderbird.py reads.

    python -m tests.backends.thunderbird.make_profile

It needs Debian's `thunderbird`. Only the mail store of the profile is kept.
"""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from tests.support.builder import mail
from tests.support.servers import Server, free_port
from tests.support.stores import ImapStore

PROFILES = Path(__file__).parent
STORES = {"mbox": "berkeleystore", "maildir": "maildirstore"}
INBOX = ("Unread", "Read", "Starred", "Tagged", "Deleted", "Moved", "Größe (a$b)")

SCRIPT = """
const done = arguments[arguments.length - 1];
const { MailServices } = ChromeUtils.importESModule("resource:///modules/MailServices.sys.mjs");
const { setTimeout } = ChromeUtils.importESModule("resource://gre/modules/Timer.sys.mjs");
const pause = () => new Promise(resolve => setTimeout(resolve, 2500));
(async () => {
  const server = MailServices.accounts.allServers.find(server => server.type == "imap");
  server.password = "secret";
  server.performExpand(null);
  await pause();
  const folder = name => server.rootFolder.getChildNamed(name);
  const inbox = server.rootFolder.getFolderWithFlags(Ci.nsMsgFolderFlags.Inbox);
  const about = subject => [...inbox.messages].filter(m => m.mime2DecodedSubject == subject);
  const download = async folder => {
    folder.setFlag(Ci.nsMsgFolderFlags.Offline);
    folder.updateFolder(null);
    await pause();
    folder.downloadAllForOffline(null, null);
    await pause();
  };
  await download(inbox);
  folder("Online").clearFlag(Ci.nsMsgFolderFlags.Offline);
  folder("Online").updateFolder(null);
  inbox.markMessagesRead(about("Read"), true);
  inbox.markMessagesFlagged(about("Starred"), true);
  inbox.addKeywordsToMessages(about("Tagged"), "$label2");
  await pause();
  inbox.deleteMessages(about("Deleted"), null, true, false, null, false);
  await pause();
  MailServices.copy.copyMessages(inbox, about("Moved"), folder("Private"), true, null, null, false);
  await pause();
  await download(folder("Private"));
})().then(() => done("ok"), error => done(String(error)));
"""


class Marionette:
    """Thunderbird's remote control, which speaks LENGTH:JSON over TCP."""

    def __init__(self, port):
        for _ in range(300):
            with suppress(ConnectionRefusedError):
                self._stream = socket.create_connection(("127.0.0.1", port)).makefile("rwb")
                break
            time.sleep(0.2)
        self._receive()

    def close(self):
        self._stream.close()

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert not error, error
        return result


def write_profile(profile, imap, store, port):
    server = {
        "type": "imap",
        "hostname": "127.0.0.1",
        "port": imap.server.port,
        "userName": imap.user,
        "name": "Work",
        "socketType": 0,
        "authMethod": 3,
        "using_subscription": False,
        "login_at_startup": False,
        "autosync_offline_stores": False,
        "storeContractID": f"@mozilla.org/msgstore/{store};1",
    }
    preferences = {f"mail.server.server1.{key}": value for key, value in server.items()} | {
        "mail.account.account1.server": "server1",
        "mail.account.account1.identities": "id1",
        "mail.accountmanager.accounts": "account1",
        "mail.identity.id1.useremail": "kim@example.org",
        "marionette.port": port,
        # Everything but the test server on loopback goes to a proxy that does not exist.
        "network.proxy.type": 1,
        "network.proxy.socks": "127.0.0.1",
        "network.proxy.socks_port": free_port(),
        "network.proxy.socks_remote_dns": True,
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))


def make(name, store, dovecot):
    imap, port = ImapStore(dovecot), free_port()
    for subject in INBOX:
        imap.deliver("INBOX", mail(subject, "From here on\nit is text."), seen=False)
    imap.deliver("Private", mail("Diagnosis"))
    imap.deliver("Online", mail("Never downloaded"))
    with tempfile.TemporaryDirectory() as folder:
        write_profile(profile := Path(folder), imap, store, port)
        options = "--headless --marionette --remote-allow-system-access --profile".split()
        with subprocess.Popen(["thunderbird", *options, profile]), closing(Marionette(port)) as app:
            app.call("WebDriver:NewSession", capabilities={"timeouts": {"script": 120_000}})
            app.call("Marionette:SetContext", value="chrome")
            try:
                result = app.call("WebDriver:ExecuteAsyncScript", script=SCRIPT, args=[])
            finally:
                app.call("Marionette:Quit", flags=["eForceQuit"])
        assert result["value"] == "ok", result
        shutil.rmtree(PROFILES / name, ignore_errors=True)
        shutil.copytree(profile / "ImapMail", PROFILES / name / "ImapMail")


if __name__ == "__main__":
    with Server("dovecot") as dovecot:
        for name, store in STORES.items():
            make(name, store, dovecot)
