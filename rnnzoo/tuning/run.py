"""`rnnzoo.tune`. Mistakes in the settings and the data are found before Keras loads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rnnzoo.config.arguments import (
    model_argument,
    name_and_values,
    require_keras,
    settings_and_hparams,
)
from rnnzoo.config.settings import SETTINGS, Settings, TrainingSettings
from rnnzoo.declarations import Search, check_each, checked
from rnnzoo.distilling.data import LABEL_FIRST
from rnnzoo.errors import UserError, prefixed
from rnnzoo.training.data import load_data
from rnnzoo.training.folder.run_inputs import RunInputs
from rnnzoo.training.warm_start import names_a_saved_model
from rnnzoo.tuning import workers
from rnnzoo.tuning.settings import TUNABLE_RUN_SETTINGS, SearchSettings
from rnnzoo.tuning.space import Space, edge_values, range_of


def tune(
    model: str | Path | Sequence[str] | None = None, /, *, verbose: bool = True, **settings: Any
) -> Any:
    """Search for the hyperparameters with the best dev score, and return the best pipeline.

    Its `metrics["trials"]` ranks the trials. Calling this again resumes a stopped search.

    Args:
        model: A model's name, a list of names, or the path of a YAML config. It may be given by
            keyword too.
        verbose: Whether to print progress and the ranking.
        **settings: What `train` takes, and the search's own settings. A hyperparameter's value is
            pinned. A list of choices or a `rnnzoo.Search` replaces its declared range.
    """
    require_keras("Tuning")
    model = model_argument(model, settings)
    names, values = name_and_values(model, settings)
    with prefixed(config := model if names is not model else None):
        tuning, run, space, run_ranges = _parted(names, values)
    if run.distillation.teacher:
        raise UserError(f"A search has no teacher. {LABEL_FIRST}, and tune on that file.")
    if workers.is_supervised():
        workers.exit_with_supervisor()
    elif workers.role() and (tuning.workers > 1 or not run.output.out):
        raise UserError("On several hosts, give a shared `out` folder and leave out `workers`.")
    data = load_data(run, space.entries)
    data.print_summary(verbose and workers.leads())

    from rnnzoo.tuning.searching import run_search

    # The result has the winner's config, so the search's own cannot stay in its place.
    inputs = replace(RunInputs.of(run, config, settings), repeated_config=None)
    return run_search(data, space, run_ranges, tuning, inputs, verbose)


def _parted(
    names: Any, values: Mapping[str, Any]
) -> tuple[SearchSettings, Settings, Space, dict[str, Search]]:
    """Part the search's settings, the runs' settings, the models' space and the runs' ranges."""
    for_search = {key: value for key, value in values.items() if key in SearchSettings.model_fields}
    rest = {key: value for key, value in values.items() if key not in for_search}
    ranges = {}
    for key in TUNABLE_RUN_SETTINGS:
        if found := range_of(key, rest.get(key), SETTINGS[key]):
            for value in edge_values(found):
                check_each(TrainingSettings, {key: value})
            ranges[key] = found
            del rest[key]
    names = names.split(",") if isinstance(names, str) else names
    names = [names] if isinstance(names, Path) else names
    if saved := next(filter(names_a_saved_model, names), None):
        raise UserError(
            f"{saved}: a search trains new models, and cannot go on from a saved one. Give a "
            "model's name and all your examples, or go on with `rnnzoo train`."
        )
    run, hparams = settings_and_hparams(Space(names, {}).entries, rest, SearchSettings.model_fields)
    return checked(SearchSettings, for_search), run, Space(names, hparams), ranges
