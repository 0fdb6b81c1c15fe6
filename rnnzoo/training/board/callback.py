"""`rnnzoo.tensorboard`, for `model.fit`."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams_api

from rnnzoo.errors import UserError
from rnnzoo.models.arrays import as_arrays, rows_of
from rnnzoo.models.inner_outputs import attention_pooling, attention_weights
from rnnzoo.models.introspection import steps_input
from rnnzoo.training.board.attention import MAX_TEXTS, write_attention


class TensorBoard(keras.callbacks.TensorBoard):
    """Keras's callback, which also logs the model's hyperparameters.

    KerasTuner gives each trial its own folder only if the class has this very name.
    """

    def __init__(self, log_dir: str, attention: Any, words: Any, **options: Any) -> None:
        super().__init__(log_dir, **options)
        self._given_dir, self._attention, self._words = self.log_dir, attention, words

    def on_train_begin(self, logs: Any = None) -> None:
        super().on_train_begin(logs)
        recipe = getattr(self.model, "recipe", None)
        if self._attention is not None and not self._in_search():
            self._attention_weights()  # Say now if it cannot be shown.
        if recipe and recipe.name and not self._in_search():
            with self._writing(0):
                hparams_api.hparams({"model": recipe.name, **recipe.hparams}, str(self.log_dir))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        super().on_epoch_end(epoch, logs)
        if self._attention is not None and attention_pooling(self.model):
            ids, weights = self._attention_weights()
            texts = [[str(self._words[n] if self._words else n) for n in row if n] for row in ids]
            with self._writing(epoch):
                write_attention(
                    texts, [own[row != 0] for own, row in zip(weights, ids, strict=True)]
                )

    def _in_search(self) -> bool:
        """A search gives each trial another folder, and writes its record."""
        return self.log_dir != self._given_dir

    def _attention_weights(self) -> tuple[np.ndarray, np.ndarray]:
        x = rows_of(as_arrays(self._attention, self.model.input), slice(MAX_TEXTS))
        if (ids := steps_input(x)).ndim != 2 or self._words and ids.max() >= len(self._words):
            raise UserError("attention takes rows of ids, and vocabulary a word for each id.")
        return ids, attention_weights(self.model, x, None)

    @contextmanager
    def _writing(self, step: int) -> Iterator[None]:
        writer = tf.summary.create_file_writer(str(self.log_dir))
        with closing(writer), writer.as_default(step):
            yield


def tensorboard(
    log_dir: str | Path,
    attention: Any = None,
    vocabulary: Sequence[str] | None = None,
    **options: Any,
) -> keras.callbacks.Callback:
    """A callback that logs scalars and hyperparameters. It takes Keras's `TensorBoard` options.

    Args:
        attention: Dev inputs. After each epoch, the first 16 are shown with the weights of
            `pooling="attention"`.
        vocabulary: The word of each id, to show in its place.
    """
    if vocabulary is not None and attention is None:
        raise UserError("vocabulary has no effect here: it applies only with attention.")
    words = None if vocabulary is None else list(vocabulary)
    return TensorBoard(str(log_dir), attention, words, **options)
