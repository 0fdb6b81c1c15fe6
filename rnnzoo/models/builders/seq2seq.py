"""`seq2seq` and `attention_seq2seq`."""

import keras
import numpy as np

from rnnzoo import search
from rnnzoo.hparams.families import Seq2SeqHparams
from rnnzoo.layers.decoding.decoder import Decoder
from rnnzoo.layers.dropout import SequenceDropout
from rnnzoo.layers.inputs import PaddingMask
from rnnzoo.layers.recurrence import CELL_OPTIONS
from rnnzoo.layers.stack import RecurrentStack
from rnnzoo.models.builders.parts import compiled, token_embedding
from rnnzoo.models.translator import Seq2Seq


def build_seq2seq(hparams: Seq2SeqHparams) -> keras.Model:
    source = keras.Input((None,), dtype="int32", name="source")
    target_in = keras.Input((None,), dtype="int32", name="target_in")
    mask = PaddingMask(name="mask")(source)
    x = token_embedding(hparams, scale=0.5)(source)
    x = SequenceDropout(hparams.dropout, hparams.variational_dropout)(x)
    stack = hparams.stack_arguments()
    encoder = RecurrentStack(**stack, dropout=hparams.dropout, return_state=True, name="encoder")
    memory, last = encoder(x, mask=mask)
    copy_ids = getattr(hparams, "copy_ids", None)
    if copy_ids is not None:  # No source token is the start or the end of a target.
        copy_ids = np.where(np.asarray(copy_ids) > search.END, copy_ids, 0)
    decoder = Decoder(
        hparams.target_vocab_size,
        hparams.embedding_dim,
        hparams.units,
        hparams.num_layers,
        {key: stack[key] for key in ("cell", *CELL_OPTIONS)},
        getattr(hparams, "attention", None),
        getattr(hparams, "input_feeding", False),
        hparams.dropout,
        hparams.variational_dropout,
        getattr(hparams, "monotonic", False),
        copy_ids,
        name="decoder",
    )
    logits = decoder([target_in, memory, mask, last, *[source] * decoder.copies])
    model = Seq2Seq((source, target_in), logits)
    model.label_smoothing = hparams.label_smoothing
    return compiled(model, hparams)
