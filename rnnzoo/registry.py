"""The table of model names."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

import numpy as np
import pydantic
from pydantic.fields import FieldInfo

from rnnzoo.declarations import Declared, When, check_each, checked, metadata_of, unmet
from rnnzoo.errors import UserError, needs_full_install, shown, suggest
from rnnzoo.hparams.cells import CELLS
from rnnzoo.hparams.families import (
    AttentionHparams,
    LanguageModelHparams,
    MLPHparams,
    RecurrentHparams,
    Seq2SeqHparams,
    TaggerHparams,
)

if TYPE_CHECKING:
    import keras

Builder = TypeVar("Builder", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    """A model name: its builder, its hyperparameters, those that it fixes, and its defaults."""

    name: str
    summary: str
    declared: type[Declared]
    builder: Callable[[Any], Any]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    overrides: Mapping[str, Any] = field(default_factory=dict)
    module: str | None = None  # What to import to register a user's builder.

    def takes(self, key: str) -> bool:
        return key in self.declared.model_fields

    @property
    def defaults(self) -> dict[str, Any]:
        fields = self.declared.model_fields
        plain = {key: f.get_default() for key, f in fields.items() if not f.is_required()}
        return {**plain, **self.overrides, **self.fixed}

    @property
    def free(self) -> dict[str, FieldInfo]:
        """The hyperparameters that the name neither fixes nor rules out."""
        fixed = self.fixed
        return {
            key: declaration
            for key, declaration in self.declared.model_fields.items()
            if key not in fixed
            and all(w.holds(fixed) for w in metadata_of(declaration, When) if w.other in fixed)
        }

    def unmet(self, key: str, values: Mapping[str, Any]) -> When | None:
        """The first condition that keeps `key` from applying, given the other values."""
        return unmet(self.declared.model_fields[key], {**self.defaults, **values})

    def check_values(self, given: Mapping[str, Any]) -> None:
        """Check each key and value alone, as can be done before the data's sizes are known."""
        for key, value in given.items():
            if key not in self.declared.model_fields:
                raise UserError(
                    f"{self.name} has no hyperparameter {shown(key)}. {suggest(key, self.free)}"
                )
            if key in self.fixed and not np.array_equal(value, self.fixed[key]):
                raise UserError(self._fixed_message(key, {**self.fixed, key: value}, "got"))
        check_each(self.declared, given)

    def validate(self, given: Mapping[str, Any]) -> Declared:
        """Check the hyperparameters. One that would have no effect is a mistake too."""
        self.check_values(given)
        implied = self.declared.implied(given)
        for key, value in self.fixed.items():
            if implied.get(key, value) != value:
                raise UserError(self._fixed_message(key, implied, "but base has"))
        hparams = checked(self.declared, {**self.overrides, **implied, **given, **self.fixed})
        for key, value in given.items():
            # Turning off something that is off by default is harmless, so it is allowed.
            off = value is None or value is False and self.defaults[key] is False
            if not off and key not in self.fixed and (when := self.unmet(key, dict(hparams))):
                raise UserError(f"{key} has no effect here: it applies only with {when}.")
        return hparams

    def _fixed_message(self, key: str, wanted: Mapping[str, Any], source: str) -> str:
        others = [
            entry.name
            for entry in _ENTRIES.values()
            if entry.declared is self.declared
            and all(np.array_equal(wanted.get(k, ()), v) for k, v in entry.fixed.items())
        ]
        hint = f" Use {others[0]!r}." if others else ""
        return f"{self.name} fixes {key}={self.fixed[key]!r}, {source} {shown(wanted[key])}.{hint}"

    def plain_values(self, hparams: Declared) -> dict[str, Any]:
        """The hyperparameters that apply and are numbers, booleans or strings."""
        values = dict(hparams)
        return {
            key: value
            for key, value in values.items()
            if isinstance(value, bool | int | float | str) and not self.unmet(key, values)
        }


def _family(declared: type[Declared], builder: str) -> Callable[..., Entry]:
    """Make entries whose builder is imported when it is called, so this table needs no Keras."""
    path = f"rnnzoo.models.builders.{builder}"
    return partial(Entry, declared=declared, builder=lambda hparams: resolve_name(path)(hparams))


def _recurrent_entries() -> Iterator[Entry]:
    recurrent = _family(RecurrentHparams, "recurrent:build_recurrent")
    for stacked, bidirectional, (cell, row) in product((False, True), (False, True), CELLS.items()):
        if row.has_four_names:
            name = "stacked_" * stacked + "bi" * bidirectional + cell
            title = "stacked " * stacked + "bidirectional " * bidirectional + row.title
            depth = {} if stacked else {"num_layers": 1}
            fixed = {"cell": cell, "bidirectional": bidirectional, **depth}
            yield recurrent(name, title[0].upper() + title[1:], fixed=fixed)
    one_layer = {"bidirectional": False, "num_layers": 1}
    for cell, (title, _, has_four_names) in CELLS.items():
        if not has_four_names:
            summary = title[0].upper() + title[1:]
            yield recurrent(cell, summary, fixed={"cell": cell}, overrides=one_layer)


def _builtin_entries() -> Iterator[Entry]:
    mlp = _family(MLPHparams, "mlp:build_mlp")
    yield mlp("slp", "No hidden layer", fixed={"num_layers": 0}, overrides={"dropout": 0.0})
    yield mlp("mlp", "Dense layers over the tokens' vectors")
    yield from _recurrent_entries()

    crf = _family(TaggerHparams, "recurrent:build_crf_tagger")
    bilstm = {"cell": "lstm", "bidirectional": True}
    tuned = {"learning_rate": 0.006, "char_width": 5}
    yield crf("bilstm_crf", "BiLSTM with a CRF", fixed=bilstm | {"num_layers": 1}, overrides=tuned)
    summary = "Separate forward and backward LSTM towers with a CRF"
    separate = tuned | {"stacking": "separate"}
    yield crf("stacked_bilstm_crf", summary, fixed=bilstm, overrides=separate)

    language_model = _family(LanguageModelHparams, "language_model:build_language_model")
    summary = "The next id, with perplexity and text generation"
    yield language_model("language_model", summary, overrides={"dropout": 0.15})

    dropout = {"dropout": 0.3, "variational_dropout": True}
    seq2seq = partial(_family(Seq2SeqHparams, "seq2seq:build_seq2seq"), overrides=dropout)
    yield seq2seq("seq2seq", "Encoder-decoder")
    yield seq2seq("attention_seq2seq", "Encoder-decoder with attention", declared=AttentionHparams)


_ENTRIES = {entry.name: entry for entry in _builtin_entries()}


def list_models() -> list[str]:
    """The names that `build` takes."""
    return list(_ENTRIES)


def entry_of(name: str) -> Entry:
    """Look a name up."""
    if not isinstance(name, str) or name not in _ENTRIES:
        raise UserError(f"Unknown model {shown(name)}. {suggest(name, _ENTRIES)}")
    return _ENTRIES[name]


def build(name: str, /, **hparams: Any) -> "keras.Model":
    """Return a built and compiled model. `rnnzoo show NAME` lists a name's hyperparameters.

    Example:
        >>> model = build("bigru", vocab_size=100, num_classes=3, units=16)
        >>> model.predict(np.array([[5, 8, 0]]), verbose=0).shape
        (1, 3)
    """
    entry = entry_of(name)
    values = entry.validate(hparams)
    with needs_full_install("Building a model"):
        import keras

        from rnnzoo.models.base import Recipe

    model = entry.builder(values)
    if not isinstance(model, keras.Model) or not model.compiled:
        raise UserError(f"The builder of {shown(name)} must return a compiled keras.Model.")
    model.recipe = Recipe(name, entry.plain_values(values))
    return model


def register(name: str) -> Callable[[Builder], Builder]:
    """Add a function that returns a compiled model to the zoo.

    Its parameters are its hyperparameters. `Annotated` adds a pydantic `Field` for bounds and help,
    and a `rnnzoo.Search` for the range to tune. To train from files, it takes `vocab_size` and
    either `num_classes` or `num_tags`.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name):
        raise UserError(f"A model's name is letters, digits, '_', '.' or '-', got {shown(name)}.")

    def decorate(function: Builder) -> Builder:
        origin = f"{function.__module__}.{function.__qualname__}"
        # The same function may come again, as when a notebook's cell is run twice.
        if name in _ENTRIES and _ENTRIES[name].declared.__doc__ != origin:
            raise UserError(f"The name {name!r} is taken. Choose another.")
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for key, parameter in inspect.signature(function).parameters.items():
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                raise UserError(
                    f"{origin} must name each hyperparameter, and not take {parameter}."
                )
            default = ... if parameter.default is parameter.empty else parameter.default
            implied = type(default) if isinstance(default, int | float | str) else Any
            fields[key] = (hints.get(key, implied), default)
        declared = pydantic.create_model(name, __base__=Declared, __doc__=origin, **fields)
        summary = (inspect.getdoc(function) or origin).splitlines()[0]

        def builder(values: Declared) -> Any:
            return function(**dict(values))

        _ENTRIES[name] = Entry(name, summary, declared, builder, module=function.__module__)
        return function

    return decorate
