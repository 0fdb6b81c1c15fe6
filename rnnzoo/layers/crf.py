"""The last layers of a tagger. They return a dict of scores, which `rnnzoo.Tagger` trains."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.crf.chain import forbid
from rnnzoo.crf.constraints import Constraints
from rnnzoo.errors import UserError, shown
from rnnzoo.layers.base import Layer, Shape, argument_names, serializable
from rnnzoo.layers.stack import StackedBiLSTM
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import full_mask, zero_padding


class TagHead(Layer):
    """What `CRF` and `TagSoftmax` share. Scores stay in float32 under mixed precision."""

    settings = ("num_tags", "project", "padded", "tag_weights")
    scores_key: str

    def __init__(
        self,
        num_tags: int,
        project: bool = True,
        padded: bool = True,
        constraints: Any = None,
        tag_weights: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"autocast": False})
        if num_tags < 1:
            raise UserError(f"num_tags must be at least 1, got {num_tags}.")
        self.num_tags, self.project, self.padded = num_tags, project, padded
        self.constraints = None if constraints is None else Constraints.of(constraints, num_tags)
        self.tag_weights = None if tag_weights is None else tuple(map(float, tag_weights))
        weights = (1.0,) * num_tags if self.tag_weights is None else self.tag_weights
        if len(weights) != num_tags or not all(0 < weight < np.inf for weight in weights):
            raise UserError(
                f"tag_weights must be {num_tags} positive numbers, got {shown(weights)}."
            )

    def build(self, input_shape: Shape) -> None:
        if self.project:
            self.kernel = self.add_weight((input_shape[-1], self.num_tags), name="kernel")
            self.bias = self.add_weight((self.num_tags,), self._initial_bias, name="bias")
        elif input_shape[-1] != self.num_tags:
            raise UserError(
                f"With project=False the input must be {self.num_tags} wide, got {input_shape[-1]}."
            )

    def _initial_bias(self, shape: Shape, dtype: Any = None) -> Tensor:
        """The logs of `tag_weights`, which training would otherwise have to learn to add."""
        return ops.cast(np.log(self.tag_weights or np.ones(self.num_tags)), dtype)

    def transition_scores(self) -> dict[str, Tensor]:
        """The `transitions`, `start` and `end` scores before constraints, if there are any."""
        raise NotImplementedError

    def constrained_scores(self) -> dict[str, Tensor]:
        """`transition_scores`, with the illegal ones forbidden."""
        scores = self.transition_scores()
        moves = {key: ops.cast(value, self._score_dtype) for key, value in scores.items()}
        if self.constraints is None:
            return moves
        return {key: forbid(value, getattr(self.constraints, key)) for key, value in moves.items()}

    @property
    def _score_dtype(self) -> str:
        return "float64" if self.variable_dtype == "float64" else "float32"

    def call(self, x: Tensor, mask: Tensor | None = None) -> dict[str, Tensor]:
        self._check_mask(mask)
        mask = full_mask(x) if mask is None else ops.cast(mask, "bool")
        x = zero_padding(ops.cast(x, self.variable_dtype), mask)
        if self.project:
            x = ops.matmul(x, self.kernel) + self.bias
        scores = {self.scores_key: ops.cast(x, self._score_dtype), "mask": mask}
        if self.tag_weights is not None:
            scores["tag_weights"] = ops.convert_to_tensor(list(self.tag_weights), self._score_dtype)
        return scores | self.constrained_scores()

    def compute_output_spec(self, x: Tensor, mask: Tensor | None = None) -> dict[str, Tensor]:
        self._check_mask(mask)
        shapes = {key: tuple(value.shape) for key, value in self.transition_scores().items()}
        shapes[self.scores_key] = (*x.shape[:2], self.num_tags)
        if self.tag_weights is not None:
            shapes["tag_weights"] = (self.num_tags,)
        specs = {key: keras.KerasTensor(shape, self._score_dtype) for key, shape in shapes.items()}
        return specs | {"mask": keras.KerasTensor(x.shape[:2], "bool")}

    def _check_mask(self, mask: Tensor | None) -> None:
        if mask is None and self.padded:
            raise UserError(
                f"{type(self).__name__} got no mask, and would take padding for tokens (Keras "
                "3.16.0 drops the mask after recurrent layers). Call it with "
                "mask=keras.ops.not_equal(ids, 0), or make it with padded=False if your data has "
                "no padding."
            )

    def get_config(self) -> dict[str, Any]:
        constraints = self.constraints and self.constraints.get_config()
        return super().get_config() | {"constraints": constraints}


@serializable
class CRF(TagHead):
    """A linear-chain CRF with start and end scores.

    It returns `emissions`, `mask`, `transitions`, `start` and `end`, as `rnnzoo.crf` takes them.

    Args:
        num_tags: The number of tags.
        project: Whether to project the input to tag scores. With False, it is the scores.
        padded: Whether to insist on a mask. Pass False for data that has no padding.
        constraints: The legal transitions, for the loss and for decoding: the tags' names, a
            `(tags, tags)` boolean matrix, or `rnnzoo.crf.Constraints`.
        tag_weights: For each tag, how much it counts. See `rnnzoo.crf.log_likelihood`.

    Example:
        >>> import keras, rnnzoo
        >>> ids = keras.Input((None,), dtype="int32")
        >>> hidden = keras.layers.Embedding(100, 16)(ids)
        >>> model = rnnzoo.Tagger(ids, CRF(9)(hidden, mask=keras.ops.not_equal(ids, 0)))
        >>> model.compile("adam")
    """

    scores_key = "emissions"

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        count = self.num_tags
        self.transitions = self.add_weight((count, count), "zeros", name="transitions")
        self.start = self.add_weight((count,), "zeros", name="start")
        self.end = self.add_weight((count,), "zeros", name="end")

    def transition_scores(self) -> dict[str, Tensor]:
        return {"transitions": self.transitions, "start": self.start, "end": self.end}

    def set_addons_weights(self, weights: Mapping[str, Any] | Sequence[Any]) -> None:
        """Load the weights of a `tfa.layers.CRF`.

        Args:
            weights: What its `get_weights()` returned, or `numpy.load` of a file that
                `numpy.savez(path, *layer.get_weights())` wrote.
        """
        if not self.built:
            raise UserError("Build this CRF first, by calling it or putting it in a model.")
        arrays = list(weights.values() if isinstance(weights, Mapping) else weights)
        count, projection = self.num_tags, [self.kernel, self.bias] if self.project else []
        if len(arrays) == 1 + len(projection):  # It had use_boundary=False.
            arrays[1:1] = [np.zeros(count), np.zeros(count)]
        targets = [self.transitions, self.start, self.end, *projection]
        found, wanted = ([tuple(np.shape(x)) for x in arrays], [tuple(x.shape) for x in targets])
        if found != wanted:
            raise UserError(
                f"Expected weights of shapes {wanted}, got {found}. Match num_tags to its units, "
                "and project to its use_kernel."
            )
        for target, array in zip(targets, arrays, strict=True):
            target.assign(array)


@serializable
class TagSoftmax(TagHead):
    """A softmax over tags at each position. It takes the arguments of `CRF`.

    It returns `logits` and `mask`. Constraints act in decoding only, and come with the scores as
    `transitions`, `start` and `end`.
    """

    scores_key = "logits"

    def transition_scores(self) -> dict[str, Tensor]:
        if self.constraints is None:
            return {}
        zeros = np.zeros((self.num_tags, self.num_tags), "float32")
        return {"transitions": zeros, "start": zeros[0], "end": zeros[0]}


@serializable
class StackedBiLSTMCRF(Layer):
    """`StackedBiLSTM`, then `CRF`. It takes the arguments of both, and returns what `CRF` does."""

    def __init__(
        self,
        num_tags: int,
        units: int = 128,
        num_layers: int = 2,
        stacking: str = "separate",
        dropout: float = 0.0,
        learn_initial_state: bool = False,
        padded: bool = True,
        constraints: Any = None,
        tag_weights: Sequence[float] | None = None,
        recurrent_dropout: float = 0.0,
        layer_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoder = StackedBiLSTM(
            units,
            num_layers,
            stacking,
            dropout=dropout,
            learn_initial_state=learn_initial_state,
            recurrent_dropout=recurrent_dropout,
            layer_norm=layer_norm,
            dtype=self.dtype_policy,
        )
        self.crf = CRF(num_tags, True, padded, constraints, tag_weights, dtype=self.dtype_policy)
        self.propagate_trainable()

    def build(self, input_shape: Shape) -> None:
        self.encoder.build(input_shape)
        self.crf.build((*input_shape[:2], self.encoder.output_width))

    def call(self, x: Tensor, mask: Tensor | None = None, training: bool = False) -> Any:
        return self.crf(self.encoder(x, mask=mask, training=training), mask=mask)

    def compute_output_spec(self, x: Tensor, mask: Tensor | None = None, **kwargs: Any) -> Any:
        return self.crf.compute_output_spec(x, mask)

    def get_config(self) -> dict[str, Any]:
        inner = self.encoder.get_config() | self.crf.get_config()
        return {
            key: inner[key] for key in argument_names(StackedBiLSTMCRF.__init__)
        } | super().get_config()
