"""`seq2seq` and `attention_seq2seq`."""

from typing import Annotated

import keras
from pydantic import Field

from rnnzoo.declarations import Search
from rnnzoo.layers import PaddingMask, RecurrentStack
from rnnzoo.layers.attention import Scoring
from rnnzoo.layers.base import sequence_dropout
from rnnzoo.layers.decoder import Decoder
from rnnzoo.models.hparams import MAX_LAYERS, MAX_VOCAB_SIZE, Common, Stack
from rnnzoo.models.parts import token_embedding
from rnnzoo.models.translator import Seq2Seq


class Seq2SeqHparams(Stack, Common):
    vocab_size: int = Field(
        ge=2, le=MAX_VOCAB_SIZE, description="Number of source ids, with the padding id 0."
    )
    target_vocab_size: int = Field(
        ge=5,
        le=MAX_VOCAB_SIZE,
        description="Number of target ids, with 0 padding, 1 unknown, 2 start and 3 end.",
    )
    num_layers: Annotated[int, Search(choices=(1, 2))] = Field(
        2, ge=1, le=MAX_LAYERS, description="Number of layers in the encoder, and in the decoder."
    )
    label_smoothing: float = Field(
        0.1, ge=0, lt=1, description="Share of a label spread over all target ids."
    )


class AttentionHparams(Seq2SeqHparams):
    attention: Annotated[Scoring, Search(choices=("luong", "bahdanau"))] = Field(
        "luong", description="The attention score: multiplicative or additive."
    )
    input_feeding: bool = Field(
        False, description="Feed each step's attention output to the next step. It is slower."
    )


def build_seq2seq(hparams: Seq2SeqHparams) -> keras.Model:
    source = keras.Input((None,), dtype="int32", name="source")
    target_in = keras.Input((None,), dtype="int32", name="target_in")
    mask = PaddingMask(name="mask")(source)
    x = token_embedding(hparams, scale=0.5)(source)
    x = sequence_dropout(hparams.dropout, hparams.variational_dropout)(x)
    stack = hparams.stack_arguments()
    encoder = RecurrentStack(**stack, dropout=hparams.dropout, return_state=True, name="encoder")
    memory, last = encoder(x, mask=mask)
    decoder = Decoder(
        hparams.target_vocab_size,
        hparams.embedding_dim,
        hparams.units,
        hparams.num_layers,
        {key: stack[key] for key in ("cell", "activation", "transition_layers", "reset_after")},
        getattr(hparams, "attention", None),
        getattr(hparams, "input_feeding", False),
        hparams.dropout,
        hparams.variational_dropout,
        name="decoder",
    )
    model = Seq2Seq((source, target_in), decoder([target_in, memory, mask, last]))
    model.label_smoothing = hparams.label_smoothing
    model.compile(hparams.optimizer())
    return model
