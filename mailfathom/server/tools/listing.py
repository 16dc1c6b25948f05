"""The tools that go through all the mail that passes some filters."""

import time

import numpy as np

from mailfathom.library import Library
from mailfathom.mail.ids import thread_id
from mailfathom.reading import counts, listing, pending, people
from mailfathom.reading.cursors import Page, page_of
from mailfathom.search.selection import Shown, select
from mailfathom.server import budget, wire
from mailfathom.server.fence import Fence
from mailfathom.server.wire import Json
from mailfathom.sources.source import Flag


def paged(name: str, items: list[Json], page: Page, total: str = "totalCount") -> Json:
    """The items that fit, and the cursor that goes on after the last of them."""
    items = budget.fitting(items, budget.BUDGET - 1000)
    cursor = page.cursors[len(items) - 1] if items else None
    return {name: items, total: page.total} | ({"nextCursor": cursor} if cursor else {})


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
        return {
            **paged("emails", [wire.summary(view, shown) for shown in mails], page),
            **wire.freshness(view, selection),
            "includedJunkMail": request.include_junk_mail,
            "notices": wire.notices(view, selection, has_mail_text=bool(mails)),
        }


def triage_emails(library: Library, request: listing.TriageRequest) -> Json:
    """Skim many mails in one call, newest first: sender, subject and the start of each body. For
    summarising an inbox, or with around for collecting one figure from many receipts
    (list_accounts shows whether they have a folder)."""
    with library.view() as view:
        selection, fence = select(view, request), Fence()
        mails, page = listing.list_mail(view, selection, request)
        rows = []
        for shown in mails:
            text, length, has_word = listing.excerpt(
                shown.mail.body, request.head_chars, request.around
            )
            fitted = budget.fitting_text(text, 12_000) if request.head_chars > 1000 else text
            rows.append(
                _slim(shown)
                | wire.filled(
                    {
                        "text": fence.around(fitted) if text and request.head_chars else None,
                        "characters": length
                        if length > request.head_chars or fitted != text
                        else None,
                        "aroundFound": has_word if request.around else None,
                        "hiddenTextRemoved": shown.mail.body.had_hidden_text or None,
                    }
                )
            )
        own = [
            "Texts leave out quoted mail and signatures; characters is the length of a cut one."
            " get_email_content has the rest."
        ]
        return {
            **paged("emails", rows, page),
            "notices": wire.notices(view, selection, own * bool(rows), bool(rows)),
        }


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
                        "snippet": listing.excerpt(shown.mail.body, 200)[0],
                    }
                ),
            }
            for shown in selection.show(view, rows[page.positions].tolist())
        ]
        return {
            **paged("threads", threads, page),
            "notices": wire.notices(view, selection, notices, bool(threads)),
        }


def count_emails(library: Library, request: counts.CountRequest) -> Json:
    """Count mail exactly, in all or by group: who writes most, how much a month."""
    with library.view() as view:
        selection = select(view, request)
        result: Json = {"totalCount": int(np.count_nonzero(selection.messages))}
        label = {"folder": "accountId", "thread": "subject"}.get(request.group_by or "", "name")
        if request.group_by:
            groups, page = counts.count_groups(view, selection, request, request.group_by)
            items = [
                wire.filled({"key": g.key, label: wire.shortened(g.label, 200), "count": g.size})
                for g in groups
            ]
            result |= paged("groups", items, page, "groupCount")
        has_text = request.group_by in ("sender", "recipient", "thread")
        return result | {"notices": wire.notices(view, selection, has_mail_text=has_text)}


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
            ]
        )
        more = ["More people fit: give more of the name, or raise resultLimit."] * (
            total > len(listed)
        )
        return {
            "people": listed,
            "totalCount": total,
            "notices": wire.notices(view, selection, more, bool(listed)),
        }
