"""Where a classifier's attention pooling looks, for TensorBoard's Images and Text tabs."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from rnnzoo.training.board import markup, summaries

MAX_TEXTS, MAX_WORDS = 16, 60


def write_attention(sentences: Sequence[Sequence[str]], weights: Sequence[np.ndarray]) -> None:
    """Show some texts' words with their weights. Of a long text, the heaviest stretch is shown."""
    from rnnzoo.training.board import pictures  # Matplotlib is slow to import.

    rows = []
    for words, own in zip(sentences, weights, strict=True):
        begin = (
            np.convolve(own, np.ones(MAX_WORDS), "valid").argmax() if len(own) > MAX_WORDS else 0
        )
        row = list(zip(words, own.tolist(), strict=True))[begin : begin + MAX_WORDS]
        cut_before, cut_after = begin > 0, begin + MAX_WORDS < len(own)
        rows.append([("…", 0.0)] * int(cut_before) + row + [("…", 0.0)] * int(cut_after))
    summaries.image("attention", pictures.png(pictures.highlighted_words(rows)))
    cells = [
        (" ".join(word for word, _ in row), ", ".join(f"{w} {x:.2f}" for w, x in _heaviest(row)))
        for row in rows
    ]
    tf.summary.text("views/attention/table", markup.table(("text", "heaviest words"), cells))


def _heaviest(row: list[tuple[str, float]]) -> list[tuple[str, float]]:
    return sorted(row, key=lambda pair: -pair[1])[:5]
