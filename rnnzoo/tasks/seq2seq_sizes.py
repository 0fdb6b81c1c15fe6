"""A translator's defaults, which follow the size and the kind of its data."""

from typing import Any

FEW_PAIRS = 2000
MANY_PAIRS = 10_000


def defaults_for(pairs: int, is_sentences: bool, has_attention: bool) -> dict[str, Any]:
    """Hyperparameters and run settings. Words that are spelled out suit the names' own."""
    if pairs < FEW_PAIRS and not is_sentences:
        small = {"num_layers": 1, "units": 64, "embedding_dim": 64, "monotonic": has_attention}
        return small | {"dropout": 0.4, "learning_rate": 0.006, "batch_size": 8}
    if not is_sentences:
        return {}
    if pairs < MANY_PAIRS:
        return {"num_layers": 1}
    units = 192 if has_attention else 256
    large = {"num_layers": 1, "units": units, "embedding_dim": 200}
    return large | {"dropout": 0.25, "batch_size": 64}
