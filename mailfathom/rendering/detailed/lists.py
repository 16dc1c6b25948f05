"""The JSON of the results that are lists of mail, threads, groups or people."""

from mailfathom.api.tools.counts import Counts
from mailfathom.api.tools.events import Events
from mailfathom.api.tools.listing import EmailList, PendingThreads, Triage, TriagedEmail
from mailfathom.api.tools.people import Card, People
from mailfathom.api.tools.threads import RelatedThreads
from mailfathom.rendering import budget
from mailfathom.rendering.detailed.fields import (
    Json,
    all_fields,
    detailed,
    filled,
    iso,
    item,
    notices,
    paged,
    plain,
    shortened,
)
from mailfathom.rendering.detailed.summaries import freshness, slim, summary
from mailfathom.rendering.fence import Fence

_SHORTER_HEADS = range(550, 50, -50)
_MOST_ADDRESSES = 20
_LONGEST_TEXT = 6000  # One mail of a triage has at most so many tokens.


@detailed.register
def _emails(result: EmailList) -> Json:
    rest = {
        **freshness(result.folder_freshness),
        "includedJunkMail": result.included_junk_mail,
        "notices": notices(result.notices, result.emails),
    }
    return paged("emails", list(map(summary, result.emails)), result, rest)


@detailed.register
def _triage(result: Triage) -> Json:
    fence, sentences = Fence(), list(result.notices)
    if result.emails:
        sentences.append(
            "Texts leave out quoted mail and signatures; characters is the length of a cut one."
            " get_email_content has the rest."
        )
    rest = {"notices": notices(sentences, result.emails)}
    heads = [slim(email.summary) for email in result.emails]

    def rows_with(length: int) -> list[Json]:
        return [
            head | _triage_text(email, length, fence)
            for head, email in zip(heads, result.emails, strict=True)
        ]

    rows, room = rows_with(result.head_chars), budget.room_beside(rest)
    # Unless a length was asked for, shorter texts are better than a second call.
    if not result.is_length_chosen and budget.tokens_in(rows) > room:
        for length in _SHORTER_HEADS:
            notice = f"Texts are cut at {length} characters to fit; headChars gives more."
            if budget.tokens_in([shorter := rows_with(length), notice]) <= room:
                rows = shorter
                rest["notices"].insert(0, notice)
                break
    return paged("emails", rows, result, rest)


def _triage_text(email: TriagedEmail, length: int, fence: Fence) -> Json:
    text, whole = email.excerpts.of_length(length), email.excerpts.whole
    fitted = budget.fitting_text(text, _LONGEST_TEXT) if length > 1000 else text
    return filled(
        {
            "text": fence.around(fitted) if text and length else None,
            "characters": len(whole) if len(whole) > length or fitted != text else None,
            "aroundFound": email.around_found,
            "hiddenTextRemoved": email.hidden_text_removed or None,
        }
    )


@detailed.register
def _pending(result: PendingThreads) -> Json:
    threads = [
        filled(
            {
                "threadId": thread.summary.thread_id,
                **slim(thread.summary),
                "senderDisplayName": thread.summary.sender_display_name,
                "toAddresses": thread.summary.to_addresses,
                "daysAgo": thread.days_ago,
                "snippet": thread.snippet,
            }
        )
        for thread in result.threads
    ]
    return paged("threads", threads, result, {"notices": notices(result.notices, threads)})


@detailed.register
def _related(result: RelatedThreads) -> Json:
    threads = [
        filled(
            {
                "threadId": thread.summary.thread_id,
                "storedEmailId": thread.summary.stored_email_id,
                "subject": budget.fitting_text(thread.summary.subject, 60),
                "senderAddress": budget.fitting_text(thread.summary.sender_address, 40),
                "receivedAt": iso(thread.summary.received_at),
                "relevanceRank": round(thread.relevance_rank, 3),
                "alikeIn": thread.alike_in,
            }
        )
        for thread in result.threads
    ]
    return {"threads": threads, "notices": notices(result.notices, threads)}


@detailed.register
def _counts(result: Counts) -> Json:
    has_mail_text = result.group_by in ("sender", "recipient", "thread", "list")
    rest: Json = {"notices": notices(result.notices, has_mail_text)}
    if not result.group_by:
        return {"totalCount": result.total_count, **rest}
    label = {"folder": "accountId", "thread": "subject"}.get(result.group_by, "name")
    groups = [
        filled({"key": group.key, label: shortened(group.label, 200)})
        | item(group, key=None, label=None)
        for group in result.groups
    ]
    return paged("groups", groups, result, {"groupCount": result.group_count, **rest})


@detailed.register
def _people(result: People) -> Json:
    card = _card(result.card) if result.card else None
    people = budget.fitting(plain(result.people), budget.room_beside([card, result.notices]))
    sentences = list(result.notices)
    if result.total_count > len(people):
        sentences.append("More people fit: give more of the name, or raise resultLimit.")
    return all_fields(result, people=people, card=card, notices=notices(sentences, people))


def _card(card: Card) -> Json:
    return item(
        card,
        addresses=card.addresses[:_MOST_ADDRESSES],
        recent_threads=[item(t, subject=shortened(t.subject, 200)) for t in card.recent_threads],
        signature=card.signature and Fence().around(card.signature),
    )


@detailed.register
def _events(result: Events) -> Json:
    rest = {
        "from": iso(result.start),
        "before": iso(result.end),
        "notices": notices(result.notices, result.events),
    }
    return paged("events", plain(result.events), result, rest)
