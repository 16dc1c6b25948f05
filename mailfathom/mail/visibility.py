"""Decides whether a reader would see the text of an element."""

import re
from functools import lru_cache
from typing import NamedTuple

from lxml import etree
from PIL import ImageColor

from mailfathom.mail.css import Declarations, pixels

Colour = tuple[int, int, int, float]  # red, green, blue, opacity

_SMALLEST_FONT = 3  # pixels
_FAINTEST = 0.06  # opacity, or difference from the background as a share of full contrast
_OFF_SCREEN = -500  # pixels
_COLOUR = re.compile(r"#\w+|\w+\([^)]*\)|[a-z]+")
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(%?)")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,([^()]*))?\)")
_FONT_SIZE = re.compile(r"(?:^|\s)(0|[\d.]+(?:px|pt|r?em|%))(?:/|\s|$)")
_COLLAPSED = re.compile(
    r"rect\(\s*(?:[01](?:px)?[\s,]*){4}\)|inset\(\s*(?:50|100)%|circle\(\s*0(?:px|%)?\s*[)a]"
    r"|(?:scale[xy]?|opacity)\(\s*0(?:\.0+)?%?\s*[,)]|translate[xy]?\([^)]*-\d{4}"
)


class Look(NamedTuple):
    """What an element inherits. A child can undo all of it but `removed`."""

    removed: bool = False
    invisible: bool = False
    font_size: float = 16
    colour: Colour = (0, 0, 0, 1)
    background: Colour | None = (255, 255, 255, 1)  # None under a picture
    preformatted: bool = False
    variables: Declarations = {}

    @property
    def hides_text(self) -> bool:
        if self.removed or self.invisible or self.font_size < _SMALLEST_FONT:
            return True
        return _contrast(self.colour, self.background) < _FAINTEST

    def inside(self, element: etree._Element, style: Declarations) -> "Look":
        """The look of `element`, a child of the element that has this look."""
        if self.removed:
            return self
        tag, look = element.tag, self
        is_closed = tag in ("video", "audio") or (tag == "dialog" and element.get("open") is None)
        if is_closed or (element.get("hidden") is not None and "display" not in style):
            return self._replace(removed=True)
        if tag in ("pre", "textarea"):
            look = look._replace(preformatted=True)
        elif tag == "a" and element.get("href"):
            look = look._replace(colour=(0, 0, 238, 1)) if style.get("color") != "inherit" else look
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
                look = look._painted(colour)
        return look._styled(style) if style else look

    def _styled(self, style: Declarations) -> "Look":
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
        look = Look(
            _is_removed(style),
            visibility in ("hidden", "collapse") or (self.invisible and visibility != "visible"),
            16 if font_size is None else font_size,
            _text_colour(style) or self.colour,
            self.background,
            white_space.startswith("pre") if white_space else self.preformatted,
            variables,
        )
        for name in ("background", "background-color", "background-image"):
            if name in style:
                look = look._painted(style[name])
        return look

    def _painted(self, background: str) -> "Look":
        if "url(" in background or "gradient(" in background:
            return self._replace(background=None)
        colour = _colour(background)
        if not colour and "(" in background:  # a colour in a notation that we do not know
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
    def below(limit: float, *names: str) -> bool:
        sizes = (
            pixels(style[name], em=100 if name != "opacity" else 1)
            for name in names
            if name in style
        )
        return any(size is not None and size <= limit for size in sizes)

    clipped = any(
        style.get(name) in ("hidden", "clip") for name in ("overflow", "overflow-x", "overflow-y")
    )
    return bool(
        style.get("display") == "none"
        or style.get("content-visibility") == "hidden"
        or below(_FAINTEST, "opacity")
        or below(0, "max-height")
        or (clipped and below(1, "height", "width", "max-height", "max-width"))
        or below(_OFF_SCREEN, "text-indent", "margin", "margin-left", "margin-top")
        or (
            style.get("position", "static") != "static"
            and (below(_OFF_SCREEN, "left", "top") or (pixels(style.get("right", "")) or 0) > 2000)
        )
        or any(
            _COLLAPSED.search(style[name])
            for name in ("clip", "clip-path", "transform", "filter")
            if name in style
        )
    )


@lru_cache(maxsize=1024)
def _contrast(text: Colour, background: Colour | None) -> float:
    if background is None:
        return text[3]
    return text[3] * max(abs(text[i] - background[i]) for i in range(3)) / 255


@lru_cache(maxsize=1024)
def _colour(value: str) -> Colour | None:
    """The first colour in a CSS value or an HTML attribute."""
    value = value.strip().lower()
    for word in _COLOUR.findall(f"#{value}" if re.fullmatch(r"[0-9a-f]{6}", value) else value):
        if word == "transparent":
            return 0, 0, 0, 0
        opacity = 1.0
        if word.startswith(("rgb", "hsl")):  # Pillow knows neither CSS's opacity nor its spaces
            numbers = _NUMBER.findall(word)
            if len(numbers) > 3:
                opacity = min(1, float(numbers[3][0]) / (100 if numbers[3][1] else 1))
            channels = ",".join(f"{float(number):.0f}{unit}" for number, unit in numbers[:3])
            word = f"{word[:3]}({channels})"
        try:
            red, green, blue, alpha = (*ImageColor.getrgb(word), 255)[:4]
        except ValueError:
            continue
        return red, green, blue, opacity * alpha / 255
    return None
