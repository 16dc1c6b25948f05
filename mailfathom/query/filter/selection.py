"""The mail that a request's filters leave. Every tool starts from such a selection."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from mailfathom.index.memo import Memo
from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Mask
from mailfathom.model.errors import Refused
from mailfathom.model.location import Flag
from mailfathom.model.message import Field, Trait
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.expression import Expression, Group, parse_filter
from mailfathom.query.filter.filters import Filters, Scoped
from mailfathom.query.filter.terms import TERMS, Term

_FILTER_NAMES = [field.name for field in fields(Filters)]


@dataclass(frozen=True)
class Selection:
    locations: Mask
    messages: Mask
    folders: frozenset[int]  # The filters do not rule these out by name.
    notices: tuple[str, ...]


def select(snapshot: Snapshot, filters: Scoped, operators: str = "") -> Selection:
    """Return what passes the filters, and also the `operators` that stood in a query's text."""
    if snapshot.accounts.withheld:
        raise Refused(" ".join(snapshot.accounts.withheld.values()))
    values = repr([getattr(filters, name, None) for name in _FILTER_NAMES])
    minute = int(time.time() / 60)  # A filter such as "date:1h.." moves with the clock.
    # Selections have a memo of their own, so that they do not push out what is costlier to make.
    recent = snapshot.until_mail_changes("selections", lambda: Memo(capacity=8))
    return recent.get((values, operators, minute), lambda: _select(snapshot, filters, operators))


def everything(snapshot: Snapshot) -> Selection:
    """Return all that may be served. No scope and no junk folder hides a mail that is asked for."""

    def compute() -> Selection:
        where = Conditions(snapshot)
        served = where.served()
        return Selection(served, where.messages_in(served), frozenset(snapshot.folders), ())

    return snapshot.until_mail_changes("everything", compute)


def locations_matching(where: Conditions, text: str) -> Mask:
    """Return the locations that a text in the filter language selects."""
    expression = parse_filter(text)
    if " OR " in text and isinstance(expression, Group) and _mixes_and_with_or(expression):
        where.notices.append(
            "In filter, `a OR b c` means `a OR (b c)`, unlike in Gmail. Use brackets to be sure."
        )
    return _matching(where, expression)


def _mixes_and_with_or(either: Group) -> bool:
    groups = [member for member in either.members if isinstance(member, Group)]
    return len(groups) > 1 and any(len(group.members) > 1 for group in groups)


def _matching(where: Conditions, expression: Expression) -> Mask:
    if isinstance(expression, Term):
        return TERMS[expression.name].match(where, expression)
    masks = [_matching(where, member) for member in expression.members]
    if expression.operator == "not":  # "not folder:Inbox" means in no inbox, wherever else.
        return ~where.of_same_messages(masks[0] & where.served())
    combine = np.all if expression.operator == "and" else np.any
    return np.asarray(combine(masks, axis=0))


def _select(snapshot: Snapshot, filters: Scoped, operators: str) -> Selection:
    where = Conditions(snapshot)
    accounts, names = (
        (filters.accounts, filters.folders) if isinstance(filters, Filters) else ([], [])
    )
    folders = where.folders_of(accounts or snapshot.config.accounts)
    if names:
        folders &= {folder for name in names for folder in where.folders_named(name)}
    locations = where.served() & where.in_folders(folders)
    for condition in _conditions(where, filters):
        locations &= condition
    if operators:
        locations &= locations_matching(where, operators)
    if not filters.include_junk_mail:
        junk_folders = {folder for folder in folders if snapshot.folders[folder].role == "Junk"}
        without_junk = locations & ~where.junk()
        if (locations.any() and not without_junk.any()) or (junk_folders and names):
            where.notices.append(
                "Junk mail was left out. Naming its folder does not include it;"
                " includeJunkMail does."
            )
        locations, folders = without_junk, folders - junk_folders
    return Selection(
        locations, where.messages_in(locations), frozenset(folders), tuple(where.notices)
    )


def _conditions(where: Conditions, filters: Scoped) -> Iterator[Mask]:
    if isinstance(filters, Filters):
        yield from _of_arguments(where, filters)
    if filters.filter.strip():
        yield locations_matching(where, filters.filter)
    if (scope := filters.scope or where.snapshot.config.search.default_scope or "all") != "all":
        yield _in_scope(where, scope)
        where.notices.append(
            f'Only mail in the scope "{scope}" was considered; scope "all" lifts that.'
        )


def _of_arguments(where: Conditions, filters: Filters) -> Iterator[Mask]:
    people = where.snapshot.people
    if filters.sender_address:
        yield where.sent_by(people.with_address(filters.sender_address))
    if filters.recipient_address:
        yield where.sent_to(people.with_address(filters.recipient_address), Field.TO, Field.CC)
    if filters.subject_fragment:
        yield where.of_rows(where.snapshot.messages.with_subject_fragment(filters.subject_fragment))
    if filters.keyword:
        yield where.with_keyword(filters.keyword)
    if filters.received_on_or_after or filters.received_before:
        yield where.received(*filters.period)
    if filters.is_remotely_seen is not None:
        yield where.flagged(Flag.SEEN) == filters.is_remotely_seen
    if filters.is_remotely_flagged is not None:
        yield where.flagged(Flag.FLAGGED) == filters.is_remotely_flagged
    if filters.has_attachments is not None:
        yield where.with_trait(Trait.HAS_ATTACHMENTS) == filters.has_attachments


def _in_scope(where: Conditions, name: str) -> Mask:
    scopes = where.snapshot.config.scopes
    if name not in scopes:
        raise Refused(f"There is no scope {name[:80]!r}. There are: {', '.join(['all', *scopes])}.")
    try:
        return locations_matching(where, scopes[name].filter)
    except Refused as error:
        raise Refused(f"The scope {name!r} in the config cannot be applied. {error}") from None
