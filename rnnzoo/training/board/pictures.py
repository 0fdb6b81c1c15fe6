"""Heat maps and curves as PNG images, in fonts that have the labels' characters."""

import io
import logging
from collections.abc import Sequence

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from rnnzoo.quieting import quiet_below
from rnnzoo.terminal import escape_controls

MAX_LABEL = 24
_PAGE_WIDTH, _LINE, _WORD_GAP = 560, 18, 7  # In points.


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Installed font families that cover `text`, and the characters that none of them has."""
    families: list[str] = []
    missing = set(text)
    usual = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    order = sorted(usual, key=lambda f: (f.name != "DejaVu Sans", "Sans" not in f.name, f.name))
    for font in {font.name: font for font in order}.values():
        if not missing:
            break
        if "Last Resort" in font.name:  # It has a box for every character.
            continue
        face = font_manager.get_font(font.fname)
        if covered := {character for character in missing if face.get_char_index(ord(character))}:
            families.append(font.name)
            missing -= covered
    return families or ["DejaVu Sans"], missing


def heat_map(
    values: np.ndarray, rows: Sequence[str], columns: Sequence[str], axes_names: tuple[str, str]
) -> Figure:
    """NaN cells are grey. A label that no font can draw is replaced by its number, from 1."""
    labels = [[_short(label) for label in side] for side in (rows, columns)]
    families, missing = fonts_for("".join(labels[0] + labels[1]))
    font = FontProperties(family=families, size=12)
    size = (2.6 + 0.24 * len(columns), 2 + 0.24 * len(rows))
    figure = Figure(size, dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.set_facecolor("0.85")
    figure.colorbar(axes.imshow(values, cmap="viridis", aspect="auto"))
    for axis, side, name in zip((axes.yaxis, axes.xaxis), labels, axes_names, strict=True):
        drawn = [f"#{n}" if missing & set(label) else label for n, label in enumerate(side, 1)]
        turn = 90 if axis is axes.xaxis and max(map(len, drawn), default=0) > 1 else 0
        axis.set_ticks(
            range(len(side)), drawn, fontproperties=font, rotation=turn, parse_math=False
        )
        axis.set_label_text(name)
    return figure


def highlighted_words(rows: Sequence[Sequence[tuple[str, float]]]) -> Figure:
    """Each text's words, coloured by their share of its heaviest word's weight."""
    families, missing = fonts_for("".join(_short(word) for row in rows for word, _ in row))
    font, placed, y = FontProperties(family=families, size=11), [], 0.0
    measure = TextToPath().get_text_width_height_descent
    for row in rows:
        x, heaviest = 0.0, max((weight for _, weight in row), default=0) or 1
        for number, (word, weight) in enumerate(row, 1):
            word = f"#{number}" if missing & set(_short(word)) else _short(word)
            with quiet_below(logging.ERROR, "matplotlib.font_manager"):
                width = measure(word, font, ismath=False)[0] + _WORD_GAP
            x, y = (0, y + _LINE) if x + width > _PAGE_WIDTH else (x, y)
            placed.append((x, y, word, weight / heaviest))
            x += width
        y += 1.5 * _LINE
    figure = Figure(((_PAGE_WIDTH + _LINE) / 72, (y + _LINE) / 72), dpi=100)
    for x, top, word, share in placed:
        box = {"facecolor": (1, 0.55, 0, share), "linewidth": 0, "pad": 2}
        place = (x + _LINE / 2) / 72, (y - top) / 72
        inches = figure.dpi_scale_trans
        figure.text(*place, word, transform=inches, font=font, bbox=box, parse_math=False)
    return figure


def flow_curve(norms: np.ndarray) -> Figure:
    figure = Figure((5.5, 3.5), dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.semilogy(np.maximum(norms, 1e-30), marker=".")
    axes.set(xlabel="steps back, k - i", ylabel="size of the gradient")
    axes.grid(alpha=0.3)
    return figure


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    # Matplotlib logs a warning for each label whose font has no normal weight.
    with quiet_below(logging.ERROR, "matplotlib.font_manager"):
        figure.savefig(image, format="png")
    return image.getvalue()


def _short(label: str) -> str:
    label = escape_controls(label.strip()) or "_"
    return label if len(label) <= MAX_LABEL else f"{label[: MAX_LABEL - 1]}…"
