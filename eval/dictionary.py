"""Writes a zstd dictionary for bodies, from the sample mailbox and the training queries.

That is how mailfathom/index/words.zdict was made. Every index depends on that file, so it must
never change. A better one would have to stand beside it.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from mailfathom.evaluation.sample import write_sample
from mailfathom.index.records import serialized_body
from mailfathom.mail.parse import parse

SIZE = 110_000
QUERIES_IN_A_SAMPLE = 6


def samples():
    with TemporaryDirectory() as folder:
        files = sorted(write_sample(Path(folder, "sample")).rglob("cur/*"))
        yield from 4 * [serialized_body(parse(path.read_bytes()).body) for path in files]
    for path in sorted(Path(__file__).with_name("training").glob("*.jsonl")):
        rows = map(json.loads, path.read_text("utf-8").splitlines())
        texts = [" ".join([row["query"], *row.get("alternatives", ())]) for row in rows]
        texts = [text for text in texts if text.isascii()]
        for start in range(0, len(texts), QUERIES_IN_A_SAMPLE):
            yield " ".join(texts[start : start + QUERIES_IN_A_SAMPLE]).encode()


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(zstandard.train_dictionary(SIZE, list(samples())).as_bytes())
