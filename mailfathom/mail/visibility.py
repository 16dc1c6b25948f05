"""Decides whether a reader would see the text of an element."""

import re
from functools import lru_cache
from typing import NamedTuple

from lxml import etree
from PIL import ImageColor

from mailfathom.mail.css import Declarations, pixels

Colour = tuple[int, int, int, float]  # The items are red, green, blue and opacity.

_SMALLEST_FONT_PIXELS = 3
# This limits both opacity and the difference from the background, as a share of full contrast.
_FAINTEST = 0.06
_OFF_SCREEN_PIXELS = -500
_LINK_COLOUR = (0, 0, 238, 1)
_OVERFLOW_PROPERTIES = ("overflow", "overflow-x", "overflow-y")
_COLLAPSING_PROPERTIES = ("clip", "clip-path", "transform", "filter")
_COLOUR = re.compile(r"#\w+|\w+\([^)]*\)|[a-z]+")
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(%?)")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,([^()]*))?\)")
_FONT_SIZE = re.compile(r"(?:^|\s)(0|[\d.]+(?:px|pt|r?em|%))(?:/|\s|$)")
_COLLAPSED = re.compile(
    r"rect\(\s*(?:[01](?:px)?[\s,]*){4}\)|inset\(\s*(?:50|100)%|circle\(\s*0(?:px|%)?\s*[)a]"
    r"|(?:scale[xy]?|opacity)\(\s*0(?:\.0+)?%?\s*[,)]|translate[xy]?\([^)]*-\d{4}"
)


class Look(NamedTuple):
    """The style that an element inherits. A child can override all of it but `removed`."""

    removed: bool = False
    invisible: bool = False
    font_size: float = 16
    colour: Colour = (0, 0, 0, 1)
    background: Colour | None = (255, 255, 255, 1)  # It is None when a picture is behind the text.
    preformatted: bool = False
    variables: Declarations = {}

    @property
    def hides_text(self) -> bool:
        if self.removed or self.invisible or self.font_size < _SMALLEST_FONT_PIXELS:
            return True
        return _contrast(self.colour, self.background) < _FAINTEST

    def inside(self, element: etree._Element, style: Declarations) -> "Look":
        """Return the look of `element`, a child of the element that has this look."""
        if self.removed:
            return self
        tag, look = element.tag, self
        is_closed = tag in ("video", "audio") or (tag == "dialog" and element.get("open") is None)
        if is_closed or (element.get("hidden") is not None and "display" not in style):
            return self._replace(removed=True)
        if tag in ("pre", "textarea"):
            look = look._replace(preformatted=True)
        elif tag == "a" and element.get("href"):
            if style.get("color") != "inherit":
                look = look._replace(colour=_LINK_COLOUR)
        elif tag == "font":
            look = look._replace(
                colour=_colour(element.get("color", "")) or look.colour,
                font_size=16 if element.get("size") else look.font_size,
            )
        elif tag in ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th"):
            if text := element.get("text"):
                look = look._replace(colour=_colour(text) or look.colour)
            if element.get("background"):
                look = look._replace(background=None)
            elif colour := element.get("bgcolor"):
                look = look._with_background(colour)
        return look._with_style(style) if style else look

    def _with_style(self, style: Declarations) -> "Look":
        variables = self.variables | {k: v for k, v in style.items() if k.startswith("--")}
        if variables:
            style = {
                name: _VARIABLE.sub(lambda use: variables.get(use[1], use[2] or ""), value)
                for name, value in style.items()
            }
        shorthand = _FONT_SIZE.search(style.get("font", ""))
        size = style.get("font-size") or (shorthand[1] if shorthand else "")
        font_size = pixels(size, self.font_size) if size not in ("", "inherit") else self.font_size
        visibility, white_space = style.get("visibility"), style.get("white-space")
        is_hidden = visibility in ("hidden", "collapse")
        look = Look(
            removed=_is_removed(style),
            invisible=is_hidden or (self.invisible and visibility != "visible"),
            font_size=16 if font_size is None else font_size,
            colour=_text_colour(style) or self.colour,
            background=self.background,
            preformatted=white_space.startswith("pre") if white_space else self.preformatted,
            variables=variables,
        )
        for name in ("background", "background-color", "background-image"):
            if name in style:
                look = look._with_background(style[name])
        return look

    def _with_background(self, background: str) -> "Look":
        if "url(" in background or "gradient(" in background:
            return self._replace(background=None)
        colour = _colour(background)
        if not colour and "(" in background:  # The colour is in a notation that we do not know.
            return self._replace(background=None)
        if not colour or colour[3] < _FAINTEST:
            return self
        return self._replace(background=colour if colour[3] == 1 else None)


def _text_colour(style: Declarations) -> Colour | None:
    # A transparent fill over a gradient is a way to paint text, not to hide it.
    is_painted = "gradient(" in style.get("background", "") + style.get("background-image", "")
    fill = "" if is_painted else style.get("-webkit-text-fill-color", "")
    return _colour(fill) or _colour(style.get("color", ""))


def _is_removed(style: Declarations) -> bool:
    if style.get("display") == "none" or style.get("content-visibility") == "hidden":
        return True
    if _any_at_most(style, _FAINTEST, "opacity") or _any_at_most(style, 0, "max-height"):
        return True
    is_clipped = any(style.get(name) in ("hidden", "clip") for name in _OVERFLOW_PROPERTIES)
    if is_clipped and _any_at_most(style, 1, "height", "width", "max-height", "max-width"):
        return True
    if _is_off_screen(style):
        return True
    return any(_COLLAPSED.search(style[name]) for name in _COLLAPSING_PROPERTIES if name in style)


def _is_off_screen(style: Declarations) -> bool:
    offsets = ("text-indent", "margin", "margin-left", "margin-top")
    if _any_at_most(style, _OFF_SCREEN_PIXELS, *offsets):
        return True
    if style.get("position", "static") == "static":
        return False
    right = pixels(style.get("right", "")) or 0
    return _any_at_most(style, _OFF_SCREEN_PIXELS, "left", "top") or right > 2000


def _any_at_most(style: Declarations, limit: float, *names: str) -> bool:
    """Tell whether any of the named properties is set to `limit` or less."""
    for name in names:
        if name in style:
            size = pixels(style[name], em=1 if name == "opacity" else 100)
            if size is not None and size <= limit:
                return True
    return False


@lru_cache(maxsize=1024)
def _contrast(text: Colour, background: Colour | None) -> float:
    if background is None:
        return text[3]
    return text[3] * max(abs(text[i] - background[i]) for i in range(3)) / 255


@lru_cache(maxsize=1024)
def _colour(value: str) -> Colour | None:
    """Return the first colour in a CSS value or an HTML attribute."""
    value = value.strip().lower()
    if re.fullmatch(r"[0-9a-f]{6}", value):
        value = f"#{value}"
    for word in _COLOUR.findall(value):
        if word == "transparent":
            return 0, 0, 0, 0
        opacity = 1.0
        if word.startswith(("rgb", "hsl")):  # Pillow knows neither CSS's opacity nor its spaces.
            numbers = _NUMBER.findall(word)
            if len(numbers) > 3:
                opacity = min(1, float(numbers[3][0]) / (100 if numbers[3][1] else 1))
            channels = ",".join(f"{float(number):.0f}{unit}" for number, unit in numbers[:3])
            word = f"{word[:3]}({channels})"
        try:
            red, green, blue, *rest = ImageColor.getrgb(word)
        except ValueError:
            continue
        alpha = rest[0] if rest else 255
        return red, green, blue, opacity * alpha / 255
    return None
