"""The state of the index, and the one thing that the page can start."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from mailfathom.api.mailbox import Mailbox
from mailfathom.web.templating import link, render
from mailfathom.web.views.parameters import number, text


def status(mailbox: Mailbox, request: Request) -> Response:
    return render(
        "status",
        status=mailbox.index_status(),
        is_followed=mailbox.list_accounts().synchronization_enabled,
        changed=number(request, "changed"),
        is_running=bool(text(request, "running")),
        query="",
    )


def sync(mailbox: Mailbox, request: Request) -> Response:
    result = mailbox.sync_index()
    if result.state == "running":
        return RedirectResponse(link("/status", running=1), 303)
    changed = sum(report.new_or_changed + report.removed for report in result.accounts)
    return RedirectResponse(link("/status", changed=changed), 303)
