"""Recurrent classifiers and taggers, with or without a CRF."""

from typing import Annotated, Any, Literal, Self

import keras
from pydantic import Field, model_validator

from rnnzoo.backend import Tensor
from rnnzoo.declarations import Search, When
from rnnzoo.layers import CRF, PaddingMask, Pooling, RecurrentStack, TagSoftmax
from rnnzoo.layers.base import sequence_dropout
from rnnzoo.layers.crf import TagHead
from rnnzoo.models.hparams import WITH_TAGS, ExampleHead, Features, Stack
from rnnzoo.models.parts import exactly_one, token_features, with_example_head
from rnnzoo.models.tagger import Tagger


class TaggerHparams(Stack, Features):
    mask_value: Annotated[float | None, When("input_dim")] = Field(
        None, description="The reading that fills a padded step. Without it, every step is real."
    )
    num_tags: int | None = Field(None, ge=1, le=10_000, description="Number of tags.")
    constraints: Annotated[Any, WITH_TAGS] = Field(
        None, description="Legal moves: the tags' names, a matrix, or `rnnzoo.crf.Constraints`."
    )
    tag_weights: Annotated[Any, WITH_TAGS] = Field(
        None, description="For each tag, how much missing it counts in the loss."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        exactly_one(self, "vocab_size", "input_dim")
        heads = ("num_classes", "num_tags", "num_outputs")
        exactly_one(self, *(name for name in heads if name in type(self).model_fields))
        return self


class RecurrentHparams(ExampleHead, TaggerHparams):
    pooling: Annotated[
        Literal["max", "mean", "last"],
        When("num_tags", (None,)),
        Search(choices=("max", "mean", "last")),
    ] = Field("max", description="How the states of a sequence become one vector.")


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
    model.compile(hparams.optimizer())
    return model


def build_crf_tagger(hparams: TaggerHparams) -> keras.Model:
    return _tagger(hparams, CRF)


def build_recurrent(hparams: RecurrentHparams) -> keras.Model:
    if hparams.num_tags:
        return _tagger(hparams, TagSoftmax)
    inputs, x, mask = _encoded(hparams)
    x = Pooling(hparams.pooling, hparams.bidirectional, name="pooling")(x, mask=mask)
    model = with_example_head(inputs, keras.layers.Dropout(hparams.dropout)(x), hparams)
    model.compile(hparams.optimizer())
    return model
