"""An evaluation for people: as text, or as one self-contained page."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from mailfathom.evaluation.metrics import NAMES
from mailfathom.text.invisible import one_line

Table = list[list[str]]  # The first row is the heading.

_COLOURS = {"lexical": "#c2703a", "semantic": "#7a62b8", "hybrid": "#1f7a8c"}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto;
  padding: 0 1rem; color: #222 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem 1.5rem .25rem 0; border-bottom: 1px solid #ddd }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(22rem, 1fr)); gap: 0 3rem }
figure { margin: .75rem 0 } figcaption { font-weight: 600 } svg { font-size: 13px; width: 100% }
"""


def _interval(estimate: dict[str, float], sign: str = "") -> str:
    return "{mean:{s}.3f} ({low:{s}.3f} to {high:{s}.3f})".format(**estimate, s=sign)


def _tables(result: dict[str, Any]) -> Iterator[tuple[str, Table]]:
    modes = result["modes"]
    yield (
        f"{result['queryCount']} queries, with 95% bootstrap intervals",
        [
            ["Mode", *NAMES.values(), "p50 / p95"],
            *(
                [
                    mode,
                    *(_interval(found[name]) for name in NAMES),
                    "{p50:.1f} / {p95:.1f} ms".format(**found["latencyMs"]),
                ]
                for mode, found in modes.items()
            ),
        ],
    )
    yield (
        "Paired differences; one whose interval spans 0 may be chance",
        [
            ["Modes", *NAMES.values()],
            *(
                [f"{c['mode']} − {c['against']}", *(_interval(c[name], "+") for name in NAMES)]
                for c in result["comparisons"]
            ),
        ],
    )
    yield (
        "The worst queries, by nDCG@10",
        [
            [*modes, "Query"],
            *(
                [*(f"{value:.2f}" for value in q["ndcg"].values()), one_line(q["query"], 120)]
                for q in result["worstQueries"]
            ),
        ],
    )
    missing, skipped = result["labelsNotInIndex"], result["skippedQueries"]
    yield (
        f"Labels that were left out, as their mail is not in the index: {len(missing)}",
        [["Message-ID (the first 20)"], *([one_line(id_)] for id_ in missing[:20])],
    )
    yield (
        f"Queries that were not scored, as no relevant mail is in the index: {len(skipped)}",
        [["Query (the first 20)"], *([one_line(text)] for text in skipped[:20])],
    )


def as_text(result: dict[str, Any]) -> str:
    blocks = list(result["notices"])
    for title, table in _tables(result):
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        blocks += ["\n".join([title, *lines])] if table[1:] else []
    return "\n\n".join(blocks)


def as_page(result: dict[str, Any], title: str) -> str:
    modes = result["modes"]
    charts = [
        _chart(label, {mode: (*found[name].values(),) for mode, found in modes.items()}, 1, ".3f")
        for name, label in NAMES.items()
    ]
    times = {
        mode: (f["latencyMs"]["p50"], f["latencyMs"]["p50"], f["latencyMs"]["p95"])
        for mode, f in modes.items()
    }
    charts.append(
        _chart(
            "Milliseconds: p50, and a line to p95", times, max(t[2] for t in times.values()), ".1f"
        )
    )
    tables = [
        f"<h2>{escape(heading)}</h2><table>{_row(table[0], 'th')}"
        f"{''.join(_row(row, 'td') for row in table[1:])}</table>"
        for heading, table in _tables(result)
        if table[1:]
    ]
    notices = "".join(f"<p>{escape(notice)}</p>" for notice in result["notices"])
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
        f"<h1>{escape(title)}</h1>{notices}<div"
        f' class="charts">{"".join(charts)}</div>{"".join(tables)}</html>\n'
    )


def _row(cells: list[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _chart(caption: str, bars: Mapping[str, Sequence[float]], largest: float, digits: str) -> str:
    """Draw a bar for each mode's value, and a line from its low to its high."""
    shapes = []
    for number, (mode, values) in enumerate(bars.items()):
        end, low, high = (175 + 200 * value / largest for value in values)
        y = 16 + 30 * number
        shapes.append(
            f'<text y="{y + 4}">{mode}</text><rect x="175" y="{y - 10}" width="200" height="20"'
            ' fill="#f0f0f0"/>'
            f'<rect x="175" y="{y - 10}" width="{end - 175:.1f}" height="20"'
            f' fill="{_COLOURS[mode.split()[0]]}"/>'
            f'<path d="M{low:.1f} {y - 5}v10m0 -5H{high:.1f}m0 -5v10" stroke="#111" fill="none"/>'
            f'<text x="385" y="{y + 4}">{values[0]:{digits}}</text>'
        )
    svg = (
        f'<svg viewBox="0 0 430 {30 * len(bars) + 4}" role="img"'
        f' aria-label="{caption}">{"".join(shapes)}</svg>'
    )
    return f"<figure><figcaption>{caption}</figcaption>{svg}</figure>"
