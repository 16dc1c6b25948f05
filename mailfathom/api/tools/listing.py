"""The tools that go through all the mail that passes some filters."""

import time

import numpy as np

from mailfathom.backends.common.source import Flag
from mailfathom.model.ids import thread_id
from mailfathom.query.filter.selection import Shown, select
from mailfathom.query.read import counts, listing, pending, people
from mailfathom.query.read.cursors import Page, page_of
from mailfathom.rendering import budget
from mailfathom.rendering.detailed import common as wire
from mailfathom.rendering.detailed.common import Json
from mailfathom.rendering.fence import Fence
from mailfathom.workspace import Library

_SHORTER_HEADS = range(550, 150, -50)


def paged(name: str, items: list[Json], page: Page, rest: Json, total: str = "totalCount") -> Json:
    """Return a result with the items that fit, and the cursor that goes on after the last."""
    items = budget.fitting(items, budget.room_beside(rest))
    cursor = page.cursors[len(items) - 1] if items else None
    return {name: items, total: page.total} | ({"nextCursor": cursor} if cursor else {}) | rest


def list_emails(library: Library, request: listing.ListRequest) -> Json:
    """List every mail that passes the filters, by date, without bodies: today's, unread or flagged
    mail, or all from someone. filter takes words (all required), "phrases", from: to: with: (names,
    addresses, domains or me), subject: is: tag: folder: account: list: id: thread: attachment:
    mimetype:, date:2026-01-05..2026-02 (also today, yesterday, 7d..), and, or, not and ( )."""
    with library.view() as view:
        selection = select(view, request)
        mails, page = listing.list_mail(
            view, selection, request, request.direction == "oldestFirst"
        )
        rest = {
            **wire.freshness(view, selection),
            "includedJunkMail": request.include_junk_mail,
            "notices": wire.notices(view, selection, has_mail_text=bool(mails)),
        }
        return paged("emails", [wire.summary(view, shown) for shown in mails], page, rest)


def triage_emails(library: Library, request: listing.TriageRequest) -> Json:
    """Skim many mails in one call, newest first: sender, subject and the start of each body. For
    summarising an inbox, or with around for collecting one figure from many receipts
    (list_accounts shows whether they have a folder)."""
    with library.view() as view:
        selection, fence = select(view, request), Fence()
        mails, page = listing.list_mail(view, selection, request)
        note = (
            "Texts leave out quoted mail and signatures; characters is the length of a cut one."
            " get_email_content has the rest."
        )
        rest = {"notices": wire.notices(view, selection, [note] if mails else [], bool(mails))}
        texts = [listing.Excerpts(shown.mail.body, request.around) for shown in mails]
        slim = list(map(_slim, mails))

        def rows_with(length: int) -> list[Json]:
            return [
                row | _triage_text(shown, text, length, fence, request.around)
                for shown, row, text in zip(mails, slim, texts, strict=True)
            ]

        rows, room = rows_with(request.head_chars), budget.room_beside(rest)
        # Unless a length was asked for, shorter texts are better than a second call.
        if "head_chars" not in request.model_fields_set and budget.tokens_in(rows) > room:
            for length in _SHORTER_HEADS:
                notice = f"Texts are cut at {length} characters to fit; headChars gives more."
                if budget.tokens_in([shorter := rows_with(length), notice]) <= room:
                    rows = shorter
                    rest["notices"].insert(0, notice)
                    break
        return paged("emails", rows, page, rest)


def _triage_text(
    shown: Shown, texts: listing.Excerpts, length: int, fence: Fence, around: str
) -> Json:
    text = texts.of_length(length)
    fitted = budget.fitting_text(text, 6000) if length > 1000 else text
    is_cut = len(texts.whole) > length or fitted != text
    return wire.filled(
        {
            "text": fence.around(fitted) if text and length else None,
            "characters": len(texts.whole) if is_cut else None,
            "aroundFound": texts.has_word if around else None,
            "hiddenTextRemoved": shown.mail.body.had_hidden_text or None,
        }
    )


def _slim(shown: Shown) -> Json:
    mail = shown.mail
    return wire.filled(
        {
            "storedEmailId": mail.stored_id,
            "senderAddress": mail.sender.address or mail.sender.name,
            "sentVia": mail.via,
            "subject": wire.shortened(mail.subject, 200),
            "receivedAt": wire.iso(mail.received_at),
            "unread": not shown.location.flags & Flag.SEEN or None,
            "flagged": bool(shown.location.flags & Flag.FLAGGED) or None,
            "draft": shown.is_draft or None,
            "attachmentCount": len(mail.attachment_names) or None,
            "pictureCount": mail.picture_count or None,
        }
    )


def list_pending(library: Library, request: pending.PendingRequest) -> Json:
    """Threads where a reply is due, oldest first. owed: a person wrote to the user, who has not
    answered. waiting: the user wrote last. Newsletters and automatic mail are left out; judge
    from the snippet whether a reply is really needed. Last 30 days unless dates are given."""
    with library.view() as view:
        selection = select(view, request)
        rows, notices = pending.pending(view, selection, request)
        page = page_of(
            request,
            request.cursor,
            request.page_size,
            view.catalog.messages("received_at")[rows],
            rows,
        )
        threads = [
            {
                "threadId": thread_id(shown.mail.thread),
                **_slim(shown),
                **wire.filled(
                    {
                        "senderDisplayName": shown.mail.sender.name,
                        "toAddresses": [person.address for person in shown.mail.first_to],
                        "daysAgo": max(0, int(time.time() - shown.mail.received_at) // 86_400),
                        "snippet": listing.Excerpts(shown.mail.body).of_length(200),
                    }
                ),
            }
            for shown in selection.show(view, rows[page.positions].tolist())
        ]
        rest = {"notices": wire.notices(view, selection, notices, bool(threads))}
        return paged("threads", threads, page, rest)


def count_emails(library: Library, request: counts.CountRequest) -> Json:
    """Count mail exactly, in all or by group: who writes most, how much a month."""
    with library.view() as view:
        selection = select(view, request)
        has_text = request.group_by in ("sender", "recipient", "thread")
        result: Json = {
            "totalCount": int(np.count_nonzero(selection.messages)),
            "notices": wire.notices(view, selection, has_mail_text=has_text),
        }
        label = {"folder": "accountId", "thread": "subject"}.get(request.group_by or "", "name")
        if request.group_by:
            groups, page = counts.count_groups(view, selection, request, request.group_by)
            items = [
                wire.filled({"key": g.key, label: wire.shortened(g.label, 200), "count": g.size})
                for g in groups
            ]
            return paged("groups", items, page, result, "groupCount")
        return result


def find_people(library: Library, request: people.PeopleRequest) -> Json:
    """Find someone's address by name, with how much mail went each way and when last."""
    with library.view() as view:
        selection = select(view, request)
        found, total = people.find_people(view, selection, request)
        listed = budget.fitting(
            [
                wire.filled(
                    {
                        "address": person.address,
                        "names": person.names,
                        "fromCount": person.sent,
                        "toCount": person.received,
                        "lastContactAt": wire.iso(person.last_contact),
                    }
                )
                for person in found
            ],
            budget.room_beside(wire.notices(view, selection)),
        )
        more = ["More people fit: give more of the name, or raise resultLimit."] * (
            total > len(listed)
        )
        return {
            "people": listed,
            "totalCount": total,
            "notices": wire.notices(view, selection, more, bool(listed)),
        }
