"""`slp` and `mlp`."""

from typing import Annotated, Literal, Self

import keras
from pydantic import Field, model_validator

from rnnzoo.declarations import Search, When
from rnnzoo.layers.activations import Activation, activation_layer
from rnnzoo.layers.pooling import Concatenation, Pooling
from rnnzoo.models.hparams import MAX_LAYERS, MAX_WIDTH, WITH_IDS, ExampleHead, Features
from rnnzoo.models.parts import exactly_one, token_features, with_example_head

_HIDDEN = When("num_layers", tuple(range(1, MAX_LAYERS + 1)))


class MLPHparams(ExampleHead, Features):
    num_layers: Annotated[int, Search(choices=(1, 2, 3))] = Field(
        1, ge=0, le=MAX_LAYERS, description="Number of hidden layers."
    )
    units: Annotated[int, _HIDDEN, Search(choices=(64, 128, 256, 512))] = Field(
        256, ge=1, le=MAX_WIDTH, description="Width of a hidden layer."
    )
    activation: Annotated[Activation, _HIDDEN, Search(choices=("relu", "tanh", "elu"))] = Field(
        "relu", description="The hidden layers' activation."
    )
    pooling: Annotated[Literal["concat", "mean", "max"], WITH_IDS] = Field(
        "concat", description="How tokens' vectors become one. `rnnzoo train` uses mean."
    )
    sequence_length: Annotated[int | None, WITH_IDS, When("pooling", ("concat",))] = Field(
        None, ge=1, le=100_000, description="Most tokens in a row. Longer rows are refused."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        exactly_one(self, "vocab_size", "input_dim")
        exactly_one(self, "num_classes", "num_outputs")
        if self.vocab_size and self.pooling == "concat" and self.sequence_length is None:
            raise ValueError("Concatenating needs sequence_length. Give it, or use pooling='mean'.")
        return self


def build_mlp(hparams: MLPHparams) -> keras.Model:
    if hparams.input_dim:
        inputs = x = keras.Input((hparams.input_dim,), name="readings")
    else:
        inputs, x, mask = token_features(hparams)
        if hparams.sequence_length:
            x = Concatenation(hparams.sequence_length, name="pooling")(x, mask=mask)
        else:
            x = Pooling(hparams.pooling, name="pooling")(x, mask=mask)
        x = keras.layers.Dropout(hparams.dropout)(x)
    for depth in range(hparams.num_layers):
        x = keras.layers.Dense(hparams.units, name=f"hidden_{depth}")(x)
        x = activation_layer(hparams.activation, name=f"activation_{depth}")(x)
        x = keras.layers.Dropout(hparams.dropout)(x)
    if x is inputs:
        x = keras.layers.Dropout(hparams.dropout)(x)
    model = with_example_head(inputs, x, hparams)
    model.compile(hparams.optimizer())
    return model
