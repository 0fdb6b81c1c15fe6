"""Transfer learning: the hyperparameters that a new model inherits from its `base`."""

from collections.abc import Mapping
from typing import Any

from rnnzoo.errors import UserError, shown

SIZES = (
    *("vocab_size", "embedding_dim", "input_dim", "standardise", "context_dim", "num_casings"),
    *("char_vocab_size", "char_dim", "char_filters", "char_width", "sequence_length"),
    *("cell", "units", "num_layers", "bidirectional", "stacking", "activation"),
    *("transition_layers", "reset_after", "learn_initial_state", "layer_norm"),
)
"""The hyperparameters that shape the layers below the head."""
_OVERRIDABLE = ("mask_value", "num_features", "pooling")
_TABLES = ("embeddings", "fixed_vectors", "subword_vectors")


def inherited(given: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """The values of `fields` that come from `base`. A given value that conflicts is refused."""
    base = given["base"]
    hparams = getattr(getattr(base, "recipe", None), "hparams", {})
    if not hparams.keys() & {"lazy_embeddings", "standardise"}:
        hint = " Give its `.model`." if hasattr(base, "runner") else ""
        raise UserError(f"base must be a Keras model of the zoo, got {shown(base)}.{hint}")
    layers = {layer.name: layer for layer in base.layers}
    if ("cell" in hparams) != ("cell" in fields) or not layers.keys() & {"mask", "reading_scaling"}:
        raise UserError(f"This model cannot use the layers of {base.recipe.name}.")
    for key in SIZES:
        if hparams.get(key) and key not in fields:
            raise UserError(f"base has {key}={hparams[key]!r}, which this model cannot have.")
    for key in given.keys() & {*SIZES, *_TABLES} & fields.keys():
        own = hparams.get(key, fields[key].default)
        if (given[key] is not None) if key in _TABLES else given[key] != own:
            has = "" if key in _TABLES else f", which has {own!r}"
            raise UserError(f"{key} comes from base{has}. Leave it out.")
    hparams = {"bidirectional": False} | hparams
    found = {
        key: hparams[key] for key in (*SIZES, *_OVERRIDABLE) if key in hparams and key in fields
    }
    if "fixed_vectors" in layers:
        found["fixed_vectors"] = layers["fixed_vectors"].embeddings.numpy()
    if "subword_vectors" in layers:
        found["subword_vectors"] = layers["subword_vectors"].vectors()
    return found
