"""`slp` and `mlp`."""

import keras

from rnnzoo.hparams.families import MLPHparams
from rnnzoo.layers.activations import activation_layer
from rnnzoo.layers.pooling import Concatenation, Pooling
from rnnzoo.layers.scaling import ReadingScaling
from rnnzoo.models.builders.parts import compiled, token_features, with_example_head, with_features


def build_mlp(hparams: MLPHparams) -> keras.Model:
    if hparams.input_dim:
        inputs = keras.Input((hparams.input_dim,), name="readings")
        x = ReadingScaling(hparams.standardise, name="reading_scaling")(inputs)
    else:
        inputs, x, mask = token_features(hparams)
        if hparams.sequence_length:
            x = Concatenation(hparams.sequence_length, name="pooling")(x, mask=mask)
        else:
            x = Pooling(hparams.pooling, name="pooling")(x, mask=mask)
        x = keras.layers.Dropout(hparams.dropout)(x)
    if hparams.input_dim and not hparams.num_layers:
        x = keras.layers.Dropout(hparams.dropout)(x)
    inputs, x = with_features(hparams, inputs, x, mix=False)
    for depth in range(hparams.num_layers):
        x = keras.layers.Dense(hparams.units, name=f"hidden_{depth}")(x)
        x = activation_layer(hparams.activation, name=f"activation_{depth}")(x)
        x = keras.layers.Dropout(hparams.dropout)(x)
    model = with_example_head(inputs, x, hparams)
    return compiled(model, hparams)
