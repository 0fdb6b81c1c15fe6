"""Exact, fast recurrent models for Keras: `rnnzoo.build(name, **hparams)`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rnnzoo.errors import UserError, needs_full_install

if TYPE_CHECKING:
    from rnnzoo import crf, layers, search
    from rnnzoo.declarations import Search
    from rnnzoo.dispatch import train
    from rnnzoo.exporting.run import export
    from rnnzoo.loading import load
    from rnnzoo.models.tagger import Tagger
    from rnnzoo.registry import build, list_models, register
    from rnnzoo.training.board.callback import tensorboard
    from rnnzoo.training.board.gradient_flow import gradient_flow
    from rnnzoo.tuning.hypermodel import HyperModel
    from rnnzoo.tuning.run import tune

__version__ = "0.3.0"

# Each name loads on first use, so that a program that serves from ONNX never loads Keras.
_MODULE_OF = {
    "HyperModel": "tuning.hypermodel",
    "Search": "declarations",
    "Tagger": "models.tagger",
    "build": "registry",
    "crf": "crf",
    "export": "exporting.run",
    "gradient_flow": "training.board.gradient_flow",
    "layers": "layers",
    "list_models": "registry",
    "load": "loading",
    "register": "registry",
    "search": "search",
    "tensorboard": "training.board.callback",
    "train": "dispatch",
    "tune": "tuning.run",
}

__all__ = [
    "HyperModel",
    "Search",
    "Tagger",
    "UserError",
    "build",
    "crf",
    "export",
    "gradient_flow",
    "layers",
    "list_models",
    "load",
    "register",
    "search",
    "tensorboard",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rnnzoo' has no attribute {name!r}")
    with needs_full_install(f"rnnzoo.{name}"):
        module = import_module(f"rnnzoo.{_MODULE_OF[name]}")
    return module if _MODULE_OF[name] == name else getattr(module, name)


def __dir__() -> list[str]:
    return __all__


def _register_with_keras(keras: Any) -> None:
    """Let `keras.saving.load_model` find our classes, whichever of the two is imported first.

    This may run while one of our own packages is what imports Keras. So each of those imports Keras
    before any of its modules, and the modules import each other by their full names.
    """
    for module in ("language_model", "mlp", "recurrent", "seq2seq"):
        import_module(f"rnnzoo.models.builders.{module}")
    import_module("rnnzoo.models.runner")


if find_spec("keras"):
    import wrapt

    wrapt.register_post_import_hook(_register_with_keras, "keras")
