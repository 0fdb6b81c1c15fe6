"""`rnnzoo.HyperModel`."""

from collections.abc import Sequence
from typing import Any

import keras
import keras_tuner

from rnnzoo.registry import build
from rnnzoo.tuning.space import Space
from rnnzoo.tuning.trial_logs import with_named_runs


class HyperModel(keras_tuner.HyperModel):
    """The zoo's models for any KerasTuner tuner, searched over their declared ranges.

    Args:
        name: A model's name, or a list of names to search over.
        **fixed: Hyperparameters. A value is pinned. A list of choices or a `rnnzoo.Search` replaces
            the declared range.

    Example:
        >>> models = HyperModel("gru", vocab_size=50, num_classes=2, units=[8, 16], dropout=0.1)
        >>> models.build(keras_tuner.HyperParameters()).recipe.hparams["units"]
        8
    """

    def __init__(self, name: str | Sequence[str], /, **fixed: Any) -> None:
        super().__init__()
        self.space = Space(name, fixed)
        self.space.check()

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        entry, values = self.space.draw(hp)
        return build(entry.name, **values)

    def fit(self, hp: Any, model: keras.Model, *args: Any, **kwargs: Any) -> Any:
        callbacks = with_named_runs(kwargs.pop("callbacks", None) or [], model, self.space.given)
        return model.fit(*args, callbacks=callbacks, **kwargs)
