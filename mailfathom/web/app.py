"""The addresses of the page, and what each shows."""

import logging
from collections.abc import Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from mailfathom.api.errors import plain_errors
from mailfathom.api.mailbox import Mailbox
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.web.guard import Guard
from mailfathom.web.templating import render
from mailfathom.web.views import files, lists, reading, searching, status

View = Callable[[Mailbox, Request], Response]

_log = logging.getLogger(__name__)
_VIEWS: dict[str, View] = {
    "/": searching.search,
    "/thread/{id}": reading.conversation,
    "/mail/{id}": reading.conversation,
    "/mail/{id}/original": reading.original,
    "/mail/{id}/html": files.original_html,
    "/mail/{id}/eml": files.original_mail,
    "/mail/{id}/files/{position:int}": files.attachment,
    "/mail/{id}/files/{position:int}/view": reading.attachment,
    "/attachments": lists.attachments,
    "/people": lists.people,
    "/subscriptions": lists.subscriptions,
    "/pending": lists.pending,
    "/agenda": lists.agenda,
    "/status": status.status,
}


def create_page(mailbox: Callable[[], Mailbox], token: str, host: str = "127.0.0.1") -> Guard:
    """Return the page as an ASGI app. `mailbox` is called for each request, in a thread."""

    def endpoint(view: View) -> Callable[[Request], Response]:
        def answer(request: Request) -> Response:
            try:
                with plain_errors():
                    return view(mailbox(), request)
            except MailFathomError as error:
                return _failure(request, error)

        return answer

    routes = [
        *(Route(path, endpoint(view)) for path, view in _VIEWS.items()),
        Route("/sync", endpoint(status.sync), methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("mailfathom.web", "static")])),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={404: _not_found}), token, host)


def _failure(request: Request, error: MailFathomError) -> Response:
    if not isinstance(error, Refused):  # A refusal may quote the query, so it is not logged.
        _log.error("The page: %s", error)
        title, status_code = "Something went wrong", 500
    elif "id" in request.path_params:
        title, status_code = "This cannot be shown", 404
    else:
        title, status_code = "That did not work", 400
    query = request.query_params.get("q", "")
    return render("error", status_code, title=title, message=str(error), query=query)


def _not_found(request: Request, error: Exception) -> Response:
    return render("error", 404, title="There is no such page", message="", query="")
