"""Small pieces of the sentences that people and models read."""


def counted(count: int, one: str, many: str = "") -> str:
    """Return "1 mail" or "2 mails". Give `many` unless it is `one` with an s."""
    plural = many or f"{one}s"
    return f"{count:,} {one if count == 1 else plural}"
