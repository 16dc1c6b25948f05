"""Serves what a stranger wrote: attachments, a mail's own HTML, and the mail as a file."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from mailfathom.api.browsing.originals import File
from mailfathom.api.mailbox import Mailbox
from mailfathom.model.errors import Refused
from mailfathom.system.files import safe_name
from mailfathom.web.media import PDF, is_pdf, picture_type
from mailfathom.web.sanitizing import sanitized
from mailfathom.web.templating import render

# A link that is clicked opens a tab of its own, which is all that the sandbox allows.
SANDBOX = "allow-popups allow-popups-to-escape-sandbox"
_POLICY_OF_FRAME = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none';"
    f" base-uri 'none'; frame-ancestors 'self'; sandbox {SANDBOX}"
)
_POLICY_OF_FILE = "default-src 'none'; frame-ancestors 'none'; sandbox"
_POLICY_OF_PDF = "default-src 'none'; frame-ancestors 'none'"  # No viewer opens in a sandbox.


def original_html(mailbox: Mailbox, request: Request) -> Response:
    try:
        html = sanitized(mailbox.browse.original_body(request.path_params["id"]))
        response = render("frame", html=html, problem="")
    except Refused as error:  # The usual page for errors may not be framed.
        response = render("frame", 404, html="", problem=str(error))
    response.headers["Content-Security-Policy"] = _POLICY_OF_FRAME
    response.headers["Referrer-Policy"] = "no-referrer"
    # A sandboxed page that isolates itself could open no link.
    response.headers["Cross-Origin-Opener-Policy"] = "unsafe-none"
    return response


def original_mail(mailbox: Mailbox, request: Request) -> Response:
    return _file(mailbox.browse.original(request.path_params["id"]))


def attachment(mailbox: Mailbox, request: Request) -> Response:
    file = mailbox.browse.attachment(request.path_params["id"], request.path_params["position"])
    if "download" in request.query_params:
        return _file(file)
    if is_pdf(file.name, file.media_type) and file.content.startswith(b"%PDF-"):
        return _file(file, shown_as=PDF)
    return _file(file, shown_as=picture_type(file.name, file.media_type))


def _file(file: File, shown_as: str = "") -> Response:
    disposition = "inline" if shown_as else "attachment"
    headers = {
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(safe_name(file.name))}",
        "Content-Security-Policy": _POLICY_OF_PDF if shown_as == PDF else _POLICY_OF_FILE,
    }
    return Response(
        file.content, headers=headers, media_type=shown_as or "application/octet-stream"
    )
