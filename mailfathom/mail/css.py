"""Works out which declarations apply to each element of an HTML mail.

Only the properties that can hide text are kept. The reader is taken to sit at a desktop
screen in light mode, so rules for phones, print and dark mode do not apply.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cssselect
from lxml import etree

from mailfathom.errors import UnreadableMail

Declarations = dict[str, str]

MAX_RULES = 2000
_SCREEN_WIDTH = 1024
_COMMENT = re.compile(r"/\*.*?(?:\*/|$)|<!--|-->", re.S)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,5})\s?|(.))")
_DECLARATION = re.compile(
    r"(?:^|;)\s*+(display|visibility|opacity|color|background(?:-color|-image)?|font(?:-size)?"
    r"|(?:max-)?(?:width|height)|overflow(?:-[xy])?|position|left|top|text-indent|margin-(?:left|top)"
    r"|clip(?:-path)?|transform|white-space|--[\w-]+)\s*+:([^;!]*+)(!\s*important)?"
)
_BLOCK_EDGE = re.compile(r"([^{}]*+)(\{|\}|$)")
_SIMPLE_SELECTOR = re.compile(r"[.#]?[\w-]+")
_NAMES = re.compile(r"[.#][\w-]+")
_CONDITION = re.compile(r"\(\s*([\w-]+)\s*(?::\s*([\w.]+))?")


class _Rule(NamedTuple):
    specificity: tuple[int, int, int]
    selector: str
    xpath: str
    normal: Declarations
    important: Declarations


class StyleSheet:
    """The mail's own <style> elements, matched against its tree."""

    def __init__(self, root: etree._Element) -> None:
        self._matched: dict[etree._Element, list[_Rule]] = defaultdict(list)
        sheets = [s.text or "" for s in root.iter("style") if _on_screen(s.get("media", ""))]
        if rules := _rules("\n".join(sheets)):
            self._match(root, rules)

    def _match(self, root: etree._Element, rules: list[_Rule]) -> None:
        by_name: dict[str, list[etree._Element]] = defaultdict(list)
        for element in root.iter(etree.Element):
            by_name[element.tag].append(element)
            for name in element.get("class", "").split():
                by_name[f".{name.lower()}"].append(element)
            if name := element.get("id", ""):
                by_name[f"#{name.lower()}"].append(element)
        for rule in rules:
            selector = rule.selector.lower()
            # XPath is slow, so it runs only for compound selectors that may match.
            if _SIMPLE_SELECTOR.fullmatch(selector):
                elements = by_name.get(selector, [])
            elif re.search(r"[\[(\\]", selector) or all(
                n in by_name for n in _NAMES.findall(selector)
            ):
                elements = root.xpath(rule.xpath)  # type: ignore[assignment]
            else:
                continue
            for element in elements:
                self._matched[element].append(rule)

    def declarations(self, element: etree._Element) -> Declarations:
        """The cascade: rules by specificity, the style attribute, then all that is important."""
        normal, important = _declarations(element.get("style", ""))
        rules = self._matched.get(element, ())
        if not rules and not important:
            return normal
        layers = [*(r.normal for r in rules), normal, *(r.important for r in rules), important]
        return {name: value for layer in layers for name, value in layer.items()}


@lru_cache(maxsize=4096)
def _declarations(block: str) -> tuple[Declarations, Declarations]:
    """The normal and the important declarations of a block."""
    plain = _ESCAPE.sub(lambda e: e[2] or chr(int(e[1], 16)), _COMMENT.sub("", block.lower()))
    normal: Declarations = {}
    important: Declarations = {}
    for name, value, is_important in _DECLARATION.findall(plain):
        (important if is_important else normal)[name] = value.strip()
    return normal, important


@lru_cache(maxsize=64)  # a sender uses one template for years
def _rules(sheet: str) -> list[_Rule]:
    rules = []
    for selectors, block in _blocks(_COMMENT.sub("", sheet)):
        normal, important = _declarations(block)
        if normal or important:
            rules += [_Rule(*found, normal, important) for found in _compile(selectors)]
        if len(rules) > MAX_RULES:
            raise UnreadableMail(f"its style sheet has more than {MAX_RULES} rules")
    return sorted(rules, key=lambda rule: rule.specificity)


def _blocks(sheet: str) -> Iterator[tuple[str, str]]:
    """The selectors and the declarations of each rule that applies on the screen."""
    enclosing: list[tuple[str, bool]] = []
    for text, edge in _BLOCK_EDGE.findall(sheet):
        if edge == "{":
            prelude = text.rpartition(";")[2].strip()
            applies = not prelude.startswith("@") or (
                prelude.lower().startswith(("@media", "@supports", "@layer"))
                and (prelude[1] not in "mM" or _on_screen(prelude[6:]))
            )
            enclosing.append((prelude, applies and (not enclosing or enclosing[-1][1])))
        elif enclosing:
            prelude, applies = enclosing.pop()
            if applies and not prelude.startswith("@"):
                yield prelude, text


def _on_screen(media: str) -> bool:
    return any(
        not re.search(r"\b(print|speech|not)\b", query)
        and all(_holds(feature, value) for feature, value in _CONDITION.findall(query))
        for query in media.lower().split(",")
    )


def _holds(feature: str, value: str) -> bool:
    if feature.endswith("width") and (width := pixels(value)) is not None:
        return width <= _SCREEN_WIDTH if feature.startswith("min") else width >= _SCREEN_WIDTH
    return value == "light"


@lru_cache(maxsize=4096)
def _compile(selectors: str) -> list[tuple[tuple[int, int, int], str, str]]:
    """Specificity, text and XPath of each selector. Browsers skip invalid ones too."""
    translator = cssselect.HTMLTranslator()
    try:
        return [
            (parsed.specificity(), parsed.canonical(), translator.selector_to_xpath(parsed))
            for parsed in cssselect.parse(selectors)
            if not parsed.pseudo_element and "|" not in parsed.canonical()
        ]
    except (cssselect.SelectorError, RecursionError):
        return []


_LENGTH = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(px|pt|r?em|%|[a-z]*)")


def pixels(length: str, em: float = 16) -> float | None:
    """A CSS length in pixels, or None for a keyword. A percentage is taken of `em`."""
    if not (found := _LENGTH.match(length)):
        return None
    scale = {"": 1, "px": 1, "pt": 4 / 3, "em": em, "%": em / 100}.get(found[2], 16)
    return float(found[1]) * scale
