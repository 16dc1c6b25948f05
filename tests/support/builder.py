"""Invented mail."""

from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime
from itertools import count

ME = "Kim <kim@example.org>"
ANA = "Ana Ruiz <ana@example.com>"
_numbers = count(1)


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def mail(
    subject="Hello", text="Some words.", *, html=None, files=(), date=None, id=None, **headers
):
    """Headers are keywords, as in in_reply_to="<a@x>"; None leaves one out. `sender` is From."""
    number = next(_numbers)
    date = date or datetime(2024, 3, 1, tzinfo=UTC) + timedelta(minutes=number)
    fields = {
        "from": headers.pop("sender", ANA),
        "to": ME,
        "subject": subject,
        "date": format_datetime(date) if isinstance(date, datetime) else date,
        "message_id": f"<{id or number}@example.com>",
    } | headers
    message = EmailMessage()
    for name, value in fields.items():
        if value is not None:
            message[name.replace("_", "-").title()] = value
    if text is not None:
        message.set_content(text)
    if html is not None:
        (message.set_content if text is None else message.add_alternative)(html, subtype="html")
    for name, content, *media_type in files:
        main, sub = (*media_type, "application/octet-stream")[0].split("/")
        message.add_attachment(content, main, sub, filename=name)
    return message.as_bytes()
