"""`rnnzoo.train`. Mistakes in the settings and the data are found before Keras loads."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rnnzoo.config.settings import model_argument, name_and_values, run_settings
from rnnzoo.data.files import expanded
from rnnzoo.distilling.lesson import Lesson
from rnnzoo.errors import needs_full_install, prefixed
from rnnzoo.registry import entry_of
from rnnzoo.terminal import say
from rnnzoo.training.folder.run_folder import RunFolder
from rnnzoo.training.folder.run_inputs import RunInputs
from rnnzoo.training.preparing import Prepared, prepare
from rnnzoo.training.warm_start import Earlier, names_a_saved_model

FEW_EXAMPLES = 4000


def train(model: str | Path | None = None, /, *, verbose: bool = True, **settings: Any) -> Any:
    """Train a model on text, and return its pipeline. Calling it again resumes a stopped run.

    Args:
        model: A model's name, the path of a YAML config, or of a saved model to go on from.
            It may be given by keyword too.
        verbose: Whether to print progress and scores.
        **settings: Run settings and hyperparameters by their plain names. `train`, `dev` and `test`
            are files or lists of examples. Without `out`, nothing is written.
    """
    require_keras("Training")
    model = model_argument(model, settings)
    name, values = name_and_values(model, settings)
    with prefixed(config := model if name is not model else None):
        if earlier := Earlier.at(name) if names_a_saved_model(name) else None:
            name, values = earlier.name, earlier.values(values)
        entry = entry_of(name)
        chosen, hparams = run_settings([entry], values)
        entry.check_values(hparams)
    lesson = Lesson.of(chosen, entry) if chosen.teacher else None
    prepared = lesson.labelled if lesson else prepare(chosen, [entry], earlier)
    if prepared:
        with prefixed(config):
            entry.validate(prepared.hparams_for(entry, hparams))
        if verbose:
            show_what_was_read(prepared)
    inputs = RunInputs.of(chosen, config, settings, earlier.path if earlier else None)
    folder = RunFolder(Path(expanded(chosen.out)), inputs=inputs) if chosen.out else None
    if lesson:
        from rnnzoo.distilling.run import teach

        return teach(lesson, entry, hparams, folder, verbose)
    assert prepared

    from rnnzoo.nn.replicas import Replicas
    from rnnzoo.training.fitting import Job, run_job
    from rnnzoo.training.progress import observers_for

    replicas = Replicas(chosen.devices)
    verbose = verbose and replicas.is_chief
    folder = folder if replicas.is_chief else None
    pipeline = run_job(
        Job(prepared, entry, hparams, replicas, folder, observers_for(prepared, verbose))
    )
    if verbose and not earlier:
        _suggest_pretraining(prepared)
    return pipeline


def _suggest_pretraining(prepared: Prepared) -> None:
    settings, count = prepared.settings, len(prepared.training.lengths)
    if (
        count < FEW_EXAMPLES
        and settings.task != "seq2seq"
        and not (settings.vectors or settings.encoder)
    ):
        name = (
            "FacebookAI/roberta-base"
            if settings.task == "tagging"
            else "sentence-transformers/all-MiniLM-L6-v2"
        )
        say(f"With so few examples, pretraining helps most. For English, try vectors=hf://{name}")


def require_keras(what: str) -> None:
    """Say at once that the light install cannot do this, and not after reading the data."""
    with needs_full_install(what):
        if find_spec("keras") is None:
            raise ModuleNotFoundError(name="keras")


def show_what_was_read(prepared: Prepared) -> None:
    for line in (*prepared.summary, *prepared.notes):
        say(line)
