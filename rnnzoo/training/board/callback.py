"""`rnnzoo.tensorboard`, for `model.fit`."""

from pathlib import Path
from typing import Any

import keras

from rnnzoo.nn import backend


class TensorBoard(keras.callbacks.TensorBoard):
    """Keras's callback, which also logs the model's hyperparameters.

    KerasTuner gives each trial its own folder only if the class has this very name.
    """

    def __init__(self, log_dir: str, **options: Any) -> None:
        super().__init__(log_dir, **options)
        self._given_dir = self.log_dir

    def on_train_begin(self, logs: Any = None) -> None:
        super().on_train_begin(logs)
        recipe = getattr(self.model, "recipe", None)
        # A changed folder is KerasTuner's doing, and it then writes the trial's record itself.
        in_trial = self.log_dir != self._given_dir and backend.NAME == "tensorflow"
        if recipe and recipe.name and not in_trial:
            import tensorflow as tf
            from tensorboard.plugins.hparams import api as hparams_api

            writer = tf.summary.create_file_writer(str(self.log_dir))
            with writer.as_default():
                hparams_api.hparams({"model": recipe.name, **recipe.hparams}, str(self.log_dir))
            writer.close()


def tensorboard(log_dir: str | Path, **options: Any) -> keras.callbacks.Callback:
    """A callback that logs scalars and hyperparameters. It takes Keras's `TensorBoard` options."""
    return TensorBoard(str(log_dir), **options)
