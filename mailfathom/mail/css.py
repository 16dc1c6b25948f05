"""Works out which declarations apply to each element of an HTML mail.

Only the properties that can hide text are kept. The reader is taken to sit at a desktop
screen in light mode, so rules for phones, print and dark mode do not apply.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
    r"|(?:max-)?(?:width|height)|overflow(?:-[xy])?|position|left|top|right|text-indent"
    r"|margin(?:-left|-top)?|filter|content-visibility|-webkit-text-fill-color|clip(?:-path)?"
    r"|transform|white-space|--[\w-]+)\s*+:([^;!]*+)(!\s*important)?"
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
_LENGTH = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(px|pt|r?em|%|[a-z]*)")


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
                candidates = self._elements_matching(step)
                if number == 0:
                    found = candidates
                else:
                    found = _apply_combinator(found, step.combinator, candidates)
                if not found:
                    break
            for element in found:
                self._matched[element].append(rule)

    def _elements_matching(self, step: _Compound) -> list[etree._Element]:
        """Return the elements that match a step. XPath is slow, so look-ups are tried first."""
        if _SIMPLE_SELECTOR.fullmatch(step.text):
            return self._by_name.get(step.text, [])
        if _PLAIN_COMPOUND.fullmatch(step.text):
            names = _NAMES.findall(step.text)
            if any(name not in self._by_name for name in names):
                return []
        return cast(list[etree._Element], self._root.xpath(step.xpath))

    def rules_for(self, element: etree._Element) -> Iterable[int]:
        """Return numbers that are the same for two elements if the same rules apply to them."""
        return map(id, self._matched.get(element, ()))

    def declarations(self, element: etree._Element) -> Declarations:
        """Return the declarations that win the cascade for an element.

        The rules apply by specificity, then the style attribute, then all that is !important.
        """
        normal, important = _declarations(element.get("style", ""))
        rules = self._matched.get(element, ())
        if not rules and not important:
            return normal
        layers = [*(r.normal for r in rules), normal, *(r.important for r in rules), important]
        return {name: value for layer in layers for name, value in layer.items()}


def _apply_combinator(
    before: list[etree._Element], combinator: str, candidates: list[etree._Element]
) -> list[etree._Element]:
    """Return the candidates that the combinator links to an element in `before`.

    This takes linear time. One XPath expression for a whole selector can take far longer.
    """
    step = etree._Element.getparent if combinator in " >" else etree._Element.getprevious
    reached: dict[etree._Element | None, bool] = {None: False} | dict.fromkeys(before, True)

    def reaches(element: etree._Element | None) -> bool:
        path = []
        while element not in reached and element is not None and combinator in " ~":
            path.append(element)
            element = step(element)
        result = reached.get(element, False)
        reached.update(dict.fromkeys(path, result))
        return result

    return [candidate for candidate in candidates if reaches(step(candidate))]


@lru_cache(maxsize=4096)
def _declarations(block: str) -> tuple[Declarations, Declarations]:
    """Return the normal and the important declarations of a block."""
    plain = _ESCAPE.sub(_unescape, _COMMENT.sub("", block.lower()))
    normal: Declarations = {}
    important: Declarations = {}
    for name, value, is_important in _DECLARATION.findall(plain):
        if name == "display" and not _DISPLAY.match(value.strip()):
            continue  # An invalid value overrides nothing.
        declarations = important if is_important else normal
        declarations[name] = _CALC.sub(r"\1", value.strip())
    return normal, important


def _unescape(escape: re.Match[str]) -> str:
    code, character = escape.groups()
    return character or chr(int(code, 16))


@lru_cache(maxsize=64)  # A sender uses one template for years.
def _rules(sheet: str) -> list[_Rule]:
    rules = []
    for selectors, block in _blocks(_COMMENT.sub("", sheet)):
        normal, important = _declarations(block)
        if normal or important:
            for specificity, steps in _compile(selectors):
                rules.append(_Rule(specificity, steps, normal, important))
        if len(rules) > MAX_RULES:
            raise UnreadableMail(f"its style sheet has more than {MAX_RULES} rules")
    return sorted(rules, key=lambda rule: rule.specificity)


def _blocks(sheet: str) -> Iterator[tuple[str, str]]:
    """Yield the selectors and the declarations of each rule that applies on the screen."""
    enclosing: list[tuple[str, bool]] = []
    for text, edge in _BLOCK_EDGE.findall(sheet):
        if edge == "{":
            prelude = text.rpartition(";")[2].strip()
            parent_applies = not enclosing or enclosing[-1][1]
            enclosing.append((prelude, parent_applies and _block_applies(prelude)))
        elif enclosing:
            prelude, applies = enclosing.pop()
            if applies and not prelude.startswith("@"):
                yield prelude, text


def _block_applies(prelude: str) -> bool:
    """Tell whether a block applies on the screen, going by the text before its brace."""
    if not prelude.startswith("@"):
        return True
    at_rule = prelude.lower()
    if at_rule.startswith("@media"):
        return _on_screen(at_rule.removeprefix("@media"))
    return at_rule.startswith(("@supports", "@layer"))


def _on_screen(media: str) -> bool:
    return any(
        not re.search(r"\b(print|speech|not)\b", query)
        and all(
            _media_feature_holds(feature, value) for feature, value in _CONDITION.findall(query)
        )
        for query in media.lower().split(",")
    )


def _media_feature_holds(feature: str, value: str) -> bool:
    width = pixels(value) if feature.endswith("width") else None
    if width is not None:
        return width <= _SCREEN_WIDTH if feature.startswith("min") else width >= _SCREEN_WIDTH
    return value == "light"


@lru_cache(maxsize=4096)
def _compile(selectors: str) -> list[tuple[tuple[int, int, int], list[_Compound]]]:
    """Return the specificity and the steps of each selector.

    If one selector is invalid, none is returned, since browsers skip such a rule too.
    """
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


def pixels(length: str, em: float = 16) -> float | None:
    """Return a CSS length in pixels, or None for a keyword. A percentage is taken of `em`."""
    if not (found := _LENGTH.match(length)):
        return None
    scale = {"": 1, "px": 1, "pt": 4 / 3, "em": em, "%": em / 100}.get(found[2], 16)
    return float(found[1]) * scale
