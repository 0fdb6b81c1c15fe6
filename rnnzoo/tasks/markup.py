"""Results as HTML that needs no script and no outside file. Users' text is always escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any
from zlib import crc32

from rnnzoo.terminal import escape_controls, rounded

_BEST_CLASSES = 5


class Html(str):
    """Trusted markup, which `table` does not escape."""


def text(value: Any) -> Html:
    if isinstance(value, Html):
        return value
    plain = (
        ""
        if value is None
        else rounded(value)
        if isinstance(value, float)
        else escape_controls(value)
    )
    return Html(f"<bdi>{escape(plain)}</bdi>")


def block(*parts: str) -> Html:
    """Wrap in a `div` whose CSS classes keep a notebook from reading `$` as MathJax."""
    return Html(f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>')


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Html:
    def line(cells: Sequence[Any], tag: str) -> str:
        joined = "".join(f'<{tag} style="text-align:left">{text(c)}</{tag}>' for c in cells)
        return f"<tr>{joined}</tr>\n"

    return Html(f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>")


def highlighted(tokens: Sequence[str], spans: Iterable[tuple[int, int, str]]) -> Html:
    """Tokens with their entities marked, each type in a colour of its own."""
    parts, done = list[str](), 0
    for start, end, label in spans:
        hue = crc32(label.encode(errors="replace")) % 360
        style = f"background:hsl({hue} 80% 55% / .3);color:inherit"
        before, words = (text(" ".join(tokens[a:b])) for a, b in ((done, start), (start, end)))
        parts += [before, f'<mark style="{style}">{words} <sub>{text(label)}</sub></mark>']
        done = end
    return Html(" ".join([*parts, text(" ".join(tokens[done:]))]))


def _shown_fields(result: Mapping[str, Any]) -> dict[str, Any]:
    if "entities" in result:
        found = [(e["token_start"], e["token_end"], e["label"]) for e in result["entities"]]
        if not found and "O" not in result["tags"]:
            found = [(n, n + 1, tag) for n, tag in enumerate(result["tags"])]  # Plain tags.
        return {"text": highlighted(result["tokens"], found)}
    fields = {k: ", ".join(map(str, v)) if isinstance(v, list) else v for k, v in result.items()}
    if "alternatives" in result:
        fields["alternatives"] = " | ".join(each["text"] for each in result["alternatives"])
    if "probabilities" in result:
        best = sorted(result["probabilities"].items(), key=lambda pair: -pair[1])[:_BEST_CLASSES]
        fields["probabilities"] = ", ".join(f"{label} {p:.2f}" for label, p in best)
    return fields


def results_table(results: Sequence[Mapping[str, Any]]) -> Html:
    rows = list(map(_shown_fields, results))
    names = list(dict.fromkeys(name for row in rows for name in row))
    return table(names, ([row.get(name) for name in names] for row in rows))
