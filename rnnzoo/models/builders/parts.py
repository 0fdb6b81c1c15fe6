"""The input layers and heads that the families' builders share."""

from typing import Any

import keras

from rnnzoo.errors import UserError
from rnnzoo.hparams.families import MLPHparams, RecurrentHparams
from rnnzoo.hparams.shared import Common, TokenInputs
from rnnzoo.layers.characters import CharacterEncoder
from rnnzoo.layers.frozen.subwords import SubwordMean
from rnnzoo.layers.inputs import Beside, PaddingMask, TokenEmbedding
from rnnzoo.layers.scaling import FeatureScaling, TargetScaling
from rnnzoo.models.classifier import BinaryClassifier, Classifier, MultiLabelClassifier, Regressor
from rnnzoo.models.introspection import layers_by_name
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.optimizer import Adam

CASING_DIM = 8
MIXING_UNITS = 64
_HEADS = ("head", "target_scaling", "decoder")


def optimizer_for(hparams: Common) -> Adam:
    return Adam(
        hparams.learning_rate,
        global_clipnorm=hparams.global_clipnorm,
        lazy_embeddings=hparams.lazy_embeddings,
        weight_decay=hparams.weight_decay,
    )


def compiled(model: keras.Model, hparams: Common) -> keras.Model:
    """A builder's last step: copy the weights of any `base`, and add the optimizer."""
    trained = {} if hparams.base is None else layers_by_name(hparams.base)
    for layer in model.layers:
        weights = trained[layer.name].get_weights() if layer.name in trained else []
        if layer.name in _HEADS or not weights or not layer.weights:
            continue
        if [tuple(each.shape) for each in layer.weights] != [each.shape for each in weights]:
            raise UserError(
                f"The layer {layer.name} of base was trained with other num_features or pooling. "
                "Leave those out."
            )
        layer.set_weights(weights)
        layer.trainable = layer.trainable and not hparams.freeze_base
    model.compile(optimizer_for(hparams))
    return model


def token_embedding(hparams: Common, scale: float = 0.1) -> TokenEmbedding:
    """The layer named "embedding", with the pretrained vectors if there are any."""
    size, table = hparams.vocab_size, hparams.embeddings
    assert size is not None
    if table is None:
        return TokenEmbedding(size, hparams.embedding_dim, scale, name="embedding")
    if table.shape != (size, hparams.embedding_dim):
        raise UserError(
            f"embeddings must have shape (vocab_size, embedding_dim) = "
            f"({size}, {hparams.embedding_dim}), got {table.shape}."
        )
    return _pretrained(table, "embedding", trainable=not hparams.freeze_embeddings)


def _pretrained(table: Any, name: str, trainable: bool) -> TokenEmbedding:
    layer = TokenEmbedding(*table.shape, name=name)
    layer.embeddings.assign(table)
    layer.trainable = trainable
    return layer


def token_features(hparams: TokenInputs) -> tuple[Any, Tensor, Tensor]:
    """The model's input (ids, or a dict of several kinds of ids), its vectors and its mask."""
    layers: dict[str, keras.Layer] = {"tokens": token_embedding(hparams)}
    if hparams.char_vocab_size:
        sizes = (hparams.char_dim, hparams.char_filters, hparams.char_width)
        layers["chars"] = CharacterEncoder(hparams.char_vocab_size, *sizes, name="char_encoder")
    if hparams.num_casings:
        shape = (hparams.num_casings, CASING_DIM)
        layers["casing"] = TokenEmbedding(*shape, scale=0.5, name="case_embedding")
    if hparams.fixed_vectors is not None:
        layers["vectors"] = _pretrained(hparams.fixed_vectors, "fixed_vectors", trainable=False)
    if hparams.subword_vectors is not None:
        layers["subwords"] = SubwordMean(*hparams.subword_vectors.shape, name="subword_vectors")
        layers["subwords"].set_table(hparams.subword_vectors)
    shapes = {key: (None, None) if key in ("chars", "subwords") else (None,) for key in layers}
    inputs = {key: keras.Input(shape, dtype="int32", name=key) for key, shape in shapes.items()}
    vectors = [layer(inputs[key]) for key, layer in layers.items()]
    if hparams.context_dim:
        inputs["context"] = keras.Input((None, hparams.context_dim), name="context")
        vectors.append(inputs["context"])
    inputs = dict(sorted(inputs.items()))
    mask = PaddingMask(name="mask")(inputs["tokens"])
    if len(inputs) == 1:
        return inputs["tokens"], vectors[0], mask
    return inputs, keras.layers.Concatenate(name="step_vectors")(vectors), mask


def with_features(hparams: TokenInputs, inputs: Any, x: Tensor, mix: bool) -> tuple[Any, Tensor]:
    """The inputs with any `features`, and `x` with those concatenated to it.

    `mix` adds a hidden layer over both, without which a linear head could not relate the two.
    """
    if not hparams.num_features:
        return inputs, x
    features = keras.Input((hparams.num_features,), name="features")
    inputs = inputs if isinstance(inputs, dict) else {inputs.name: inputs}
    scaled = FeatureScaling(hparams.standardise, name="feature_scaling")(features)
    x = Beside(name="with_features")([x, scaled])
    if mix:
        mixed = keras.layers.Dense(MIXING_UNITS, "relu", name="mixing")(x)
        x = keras.layers.Concatenate(name="with_mixing")([x, mixed])
    return dict(sorted((inputs | {"features": features}).items())), x


def with_example_head(
    inputs: Any, hidden: Tensor, head: MLPHparams | RecurrentHparams, latest: Tensor | None = None
) -> keras.Model:
    """Finish a model with a class, multi-label or regression head, in float32.

    `latest` is each row's last input step, for a regression's skip connection.
    """

    def outputs(activation: str | None) -> Tensor:
        count = head.num_classes or head.num_outputs
        return keras.layers.Dense(count, activation, dtype="float32", name="head")(hidden)

    if head.num_outputs and (head.input_dim or head.num_features):
        scaling = TargetScaling(head.standardise, name="target_scaling")
        return Regressor(inputs, scaling(outputs(None), latest=latest))
    if head.num_outputs:
        return Regressor(inputs, outputs(None))
    if head.multi_label:
        return MultiLabelClassifier(inputs, outputs("sigmoid"))
    kind, link = (BinaryClassifier, "sigmoid") if head.num_classes == 1 else (Classifier, "softmax")
    model = kind(inputs, outputs(link))
    model.label_smoothing = head.label_smoothing
    return model
