"""Recurrent classifiers and taggers, with or without a CRF."""

from typing import Any

import keras

from rnnzoo.hparams.families import RecurrentHparams, TaggerHparams
from rnnzoo.layers.base import sequence_dropout
from rnnzoo.layers.crf import CRF, TagHead, TagSoftmax
from rnnzoo.layers.inputs import PaddingMask
from rnnzoo.layers.pooling import Pooling
from rnnzoo.layers.stack import RecurrentStack
from rnnzoo.models.parts import optimizer_for, token_features, with_example_head
from rnnzoo.models.tagger import Tagger
from rnnzoo.nn.backend import Tensor


def _encoded(hparams: TaggerHparams) -> tuple[Any, Tensor, Tensor]:
    if hparams.input_dim:
        inputs = x = keras.Input((None, hparams.input_dim), name="readings")
        mask = PaddingMask(hparams.mask_value, name="mask")(inputs)
    else:
        inputs, x, mask = token_features(hparams)
        x = sequence_dropout(hparams.dropout, hparams.variational_dropout)(x)
    encoder = RecurrentStack(**hparams.stack_arguments(), dropout=hparams.dropout, name="encoder")
    return inputs, encoder(x, mask=mask), mask


def _tagger(hparams: TaggerHparams, kind: type[TagHead]) -> keras.Model:
    inputs, x, mask = _encoded(hparams)
    x = sequence_dropout(hparams.dropout, hparams.variational_dropout)(x)
    assert hparams.num_tags is not None
    options = {"constraints": hparams.constraints, "tag_weights": hparams.tag_weights}
    model = Tagger(inputs, kind(hparams.num_tags, **options, name="head")(x, mask=mask))
    model.compile(optimizer_for(hparams))
    return model


def build_crf_tagger(hparams: TaggerHparams) -> keras.Model:
    return _tagger(hparams, CRF)


def build_recurrent(hparams: RecurrentHparams) -> keras.Model:
    if hparams.num_tags:
        return _tagger(hparams, TagSoftmax)
    inputs, x, mask = _encoded(hparams)
    x = Pooling(hparams.pooling, hparams.bidirectional, name="pooling")(x, mask=mask)
    model = with_example_head(inputs, keras.layers.Dropout(hparams.dropout)(x), hparams)
    model.compile(optimizer_for(hparams))
    return model
