"""Exact, fast recurrent models for Keras: `rnnzoo.build(name, **hparams)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rnnzoo import crf, layers
from rnnzoo.declarations import Search
from rnnzoo.errors import UserError
from rnnzoo.models.tagger import Tagger
from rnnzoo.registry import build, list_models, register

if TYPE_CHECKING:
    from rnnzoo.exporting.run import export
    from rnnzoo.loading import load
    from rnnzoo.training.board.callback import tensorboard
    from rnnzoo.training.gradient_flow import gradient_flow
    from rnnzoo.training.run import train
    from rnnzoo.tuning.hypermodel import HyperModel
    from rnnzoo.tuning.run import tune

# These load on first use, so that a program that only builds models imports no more than it needs.
_LAZY = {
    "HyperModel": "tuning.hypermodel",
    "export": "exporting.run",
    "gradient_flow": "training.gradient_flow",
    "load": "loading",
    "tensorboard": "training.board.callback",
    "train": "training.run",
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
    "tensorboard",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'rnnzoo' has no attribute {name!r}")
    return getattr(import_module(f"rnnzoo.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
