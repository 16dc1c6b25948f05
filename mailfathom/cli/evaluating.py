"""The command `eval`, which measures the quality of search on a file of queries."""

from argparse import Namespace
from pathlib import Path

from mailfathom.cli.context import mailbox_of
from mailfathom.cli.reading.options import print_json
from mailfathom.cli.terminal import progress_bar
from mailfathom.evaluation import report
from mailfathom.evaluation.harness import evaluate
from mailfathom.evaluation.queries import read_queries


def run_eval(arguments: Namespace) -> None:
    path = Path(arguments.queries)
    result = evaluate(mailbox_of(arguments), read_queries(path), progress_bar)
    if arguments.json:
        print_json(result)
    else:
        print(report.as_text(result))
    if arguments.html:
        Path(arguments.html).write_text(
            report.as_page(result, f"MailFathom on {path.name}"), "utf-8"
        )
