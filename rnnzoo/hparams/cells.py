"""The table of cells. It loads no Keras, so the names and the settings can be checked at once."""

from typing import Any, Literal, NamedTuple


class CellRow(NamedTuple):
    title: str
    definition: str  # Its class, in `rnnzoo.layers.cells`.
    has_four_names: bool = False  # With `bi` and `stacked_`. Else those are hyperparameters.


CELLS = {
    "rnn": CellRow("vanilla RNN", "vanilla:Vanilla", True),
    "lstm": CellRow("LSTM", "lstm:LSTM", True),
    "gru": CellRow("GRU", "gru:GRU", True),
    "mingru": CellRow("minimal GRU", "mingru:MinGRU"),
    "slstm": CellRow("scalar xLSTM", "slstm:SLSTM"),
}

CellName: Any = Literal[tuple(CELLS)]
