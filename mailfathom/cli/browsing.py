"""The command `web`."""

import socket
import threading
import webbrowser
from argparse import Namespace

from mailfathom.api.mailbox import Mailbox
from mailfathom.api.setup.preflight import check_config
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.terminal import tell
from mailfathom.model.errors import Refused
from mailfathom.system.http import listen, run_server, token_in
from mailfathom.system.logs import log_to
from mailfathom.web.app import create_page

_HOST = "127.0.0.1"
_USUAL_PORT = 8766  # Bookmarks last only if the port stays the same.


def run_web(arguments: Namespace) -> None:
    # While a model is first downloaded, a search goes by words rather than wait.
    mailbox = mailbox_of(arguments, download_patience=1)
    check_config(mailbox.home)
    serve_page(mailbox, arguments, keeps_fresh=not arguments.no_sync)


def serve_page(mailbox: Mailbox, arguments: Namespace, keeps_fresh: bool) -> None:
    home, listener = mailbox.home, _listener(arguments.port)
    log_to(home)
    token = token_in(home, home.page_token_file)
    page = create_page(lambda: mailbox, token)
    address = f"http://{_HOST}:{listener.getsockname()[1]}/?token="
    print(address + token, flush=True)
    tell("The page is at that address, for this machine only. Ctrl-C stops it.")
    if keeps_fresh:
        mailbox.keep_fresh()
    threading.Thread(target=mailbox.warm_up, daemon=True).start()
    if not arguments.no_open:  # A browser for the terminal does not return until it is closed.
        threading.Thread(
            target=webbrowser.open, args=[address + page.ticket()], daemon=True
        ).start()
    run_server(page, listener)


def _listener(port: int | None) -> socket.socket:
    if port is None:
        try:
            return listen(_HOST, _USUAL_PORT)
        except Refused:
            return listen(_HOST, 0)
    if not 0 <= port <= 65_535:
        raise Refused("--port takes a number from 0 to 65535.")
    return listen(_HOST, port)
