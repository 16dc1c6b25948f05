"""What a large index keeps ready always agrees with its rows."""

import numpy as np

from mailfathom import Mailbox
from mailfathom.index import blocks, vectors
from tests.support.builder import mail


def start_ids_before_the_end_of_a_block(box):
    box.mailbox.index_status()
    with box.database() as db:
        for table in ("messages", "locations", "passages", "message_passages"):
            db.rows("INSERT INTO sqlite_sequence VALUES (?, ?)", table, blocks.ROWS - 5)


def assert_blocks_agree_with_rows(box):
    with box.database() as db:
        for kind in blocks._KEPT:
            from_rows = kind.read(db, 0, blocks.ROWS)
            for kept, read in zip(next(blocks.read_from(db, kind, 0)), from_rows, strict=True):
                assert np.array_equal(kept, read), kind
        return db.value("SELECT count(*) FROM blocks")


def test_a_block_goes_when_one_of_its_rows_changes_and_is_made_again(hybrid, monkeypatch):
    monkeypatch.setattr(blocks, "_LEAST_ROWS", 0)
    monkeypatch.setattr(vectors, "_MOST_EXACT", 0)
    start_ids_before_the_end_of_a_block(hybrid)
    gone = hybrid.maildir.deliver("INBOX", mail("Gone", "The ferry leaves at nine."))
    hybrid.index(mail("Radiator", "It has been cold since Friday.", id="a"), mail("Other", id="b"))
    hybrid.index(*(mail(f"Filler {n}", f"Text number {n}.") for n in range(6)))
    assert assert_blocks_agree_with_rows(hybrid) == len(blocks._KEPT)

    hybrid.index(mail("Joins them", references="<a@example.com> <b@example.com>"))
    assert_blocks_agree_with_rows(hybrid)
    hybrid.maildir.delete(gone)
    hybrid.index()
    assert assert_blocks_agree_with_rows(hybrid) == len(blocks._KEPT)
    with Mailbox(hybrid.home) as opened_afresh:
        assert opened_afresh.search("broken heating").matches[0].summary.subject == "Radiator"
        assert opened_afresh.count_emails(filter="to:kim").total_count == 9
