"""Works out which declarations apply to each element of an HTML mail.

Only the properties that can hide text are kept. The reader is taken to sit at a desktop
screen in light mode, so rules for phones, print and dark mode do not apply.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, cast

import cssselect
from lxml import etree

from mailfathom.model.errors import UnreadableMail

Declarations = dict[str, str]

MAX_RULES = 20_000
MAX_SECONDS = 2
_TRANSLATOR = cssselect.HTMLTranslator()
_SCREEN_WIDTH = 1024
_COMMENT = re.compile(r"/\*.*?(?:\*/|$)|<!--|-->", re.S)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,5})\s?|(.))")
_DECLARATION = re.compile(
    r"(?:^|;)\s*+(display|visibility|opacity|color|background(?:-color|-image)?|font(?:-size)?"
    r"|(?:max-)?(?:width|height)|overflow(?:-[xy])?|position|left|top|right|text-indent|margin(?:-left|-top)?"
    r"|filter|content-visibility|-webkit-text-fill-color|clip(?:-path)?|transform|white-space|--[\w-]+)\s*+:([^;!]*+)(!\s*important)?"
)
_CALC = re.compile(r"calc\(\s*+([^\s()]*+)\s*+\)")
_BLOCK_EDGE = re.compile(r"([^{}]*+)(\{|\}|$)")
_SIMPLE_SELECTOR = re.compile(r"[.#]?[\w-]+")
_PLAIN_COMPOUND = re.compile(r"[\w.#-]+")
_DISPLAY = re.compile(
    r"none|block|inline|flex|grid|table|list-item|contents|flow|inherit|initial|unset|revert|var\("
)
_NAMES = re.compile(r"[.#][\w-]+")
_CONDITION = re.compile(r"\(\s*([\w-]+)\s*(?::\s*([\w.]+))?")


class _Compound(NamedTuple):
    """One step of a selector, such as "td.total", and how it is joined to the step before."""

    combinator: str
    text: str
    xpath: str


class _Rule(NamedTuple):
    specificity: tuple[int, int, int]
    steps: list[_Compound]
    normal: Declarations
    important: Declarations


class StyleSheet:
    """The mail's own <style> elements, matched against its tree."""

    def __init__(self, root: etree._Element) -> None:
        self._root = root
        self._matched: dict[etree._Element, list[_Rule]] = defaultdict(list)
        self._by_name: dict[str, list[etree._Element]] = defaultdict(list)
        sheets = [s.text or "" for s in root.iter("style") if _on_screen(s.get("media", ""))]
        if rules := _rules("\n".join(sheets)):
            self._match(rules)

    def _match(self, rules: list[_Rule]) -> None:
        for element in self._root.iter(etree.Element):
            names = (f".{name}" for name in element.get("class", "").lower().split())
            for name in (element.tag, f"#{element.get('id', '').lower()}", *names):
                self._by_name[name].append(element)
        deadline = time.thread_time() + MAX_SECONDS
        for rule in rules:
            found: list[etree._Element] = []
            for number, step in enumerate(rule.steps):
                if time.thread_time() > deadline:
                    raise UnreadableMail("its style sheet takes too long to apply")
                candidates = self._having(step)
                if not (
                    found := _joined(found, step.combinator, candidates) if number else candidates
                ):
                    break
            for element in found:
                self._matched[element].append(rule)

    def _having(self, step: _Compound) -> list[etree._Element]:
        """XPath is slow, so it runs only where a look-up cannot tell."""
        if _SIMPLE_SELECTOR.fullmatch(step.text):
            return self._by_name.get(step.text, [])
        if _PLAIN_COMPOUND.fullmatch(step.text) and not all(
            n in self._by_name for n in _NAMES.findall(step.text)
        ):
            return []
        return cast(list[etree._Element], self._root.xpath(step.xpath))

    def declarations(self, element: etree._Element) -> Declarations:
        """The cascade: rules by specificity, the style attribute, then all that is important."""
        normal, important = _declarations(element.get("style", ""))
        rules = self._matched.get(element, ())
        if not rules and not important:
            return normal
        layers = [*(r.normal for r in rules), normal, *(r.important for r in rules), important]
        return {name: value for layer in layers for name, value in layer.items()}


def _joined(
    before: list[etree._Element], combinator: str, candidates: list[etree._Element]
) -> list[etree._Element]:
    """In linear time, which one XPath for a whole selector is far from."""
    step = etree._Element.getparent if combinator in " >" else etree._Element.getprevious
    reached: dict[etree._Element | None, bool] = {None: False} | dict.fromkeys(before, True)

    def reaches(element: etree._Element | None) -> bool:
        path = []
        while element not in reached and element is not None and combinator in " ~":
            path.append(element)
            element = step(element)
        reached.update(dict.fromkeys(path, result := reached.get(element, False)))
        return result

    return [candidate for candidate in candidates if reaches(step(candidate))]


@lru_cache(maxsize=4096)
def _declarations(block: str) -> tuple[Declarations, Declarations]:
    """The normal and the important declarations of a block."""
    plain = _ESCAPE.sub(lambda e: e[2] or chr(int(e[1], 16)), _COMMENT.sub("", block.lower()))
    normal: Declarations = {}
    important: Declarations = {}
    for name, value, is_important in _DECLARATION.findall(plain):
        if name != "display" or _DISPLAY.match(value.strip()):  # an invalid one overrides nothing
            (important if is_important else normal)[name] = _CALC.sub(r"\1", value.strip())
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
def _compile(selectors: str) -> list[tuple[tuple[int, int, int], list[_Compound]]]:
    """Browsers, too, skip a rule with an invalid selector."""
    try:
        return [
            (parsed.specificity(), list(_steps(parsed.parsed_tree)))
            for parsed in cssselect.parse(selectors)
            if not parsed.pseudo_element and "|" not in parsed.canonical()
        ]
    except (cssselect.SelectorError, RecursionError):
        return []


def _steps(tree: Any) -> Iterator[_Compound]:
    combinator = ""
    if isinstance(tree, cssselect.parser.CombinedSelector):
        yield from _steps(tree.selector)
        combinator, tree = tree.combinator, tree.subselector
    alone = cssselect.Selector(tree)
    yield _Compound(combinator, alone.canonical().lower(), _TRANSLATOR.selector_to_xpath(alone))


_LENGTH = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(px|pt|r?em|%|[a-z]*)")


def pixels(length: str, em: float = 16) -> float | None:
    """A CSS length in pixels, or None for a keyword. A percentage is taken of `em`."""
    if not (found := _LENGTH.match(length)):
        return None
    scale = {"": 1, "px": 1, "pt": 4 / 3, "em": em, "%": em / 100}.get(found[2], 16)
    return float(found[1]) * scale
