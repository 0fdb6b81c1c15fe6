"""`language_model`."""

import keras

from rnnzoo.hparams.families import LanguageModelHparams
from rnnzoo.layers.dropout import SequenceDropout
from rnnzoo.layers.inputs import PaddingMask
from rnnzoo.layers.stack import RecurrentStack
from rnnzoo.models.builders.parts import compiled, token_embedding
from rnnzoo.models.language_model import LanguageModel


def build_language_model(hparams: LanguageModelHparams) -> keras.Model:
    ids = keras.Input((None,), dtype="int32", name="tokens")
    mask, embedding = PaddingMask(name="mask")(ids), token_embedding(hparams, scale=0.5)
    x = SequenceDropout(hparams.dropout, hparams.variational_dropout)(embedding(ids))
    stack = RecurrentStack(**hparams.stack_arguments(), dropout=hparams.dropout, name="encoder")
    x = SequenceDropout(hparams.dropout, hparams.variational_dropout)(stack(x, mask=mask))
    width = hparams.embedding_dim if hparams.tie_embeddings else hparams.vocab_size
    x = keras.layers.Dense(width, dtype="float32", name="head")(x)
    logits = embedding(x, reverse=True) if hparams.tie_embeddings else x
    return compiled(LanguageModel(ids, logits), hparams)
