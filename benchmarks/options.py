"""Each option of `build` beside the same network in stock Keras, through `fit` and `predict`."""

import timeit
from collections.abc import Iterator
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers, ops

import rnnzoo
from benchmarks.corpora import examples_of
from benchmarks.reporting import print_markdown
from benchmarks.workloads import padded, shuffled, words

UNITS, WIDTH, DROPOUT, ROUNDS = 128, 100, 0.4, 3
SIZES = (320, 3200)


@keras.saving.register_keras_serializable("benchmarks")  # `Bidirectional` copies it by its config.
class LayerNormCell(layers.Layer):
    """Keras has no such cell."""

    state_size, output_size = [UNITS, UNITS], UNITS

    def build(self, shape: Any) -> None:
        self.products = [layers.Dense(4 * UNITS, use_bias=False) for _ in range(2)]
        self.norms = [layers.LayerNormalization() for _ in range(3)]
        widths = (shape[-1], UNITS, 4 * UNITS, 4 * UNITS, UNITS)
        for layer, width in zip((*self.products, *self.norms), widths, strict=True):
            layer.build((None, width))

    def call(self, x: Any, states: Any) -> Any:
        parts = (self.norms[n](self.products[n](each)) for n, each in enumerate((x, states[0])))
        i, f, candidate, o = ops.split(sum(parts), 4, axis=1)
        c = self.norms[2](ops.sigmoid(f) * states[1] + ops.sigmoid(i) * ops.tanh(candidate))
        return (h := ops.sigmoid(o) * ops.tanh(c)), [h, c]


def stock(hparams: dict[str, Any], frozen: bool) -> keras.Model:
    """A BiLSTM classifier or, without `num_classes`, a language model."""
    inputs = ids = keras.Input((None,), dtype="int32")
    mask, classes = ops.not_equal(ids, 0), hparams.get("num_classes")
    x = layers.Embedding(hparams["vocab_size"], WIDTH, trainable=not frozen)(ids)
    rate = hparams.get("recurrent_dropout", 0)
    layer = layers.LSTM(UNITS, return_sequences=True, recurrent_dropout=rate)
    if hparams.get("layer_norm"):
        layer = layers.RNN(LayerNormCell(), return_sequences=True)
    layer = layers.Bidirectional(layer) if classes else layer
    x = layer(layers.Dropout(DROPOUT)(x), mask=mask)
    layer.trainable = not frozen
    if hparams.get("pooling") == "attention":
        scores = layers.Dense(1)(layers.Dense(64, "tanh")(x))
        x = ops.sum(x * ops.softmax(ops.where(mask[..., None], scores, -1e9), axis=1), axis=1)
    elif classes:
        x = layers.GlobalMaxPooling1D()(x)
    x = layers.Dropout(DROPOUT)(x)
    if "num_features" in hparams:
        inputs = {"tokens": ids, "features": keras.Input((hparams["num_features"],))}
        x = layers.Dense(64, "relu")(layers.Concatenate()([x, inputs["features"]]))
    head = layers.Dense(classes or hparams["vocab_size"], "sigmoid" if classes == 1 else "softmax")
    model = keras.Model(inputs, head(x))
    loss = "binary_crossentropy" if classes == 1 else "sparse_categorical_crossentropy"
    model.compile(keras.optimizers.Adam(weight_decay=hparams.get("weight_decay")), loss)
    return model


def cases() -> Iterator[tuple[str, keras.Model, keras.Model, Any, np.ndarray]]:
    examples = shuffled(examples_of("banking77", "train", "classification"))[: max(SIZES)]
    ids, count = padded([words(example.text) for example in examples])
    (y,), classes = padded([[example.answer for example in examples]], first=0)
    sizes = {"vocab_size": count, "units": UNITS, "dropout": DROPOUT}
    options = {"num_classes": 1, "num_features": 8, "pooling": "attention", "layer_norm": True}
    for key, value in (options | {"recurrent_dropout": 0.25, "weight_decay": 0.05}).items():
        hparams = sizes | {"num_classes": classes, key: value}
        x = {"tokens": ids, "features": ids[:, :8] / 9} if key == "num_features" else ids
        models = rnnzoo.build("bilstm", **hparams), stock(hparams, frozen=False)
        yield f"`{key}={value}`", *models, x, y % max(hparams["num_classes"], 2)
    hparams = sizes | {"num_classes": classes}
    base = rnnzoo.build("bilstm", **hparams)
    frozen = rnnzoo.build("bilstm", base=base, freeze_base=True, num_classes=classes)
    yield "`freeze_base=True`", frozen, stock(hparams, frozen=True), ids, y
    models = rnnzoo.build("language_model", **sizes, embedding_dim=WIDTH), stock(sizes, False)
    yield "`language_model`", *models, ids[:, :-1], ids[:, 1:]


def ratio(ours: Any, theirs: Any) -> str:
    """The median over alternating rounds, after one to warm up."""
    _, *rounds = ([timeit.timeit(f, number=1) for f in (ours, theirs)] for _ in range(ROUNDS + 1))
    return f"{np.median([stock / zoo for zoo, stock in rounds]):.1f}"


if __name__ == "__main__":
    rows = []
    for title, *models, all_x, all_y in cases():
        cells = []
        for method in ("fit", "predict"):
            for size in SIZES:
                data = keras.tree.map_structure(lambda a, n=size: a[:n], (all_x, all_y))
                data = data if method == "fit" else data[:1]
                cells.append(
                    ratio(*(partial(getattr(m, method), *data, verbose=0) for m in models))
                )
        rows.append((title, *cells))
    header = [f"`{method}`, {size:,} rows" for method in ("fit", "predict") for size in SIZES]
    print_markdown("Times as fast as stock Keras", ("Option", *header), rows)
