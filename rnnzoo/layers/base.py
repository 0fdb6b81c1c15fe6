"""What rnnzoo's layers have in common."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import keras

from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.nn.backend import Tensor

Shape = tuple[int | None, ...]

serializable = keras.saving.register_keras_serializable("rnnzoo")


class Layer(keras.layers.Layer):
    """A layer that consumes its input's mask, and whose config holds its `settings`.

    Keras finds saved weights by attribute name, so renaming an attribute that holds a layer, or
    changing the order of `add_weight` calls, changes the file format.
    """

    settings: Sequence[str] = ()
    """The constructor's arguments, which are kept as attributes of the same names."""
    trainable: bool

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def propagate_trainable(self) -> None:
        """Freeze sublayers too. Keras misses those that are made after `Layer.__init__`."""
        if not self.trainable:
            self.trainable = True  # TensorFlow skips an assignment that changes nothing.
            self.trainable = False

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> Tensor:
        return None

    def get_config(self) -> dict[str, Any]:
        common = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype_policy.name}
        return common | {name: getattr(self, name) for name in self.settings}


def argument_names(init: Callable[..., None]) -> tuple[str, ...]:
    """The named arguments of a layer's `__init__`."""
    names = inspect.signature(init).parameters
    return tuple(name for name in names if name not in ("self", "kwargs"))


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    """Return `value` if it is among `choices`."""
    if value not in choices:
        raise UserError(f"Unknown {name} {shown(value)}. {suggest(value, choices)}")
    return value
