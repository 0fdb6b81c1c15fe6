"""Fine-tuning a saved model: what it fixes, and its weights in a model that has grown."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo.config.arguments import NOT_FOR_TEXT
from rnnzoo.config.settings import SETTINGS
from rnnzoo.data.files import expanded
from rnnzoo.declarations import unmet
from rnnzoo.errors import UserError, shown
from rnnzoo.features.base import Feature
from rnnzoo.features.casing import Casing
from rnnzoo.features.characters import Characters
from rnnzoo.features.ngrams import Ngrams
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.subword_vectors import SubwordVectors
from rnnzoo.features.text import TextInput
from rnnzoo.features.vectors import FileVectors
from rnnzoo.features.words import Words
from rnnzoo.loading import load, model_file, model_fingerprint
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import entry_of, list_models
from rnnzoo.tasks.base import Task
from rnnzoo.tasks.seq2seq.task import Seq2SeqTask
from rnnzoo.training.frozen_encoder import CachedEncoder

_MAY_CHANGE = (
    *("learning_rate", "weight_decay", "global_clipnorm", "lazy_embeddings", "label_smoothing"),
    *("dropout", "variational_dropout", "recurrent_dropout", "beam_size", "length_penalty"),
)
_ALREADY_CHOSEN = (
    *("tokenizer", "target_tokenizer", "vectors", "max_vectors"),
    *("encoder", "encoder_layers", "teacher"),
)
_BESIDE_THE_NETWORK = ("transformer", "ngram_scores", "mean_scores", "blend")


def names_a_saved_model(name: Any) -> bool:
    path = Path(expanded(str(name)))
    is_run = name not in list_models() and (path / "model.keras").is_file()
    return is_run or path.suffix.lower() in (".keras", ".onnx")


@dataclass(frozen=True)
class WarmStart:
    """The saved model that a run starts from."""

    path: Path
    pipeline: Pipeline

    @classmethod
    def at(cls, name: Any) -> "WarmStart":
        path = model_file(str(name)).absolute()
        pipeline = load(path)
        if not isinstance(pipeline, Pipeline) or not getattr(pipeline.model, "recipe", None):
            raise UserError(f"{name}: training goes on only from the model.keras of a run.")
        return cls(path, pipeline)

    @property
    def name(self) -> str:
        return self.pipeline.model.recipe.name

    def fingerprint(self) -> str:
        return model_fingerprint(self.path)

    def values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given hyperparameters and settings, over the model's own."""
        entry, task = entry_of(self.name), self.pipeline.task
        recipe = self.pipeline.model.recipe.hparams
        own = {k: v for k, v in recipe.items() if k in entry.free and k not in NOT_FOR_TEXT}
        features: dict[type, Any] = {type(each): each for each in self.pipeline.input.features}
        own |= {"task": task.name, "lowercase": features[Words].lowercase}
        for key, kind in {"characters": Characters, "casing": Casing, "ngrams": Ngrams}.items():
            if not unmet(SETTINGS[key], own):
                own[key] = kind in features
        if isinstance(task, Seq2SeqTask):
            own |= task.decoding.model_dump(exclude={"growth"}) | {"copying": task.copies}
        fixed = {key: SETTINGS[key].default for key in _ALREADY_CHOSEN} | own
        for key, value in given.items():
            if key in fixed and key not in _MAY_CHANGE and value != fixed[key]:
                raise UserError(
                    f"{self.path} has settled {key}, so it cannot be {shown(value)}. Leave it out, "
                    f"or train a new {self.name}."
                )
        return own | dict(given)

    def layers(self) -> dict[str, Any]:
        from rnnzoo.models.assembly import all_layers

        return {layer.name: layer for layer in all_layers(self.pipeline.model)}

    def input(self, verbose: bool) -> TextInput:
        """The network's input as training has it: with its tables, and without n-grams."""
        layers, features = self.layers(), list[Feature]()
        for feature in self.pipeline.input.features:
            if isinstance(feature, Pieces):
                features.append(CachedEncoder.of_saved(feature, layers["transformer"], verbose))
            elif isinstance(feature, SubwordVectors):
                features.append(replace(feature, table=layers["subword_vectors"].vectors()))
            elif isinstance(feature, FileVectors):
                features.append(replace(feature, table=layers["fixed_vectors"].get_weights()[0]))
            elif not isinstance(feature, Ngrams):
                features.append(feature)
        return TextInput(self.pipeline.input.tokenizer, features)

    def copy_into(self, model: Any, task: Task) -> None:
        """Give a new model these weights. New words and labels keep their random ones."""
        moved = task.new_ids_of(self.pipeline.task) if isinstance(task, Seq2SeqTask) else None
        for old, new in zip(_network(self.pipeline.model), _network(model), strict=True):
            for before, after in zip(old.weights, new.weights, strict=True):
                values = np.array(after.numpy())
                places = [
                    moved
                    if moved is not None and size == len(moved) < room and new.name != "embedding"
                    else np.arange(size)
                    for size, room in zip(before.shape, after.shape, strict=True)
                ]
                values[np.ix_(*places)] = before.numpy()
                after.assign(values)


def _network(model: Any) -> list[Any]:
    """The layers that training shaped, in an order that no number in their names changes."""
    from rnnzoo.models.assembly import all_layers

    layers = (x for x in all_layers(model) if x.weights and x.name not in _BESIDE_THE_NETWORK)
    return sorted(layers, key=lambda layer: re.sub(r"_\d+$", "", layer.name))
