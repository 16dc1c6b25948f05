"""What a search is asked for."""

from dataclasses import field
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mailfathom.model.request import request
from mailfathom.query.alternatives import Alternatives
from mailfathom.query.filter.filters import Filters


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank; to list mail use list_emails")
    return text


@request
class SearchRequest(Filters):
    query_text: Annotated[str, Field(max_length=512), AfterValidator(_not_blank)] = field(
        kw_only=False
    )
    alternatives: Annotated[
        Alternatives,
        Field(
            description="Always give 3 to 5, unless you know the mail's exact words: the words"
            " that the mail itself would use; synonyms and jargon; one whole sentence as its sender"
            " would write it; and the same in each other language that the user gets mail in"
        ),
    ] = field(default_factory=list)
    limit: Annotated[int, Field(ge=1, le=50, serialization_alias="resultLimit")] = 20
    group_by_thread: Annotated[bool, Field(description="Only each thread's best mail")] = False
    correct_spelling: bool = True
    sort: Annotated[
        Literal["relevance", "newest"], Field(description="newest: the good matches by date")
    ] = "relevance"
