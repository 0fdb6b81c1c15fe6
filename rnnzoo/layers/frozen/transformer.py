"""A frozen transformer that gives each word a vector."""

from typing import Any

import keras
from keras import ops

from rnnzoo.layers.base import Layer, argument_names, serializable
from rnnzoo.nn.arrays import take_rows
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.id_checks import clipped, require_range
from rnnzoo.nn.packing import masked, time_major

BLOCK_WEIGHTS = 12


@serializable
class TransformerEncoder(Layer):
    """Map `[pieces, piece_words, tokens]` to `(batch, time, width)`.

    `pieces` is `(batch, windows, length)`, padded on the right with 0. `piece_words` gives each
    piece's word, counted from 1, or 0 if it stands for none. `tokens` gives the shape. A layer is

        x = norm(x + attention(x)),  x = norm(x + gelu(x·W₁ + b₁)·W₂ + b₂)

    and a word's vector is the mean over its pieces and the last `averaged_layers` layers, less
    `shift` and times `scale`.
    """

    def __init__(
        self,
        vocab_size: int,
        width: int,
        hidden_width: int,
        num_heads: int,
        num_layers: int,
        window: int,
        epsilon: float,
        averaged_layers: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"trainable": False, "dtype": "float32"})
        self.vocab_size, self.width, self.hidden_width = vocab_size, width, hidden_width
        self.num_heads, self.num_layers, self.window = num_heads, num_layers, window
        self.epsilon, self.averaged_layers = epsilon, averaged_layers
        norm = [(width,), (width,)]
        block = [(width, 3 * width), (3 * width,), (width, width), (width,), *norm]
        block += [(width, hidden_width), (hidden_width,), (hidden_width, width), (width,), *norm]
        shapes = [(vocab_size, width), (window, width), *norm, *block * num_layers]
        for number, shape in enumerate(shapes):
            self.add_weight(shape, "zeros", trainable=False, name=f"pretrained_{number}")
        self.shift = self.add_weight((width,), "zeros", trainable=False, name="shift")
        self.scale = self.add_weight((width,), "ones", trainable=False, name="scale")
        self.built = True

    settings = argument_names(__init__)

    @property
    def pretrained(self) -> list[Any]:
        """The table, the positions and their norm, and then `BLOCK_WEIGHTS` for each layer."""
        return self.weights[:-2]

    def states(self, pieces: Tensor) -> Tensor:
        """`(batch, length, width)` for one window of each row."""
        table, positions, *weights = self.pretrained
        batch, length = ops.shape(pieces)
        steps = ops.minimum(ops.arange(length, dtype="int32"), self.window - 1)
        x = take_rows(table, clipped(pieces, self.vocab_size)) + take_rows(positions, steps)
        x = self._norm(ops.reshape(x, (batch * length, self.width)), *weights[:2])
        padding_bias = ops.where(pieces > 0, 0.0, -1e9)[:, None, None]
        outputs, scale = [], (self.width / self.num_heads) ** -0.5
        for depth in range(self.num_layers):
            w = weights[2 + depth * BLOCK_WEIGHTS :]
            heads = ops.reshape(ops.matmul(x, w[0]) + w[1], (batch, length, 3, self.num_heads, -1))
            query, key, value = (heads[:, :, part] for part in range(3))
            scores = ops.einsum("bqhd,bkhd->bhqk", query, key) * scale
            mixed = ops.einsum("bhqk,bkhd->bqhd", ops.softmax(scores + padding_bias), value)
            mixed = ops.reshape(mixed, (batch * length, self.width))
            x = self._norm(x + ops.matmul(mixed, w[2]) + w[3], w[4], w[5])
            hidden = ops.gelu(ops.matmul(x, w[6]) + w[7], approximate=False)
            outputs.append(x := self._norm(x + ops.matmul(hidden, w[8]) + w[9], w[10], w[11]))
        mean = sum(outputs[-self.averaged_layers :]) / self.averaged_layers
        return ops.reshape(mean, (batch, length, self.width))

    def _norm(self, x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        x = x - ops.mean(x, axis=1, keepdims=True)
        return x * ops.rsqrt(ops.mean(x * x, axis=1, keepdims=True) + self.epsilon) * scale + shift

    def call(self, inputs: Tensors) -> Tensor:
        pieces, piece_words, tokens = inputs
        batch, time = ops.shape(tokens)
        # One window at a time, so that attention's memory does not grow with the text.
        windows = time_major(pieces)
        _, (states,) = scan(lambda carry, slices: (carry, [self.states(slices[0])]), [], [windows])
        slots = time_major(piece_words) + ops.arange(batch, dtype="int32")[:, None] * (time + 1)
        slots, states = ops.reshape(slots, (-1,)), ops.reshape(states, (-1, self.width))

        def by_word(x: Tensor) -> Tensor:
            summed = ops.segment_sum(x, slots, batch * (time + 1))
            return ops.reshape(summed, (batch, time + 1, x.shape[1]))[:, 1:]

        sums, counts = by_word(states), by_word(ops.ones_like(states[:, :1]))
        vectors = masked((sums / ops.maximum(counts, 1) - self.shift) * self.scale, counts > 0)
        return require_range(pieces, self.vocab_size, vectors, "Piece ids")

    def compute_output_spec(self, inputs: Tensors) -> Tensor:
        return keras.KerasTensor((*inputs[2].shape, self.width), "float32")
