"""Lets a result name the page on which a person can check it, where a server has that page."""

from contextvars import ContextVar

# This is an address such as http://127.0.0.1:8765, with no token. A server sets it for each call.
PAGE: ContextVar[str] = ContextVar("page", default="")


def page_url(stored_email_id: str) -> str:
    return f"{page}/mail/{stored_email_id}" if (page := PAGE.get()) else ""
