"""Recurrent classifiers and taggers, with or without a CRF."""

from typing import Any

import keras

from rnnzoo.hparams.families import RecurrentHparams, TaggerHparams
from rnnzoo.layers.crf import CRF, TagHead, TagSoftmax
from rnnzoo.layers.dropout import SequenceDropout
from rnnzoo.layers.inputs import PaddingMask
from rnnzoo.layers.pooling import Pooling
from rnnzoo.layers.scaling import ReadingScaling
from rnnzoo.layers.stack import RecurrentStack
from rnnzoo.models.builders.parts import compiled, token_features, with_example_head, with_features
from rnnzoo.models.tagger import Tagger
from rnnzoo.nn.backend import Tensor


def _vectors(hparams: TaggerHparams) -> tuple[Any, Tensor, Tensor]:
    """The model's input, each step's vector, and the mask."""
    if not hparams.input_dim:
        inputs, x, mask = token_features(hparams)
        return inputs, SequenceDropout(hparams.dropout, hparams.variational_dropout)(x), mask
    inputs = keras.Input((None, hparams.input_dim), name="readings")
    mask = PaddingMask(hparams.mask_value, name="mask")(inputs)
    scaling = ReadingScaling(hparams.standardise, name="reading_scaling")
    return inputs, scaling(inputs, mask=mask), mask


def _encoder(hparams: TaggerHparams) -> RecurrentStack:
    return RecurrentStack(**hparams.stack_arguments(), dropout=hparams.dropout, name="encoder")


def _tagger(hparams: TaggerHparams, kind: type[TagHead]) -> keras.Model:
    inputs, x, mask = _vectors(hparams)
    x = _encoder(hparams)(x, mask=mask)
    x = SequenceDropout(hparams.dropout, hparams.variational_dropout)(x)
    inputs, x = with_features(hparams, inputs, x, mix=True)
    assert hparams.num_tags is not None
    options = {"constraints": hparams.constraints, "tag_weights": hparams.tag_weights}
    model = Tagger(inputs, kind(hparams.num_tags, **options, name="head")(x, mask=mask))
    return compiled(model, hparams)


def build_crf_tagger(hparams: TaggerHparams) -> keras.Model:
    return _tagger(hparams, CRF)


def build_recurrent(hparams: RecurrentHparams) -> keras.Model:
    if hparams.num_tags:
        return _tagger(hparams, TagSoftmax)
    inputs, vectors, mask = _vectors(hparams)
    x = _encoder(hparams)(vectors, mask=mask)
    x = Pooling(hparams.pooling, hparams.bidirectional, name="pooling")(x, mask=mask)
    latest = None
    if hparams.input_dim and hparams.num_outputs and hparams.standardise:
        latest = Pooling("last", dtype="float32", name="latest")(vectors, mask=mask)
    inputs, x = with_features(hparams, inputs, keras.layers.Dropout(hparams.dropout)(x), mix=True)
    model = with_example_head(inputs, x, hparams, latest)
    return compiled(model, hparams)
