"""Seq2seq defaults, which depend on the number of pairs and on whether they are sentences."""

from typing import Any

FEW_PAIRS = 2000
MANY_PAIRS = 10_000


def defaults_for(pairs: int, is_sentences: bool, has_attention: bool) -> dict[str, Any]:
    """Hyperparameters and run settings.

    Without attention, all of the source must pass through one state. A wide GRU learns that far
    sooner than an LSTM.
    """
    one_gru = {"num_layers": 1, "cell": "gru"}
    if pairs < FEW_PAIRS and is_sentences:
        return one_gru | {"dropout": 0.5, "batch_size": 16}
    if pairs < FEW_PAIRS:
        small = {"units": 64, "embedding_dim": 64, "monotonic": has_attention}
        return one_gru | small | {"dropout": 0.4, "learning_rate": 0.006, "batch_size": 8}
    if not is_sentences:
        return {} if has_attention else one_gru | {"units": 256}
    network = {"num_layers": 1, "units": 192} if has_attention else one_gru | {"units": 256}
    if pairs < MANY_PAIRS:
        return network | {"embedding_dim": 200, "dropout": 0.4}
    wider = {} if has_attention else {"units": 384}
    return network | wider | {"embedding_dim": 200, "dropout": 0.25, "batch_size": 64}
