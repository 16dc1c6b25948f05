"""A conversation, the original of one mail, and an attachment."""

from starlette.requests import Request
from starlette.responses import Response

from mailfathom.api.browsing.conversations import PAGE_SIZE
from mailfathom.api.mailbox import Mailbox
from mailfathom.api.tools.content import Email
from mailfathom.model.errors import NO_SUCH_MAIL, Refused
from mailfathom.web.body import blocks_of, files_beside
from mailfathom.web.media import could_run, is_pdf, picture_type
from mailfathom.web.templating import render
from mailfathom.web.views.files import SANDBOX
from mailfathom.web.views.parameters import number, text

_MOST_CHARACTERS = 200_000  # So much of an attachment's text is on one page.


def conversation(mailbox: Mailbox, request: Request) -> Response:
    query = text(request, "q")
    thread = mailbox.browse.conversation(
        request.path_params["id"], query_text=query, start_at=number(request, "start")
    )
    mails = []
    for turn in thread.turns:
        blocks = blocks_of(turn)
        mails.append((turn, blocks, files_beside(turn, blocks)))
    return render("conversation", thread=thread, mails=mails, query=query, page_size=PAGE_SIZE)


def original(mailbox: Mailbox, request: Request) -> Response:
    email = _email(mailbox, request)
    return render("original", email=email, sandbox=SANDBOX, query=text(request, "q"))


def attachment(mailbox: Mailbox, request: Request) -> Response:
    email, position = _email(mailbox, request), request.path_params["position"]
    file = next((one for one in email.attachments if one.position == position), None)
    if not file:
        raise Refused("This mail has no such attachment.")
    is_picture = bool(picture_type(file.file_name, file.media_type))
    content, notices = "", []
    if could_run(file.file_name, file.media_type):
        notices.append("A file of this kind could run a script, so it can only be downloaded.")
    elif not is_picture:
        try:
            read = mailbox.read_attachment(email.summary.stored_email_id, position)
            content, notices = read.text[:_MOST_CHARACTERS], read.notices
            if len(read.text) > _MOST_CHARACTERS:
                notices = ["This is only the start of the text. Download the file for all of it."]
        except Refused as error:
            notices.append(str(error))
    return render(
        "attachment",
        email=email,
        file=file,
        content=content,
        notices=notices,
        is_picture=is_picture,
        is_pdf=is_pdf(file.file_name, file.media_type),
        query=text(request, "q"),
    )


def _email(mailbox: Mailbox, request: Request) -> Email:
    emails = mailbox.get_email_content([request.path_params["id"]], head_chars=0).emails
    if not emails:
        raise Refused(NO_SUCH_MAIL)
    return emails[0]
