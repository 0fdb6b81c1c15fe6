"""The hyperparameters that several families share."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, field_validator, model_validator

from rnnzoo.declarations import Declared, Search, When
from rnnzoo.hparams.base_model import inherited
from rnnzoo.hparams.cells import CellName

Activation = Literal["sigmoid", "tanh", "relu", "leaky_relu", "prelu", "elu"]
PoolingMode = Literal["max", "mean", "last", "attention"]
Stacking = Literal["interleaved", "separate"]

MAX_VOCAB_SIZE = 10_000_000
MAX_WIDTH = 8192
MAX_LAYERS = 16

WITH_IDS = When("vocab_size")
WITH_CHARS = When("char_vocab_size")
WITH_CLASSES = When("num_classes")
WITH_TAGS = When("num_tags")
WITH_VANILLA_CELL = When("cell", ("rnn",))


def _checked_table(value: Any) -> np.ndarray | None:
    if value is None:
        return None
    table = np.asarray(value)
    if table.ndim != 2 or table.dtype.kind not in "fiu" or not np.isfinite(table).all():
        raise ValueError("must be an array of finite numbers, of shape (ids, width)")
    return table


VectorTable = Annotated[Any, AfterValidator(_checked_table), WITH_IDS]


class Common(Declared):
    """The token embedding, dropout and the optimizer."""

    vocab_size: int | None = Field(
        None, ge=2, le=MAX_VOCAB_SIZE, description="Number of token ids, with the padding id 0."
    )
    embedding_dim: Annotated[int, WITH_IDS, Search(choices=(50, 100, 200, 300))] = Field(
        100, ge=1, le=MAX_WIDTH, description="Width of a token's vector."
    )
    embeddings: VectorTable = Field(
        None, description="Pretrained `(vocab_size, width)` array to start the embedding from."
    )
    freeze_embeddings: Annotated[bool, When("embeddings")] = Field(
        False, description="Keep `embeddings` as they are."
    )
    base: Any = Field(
        None, description="A trained model, whose sizes and layers are copied below a new head."
    )
    freeze_base: Annotated[bool, When("base")] = Field(
        False, description="Keep the layers that come from `base` as they are."
    )
    dropout: Annotated[float, Search(0.0, 0.6, step=0.05)] = Field(
        0.4, ge=0, lt=1, description="Share of units dropped around each layer. Regression uses 0."
    )
    learning_rate: Annotated[float, Search(5e-4, 2e-2, log=True)] = Field(
        0.004,
        gt=0,
        allow_inf_nan=False,
        description="Adam's rate. `rnnzoo train` takes it as its peak.",
    )
    weight_decay: float = Field(
        0.0,
        ge=0,
        le=10,
        description="AdamW's decay: the share of a weight, times the rate, lost in a step.",
    )
    global_clipnorm: float | None = Field(
        5.0, gt=0, description="Largest norm of a step's gradient. None turns clipping off."
    )
    lazy_embeddings: Annotated[bool, WITH_IDS] = Field(
        True, description="Update only the embedding rows that a batch uses."
    )

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        # Dropout shrinks a regression's outputs, so there it has to be asked for.
        implied: dict[str, Any] = {"dropout": 0.0} if given.get("num_outputs") else {}
        if given.get("num_classes") == 1:
            implied["label_smoothing"] = 0.0  # Its output is read as a probability.
        if np.ndim(table := given.get("embeddings", ())) == 2:
            implied["embedding_dim"] = np.shape(table)[1]
        if given.get("base") is not None:
            implied |= inherited(given, cls.model_fields)
        return implied


class TokenInputs(Common):
    """What a classifier or tagger may read beside token ids, or in their place."""

    input_dim: int | None = Field(
        None, ge=1, le=1_000_000, description="Width of real-valued input, in place of ids."
    )
    standardise: Annotated[bool, When("input_dim")] = Field(
        True,
        description="Standardise numeric inputs and regression targets, by the first `fit`'s data.",
    )
    num_features: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Count of unscaled numbers about a whole example. Adds the input `features`.",
    )
    char_vocab_size: Annotated[int | None, WITH_IDS] = Field(
        None,
        ge=2,
        le=MAX_VOCAB_SIZE,
        description="Number of character ids. Adds the input `chars`.",
    )
    char_dim: Annotated[int, WITH_CHARS] = Field(
        32, ge=1, le=MAX_WIDTH, description="Width of a character's vector."
    )
    char_filters: Annotated[int, WITH_CHARS, Search(choices=(50, 100, 200))] = Field(
        100, ge=1, le=MAX_WIDTH, description="Width of the vector made from a word's spelling."
    )
    char_width: Annotated[int, WITH_CHARS] = Field(
        3, ge=1, le=15, description="Characters that a filter sees at once. It is odd."
    )
    num_casings: Annotated[int | None, WITH_IDS] = Field(
        None, ge=2, le=1000, description="Number of casing ids. Adds the input `casing`."
    )
    fixed_vectors: VectorTable = Field(
        None, description="A second, frozen `(ids, width)` table. Adds the input `vectors`."
    )
    subword_vectors: VectorTable = Field(
        None, description="A frozen `(ids, width)` table of word pieces. Adds the input `subwords`."
    )
    context_dim: Annotated[int | None, WITH_IDS] = Field(
        None,
        ge=1,
        le=MAX_WIDTH,
        description="Width of a given vector for each word. Adds the input `context`.",
    )

    @field_validator("char_width")
    @classmethod
    def _check_odd(cls, value: int) -> int:
        if value % 2 == 0:
            raise ValueError(f"char_width must be odd, got {value}.")
        return value

    @model_validator(mode="after")
    def _check_one_input_and_one_head(self) -> Self:
        for group in (("vocab_size", "input_dim"), ("num_classes", "num_tags", "num_outputs")):
            names = [name for name in group if name in type(self).model_fields]
            given = [name for name in names if getattr(self, name) is not None]
            if len(given) != 1:
                found = f", got {' and '.join(given)}" if given else ""
                raise ValueError(f"Give exactly one of {', '.join(names)}{found}.")
        return self


class ExampleHead(Declared):
    """A class, multi-label or regression head."""

    num_classes: int | None = Field(
        None, ge=1, le=1_000_000, description="Number of classes. 1 is one sigmoid, for yes or no."
    )
    multi_label: Annotated[bool, WITH_CLASSES] = Field(
        False, description="Give each class its own sigmoid."
    )
    num_outputs: int | None = Field(
        None, ge=1, le=1_000_000, description="Number of real outputs, for regression."
    )
    label_smoothing: Annotated[float, WITH_CLASSES, When("multi_label", (False,))] = Field(
        0.1, ge=0, lt=1, description="Share of a label spread over all classes. One sigmoid uses 0."
    )


class OneWayStack(Declared):
    """A stack of recurrent layers that read forwards."""

    cell: Annotated[CellName, Search(choices=("lstm", "gru"))] = Field(
        "lstm", description="The recurrent cell."
    )
    units: Annotated[int, Search(choices=(64, 128, 192, 256))] = Field(
        128, ge=1, le=MAX_WIDTH, description="Width of the state, in each direction."
    )
    num_layers: Annotated[int, Search(choices=(2, 3, 4))] = Field(
        2, ge=1, le=MAX_LAYERS, description="Number of recurrent layers."
    )
    activation: Annotated[
        Activation, WITH_VANILLA_CELL, Search(choices=("tanh", "relu", "elu"))
    ] = Field("tanh", description="The vanilla cell's activation.")
    transition_layers: Annotated[int, WITH_VANILLA_CELL] = Field(
        1, ge=1, le=MAX_LAYERS, description="Depth of the MLP that makes a vanilla cell's step."
    )
    reset_after: Annotated[bool, When("cell", ("gru",))] = Field(
        False, description="Apply the reset gate after the product, as cuDNN needs."
    )
    learn_initial_state: bool = Field(
        False, description="Learn the first state, in place of zeros."
    )
    variational_dropout: bool = Field(False, description="Drop the same units at every step.")
    recurrent_dropout: Annotated[float, When("cell", ("mingru",), negated=True)] = Field(
        0.0,
        ge=0,
        lt=1,
        description="Share of the state that the gates do not read, for a whole row.",
    )
    layer_norm: bool = Field(
        False, description="Normalise the input's product, the state's, and an LSTM's c."
    )

    def stack_arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in Stack.model_fields}


class Stack(OneWayStack):
    """A stack that may also read backwards."""

    bidirectional: bool = Field(True, description="Read the input both ways.")
    stacking: Annotated[
        Stacking,
        When("bidirectional", (True,)),
        When("num_layers", tuple(range(2, MAX_LAYERS + 1))),
        Search(choices=("interleaved", "separate")),
    ] = Field("interleaved", description="Whether a layer reads both directions below, or its own.")
