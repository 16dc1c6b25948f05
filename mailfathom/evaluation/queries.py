"""Reads a file of labelled queries: {"query": "…", "relevant": {"<Message-ID>": grade}} a line."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from mailfathom.model.errors import Refused
from mailfathom.model.validation import explain


class LabelledQuery(BaseModel, str_strip_whitespace=True):
    query: str = Field(min_length=1, max_length=512)
    # A grade of 0 or less means that the mail is not relevant.
    relevant: dict[str, Annotated[float, Field(allow_inf_nan=False)]]
    alternatives: list[Annotated[str, Field(max_length=512)]] = Field([], max_length=5)


def read_queries(path: Path) -> list[LabelledQuery]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8. Save it in that encoding.") from None
    queries = []
    for number, line in enumerate(lines, 1):
        try:
            queries += [LabelledQuery.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise Refused(
                f"{path}, line {number}: {explain(error, LabelledQuery, 'key')}"
            ) from None
    if not queries:
        raise Refused(f"{path} holds no queries.")
    return queries
