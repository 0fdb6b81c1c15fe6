"""`rnnzoo.train`: from a user's arguments to the run that they ask for.

Mistakes in the settings and the data are found before Keras loads.
"""

from pathlib import Path
from typing import Any

from rnnzoo.config.arguments import (
    model_argument,
    name_and_values,
    require_keras,
    settings_and_hparams,
)
from rnnzoo.data.files import expanded
from rnnzoo.distilling.data import Distillation
from rnnzoo.errors import prefixed
from rnnzoo.registry import entry_of
from rnnzoo.terminal import say
from rnnzoo.training.data import RunData, load_data
from rnnzoo.training.folder.run_folder import RunFolder
from rnnzoo.training.folder.run_inputs import RunInputs
from rnnzoo.training.plan import Plan
from rnnzoo.training.warm_start import WarmStart, names_a_saved_model

FEW_EXAMPLES = 4000


def train(model: str | Path | None = None, /, *, verbose: bool = True, **settings: Any) -> Any:
    """Train a model on text, and return its pipeline. Calling it again resumes a stopped run.

    Args:
        model: A model's name, the path of a YAML config, or of a saved model to fine-tune.
            It may be given by keyword too.
        verbose: Whether to print progress and scores.
        **settings: Run settings and hyperparameters by their plain names. `train`, `dev` and `test`
            are files or lists of examples. Without `out`, nothing is written.
    """
    require_keras("Training")
    model = model_argument(model, settings)
    name, values = name_and_values(model, settings)
    with prefixed(config := model if name is not model else None):
        if warm_start := WarmStart.at(name) if names_a_saved_model(name) else None:
            name, values = warm_start.name, warm_start.values(values)
        entry = entry_of(name)
        chosen, hparams = settings_and_hparams([entry], values)
        entry.check_values(hparams)
    has_teacher = chosen.distillation.teacher
    job = Distillation.load(chosen, entry, hparams, verbose) if has_teacher else None
    if data := job.labelled if job else load_data(chosen, [entry], warm_start, verbose):
        with prefixed(config):
            plan = Plan.of(entry, hparams, data)
        data.print_summary(verbose)
    inputs = RunInputs.of(chosen, config, settings, warm_start.path if warm_start else None)

    from rnnzoo.distilling.run import distil
    from rnnzoo.nn.replicas import Replicas
    from rnnzoo.training import run
    from rnnzoo.training.progress import Terminal
    from rnnzoo.training.workspace import Workspace

    replicas, out = Replicas(chosen.training.devices), chosen.output.out
    verbose = verbose and replicas.is_chief
    folder = RunFolder(Path(expanded(out)), inputs=inputs) if out and replicas.is_chief else None
    workspace = Workspace(replicas, folder, [Terminal()] if verbose else [])
    if job:
        return distil(job, workspace)
    assert data
    pipeline = run.train(plan, data, workspace)
    if verbose and not warm_start:
        _suggest_pretraining(data)
    return pipeline


def _suggest_pretraining(data: RunData) -> None:
    task, options = data.settings.data.task, data.settings.features
    is_small = len(data.train.corpus.examples) < FEW_EXAMPLES
    if is_small and task != "seq2seq" and not (options.vectors or options.encoder):
        for_tags, for_classes = "FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L6-v2"
        name = for_tags if task == "tagging" else for_classes
        say(f"With so few examples, pretraining helps most. For English, try vectors=hf://{name}")
