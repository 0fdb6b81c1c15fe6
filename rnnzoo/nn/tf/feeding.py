"""Feeding `fit`, `evaluate` and `predict` without a stall at the end of a dataset."""

from typing import Any

import keras
import tensorflow as tf


class WithoutAutotuning:
    """TensorFlow's default strategy, which sees every dataset that Keras is about to read.

    When an iterator ends, `tf.data` often fails to wake its tuning thread, and waits for it.
    That thread sleeps twice as long each time, up to a minute, so an epoch can take twice as long.
    On average that costs a tagger's `fit` on a dataset a quarter of its time.
    """

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self._strategy = strategy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._strategy, name)

    def experimental_distribute_dataset(self, dataset: tf.data.Dataset, options: Any = None) -> Any:
        untouched = tf.data.Options()
        if dataset.options().autotune == untouched.autotune:
            untouched.autotune.enabled = False
            dataset = dataset.prefetch(1).with_options(untouched)  # Tuning would have prefetched.
        return self._strategy.experimental_distribute_dataset(dataset, options)


def feeding_strategy(strategy: tf.distribute.Strategy) -> Any:
    """A model's strategy. One that its user chose stays as it is."""
    is_default = strategy is tf.distribute.get_strategy() and not tf.distribute.has_strategy()
    return WithoutAutotuning(strategy) if is_default else strategy


def has_no_strategy(model: keras.Model) -> bool:
    """Whether a zoo model was built, and now runs, outside every strategy's scope."""
    return isinstance(model.distribute_strategy, WithoutAutotuning)
