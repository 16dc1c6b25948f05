"""The markers, such as "[link 2: example.org]", that stand for long links in cleaned text."""

import re

MARKER = re.compile(r" ?\[link (\d{1,6})(?:: [^\]\s]*)?\]")


def restored(text: str, targets: list[str]) -> str:
    """Return the text with its links in full again, for quoting it to a person."""

    def in_full(marker: re.Match[str]) -> str:
        number = int(marker[1])
        return f" {targets[number - 1]}" if 0 < number <= len(targets) else marker[0]

    return MARKER.sub(in_full, text)


def numbers_in(text: str) -> set[int]:
    return set(map(int, MARKER.findall(text)))
