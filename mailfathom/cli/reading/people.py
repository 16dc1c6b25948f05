"""The command `people`."""

from argparse import Namespace
from textwrap import indent

from mailfathom.api.tools.people import Card
from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.layout import suggest, table, tell_notices
from mailfathom.cli.reading.options import filters_of, print_json
from mailfathom.cli.terminal import BOLD, CYAN, DIM, page, styled
from mailfathom.model.wording import counted
from mailfathom.rendering.concise.sheet import day
from mailfathom.rendering.detailed import detailed


def run_people(arguments: Namespace) -> None:
    result = mailbox_of(arguments).find_people(
        " ".join(arguments.name), limit=arguments.limit, **filters_of(arguments)
    )
    if arguments.json:
        print_json(detailed(result))
        return
    if not result.card:
        tell_notices([*result.notices, "Nobody is called that."])
        return
    addresses = table(
        ["wrote", "got", "last", "address", "names"],
        [
            (
                one.from_count,
                one.to_count,
                day(one.last_contact_at),
                one.address,
                ", ".join(one.names),
            )
            for one in result.people
        ],
    )
    page([*_card(result.card), "", *addresses])
    others = result.total_count - len(result.people)
    more = [f"{others:,} more fit. Give more of the name, or raise --limit."] if others else []
    tell_notices([*result.notices, *more])
    suggest(arguments, "List their mail", "list", "--filter", f"with:{result.people[0].address}")


def _card(card: Card) -> list[str]:
    threads = table(
        ["thread", "last mail", "subject"],
        [(one.thread_id, day(one.last_received_at), one.subject) for one in card.recent_threads],
    )
    from_me = f" ({card.from_me_count:,} from you)" if card.from_me_count else ""
    return [
        f"{styled(card.name, BOLD)} {styled(', '.join(card.addresses), CYAN)}".lstrip(),
        f"Wrote {counted(card.from_count, 'mail')} and got {card.to_count:,}{from_me},"
        f" from {day(card.first_contact_at)} to"
        f" {day(card.last_contact_at)}.",
        styled(indent(card.signature + "\n", "    "), DIM) if card.signature else "",
        *threads,
    ]
