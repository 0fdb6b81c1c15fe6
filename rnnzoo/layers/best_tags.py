"""From a tagger's scores to its tags."""

import keras
from keras import ops

from rnnzoo.crf.decoding import viterbi
from rnnzoo.layers.base import Layer, serializable
from rnnzoo.nn.arrays import argmax_last_axis
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import masked, packing_for

Scores = dict[str, Tensor]


def crf_arguments(scores: Scores) -> Scores:
    """A head's scores as arguments for `rnnzoo.crf`. A softmax is a CRF with zero transitions."""
    emissions = scores["logits"] if "logits" in scores else scores["emissions"]
    moves: Scores = {key: scores[key] for key in ("transitions", "start", "end") if key in scores}
    moves = moves or {"transitions": ops.zeros((emissions.shape[2],) * 2)}
    return {"emissions": emissions, "mask": scores["mask"], **moves}


def best_tags(scores: Scores, allowed: Tensor | None = None) -> Tensor:
    """The best legal `(batch, time)` tag ids, with -1 under padding and where scores are NaN."""
    if "transitions" in scores or allowed is not None:
        return viterbi(**crf_arguments(scores), allowed=allowed)[0]
    packing = packing_for(scores["mask"], scores["logits"].dtype)
    logits = packing.pack(scores["logits"])
    known = ops.logical_not(ops.isnan(ops.sum(logits, axis=2)))
    return packing.unpack(masked(argmax_last_axis(logits), known, -1), -1)


@serializable
class BestTags(Layer):
    """Decode a tagger that is called inside another model, where it gives scores and not tags.

    Example:
        >>> import rnnzoo
        >>> tagger = rnnzoo.build("bilstm_crf", vocab_size=9, num_tags=3, units=4)
        >>> ids = keras.Input((None,), dtype="int32")
        >>> keras.Model(ids, BestTags()(tagger(ids))).output.shape
        (None, None)
    """

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.built = True

    def call(self, scores: Scores) -> Tensor:
        return ops.cast(best_tags(scores), "int32")

    def compute_output_spec(self, scores: Scores) -> Tensor:
        return keras.KerasTensor(scores["mask"].shape, "int32")
