"""The settings of a search, beside those of its runs."""

from typing import Literal

from pydantic import Field

from rnnzoo.declarations import Declared

DEFAULT_TRIALS = 10

TUNABLE_RUN_SETTINGS = ("epochs", "batch_size", "word_dropout")
"""The run settings that may be given as ranges. The others shape the data, which is made once."""


class SearchSettings(Declared):
    tuner: Literal["local", "random", "hyperband", "bayesian"] = Field(
        "local", description="Steps from the best trial so far, or one of KerasTuner's algorithms."
    )
    trials: int | None = Field(
        None, ge=1, le=10_000, description="How many trials. Unset: 10, unless `minutes` is set."
    )
    minutes: float | None = Field(
        None, gt=0, description="A time budget. It stops any trial but the first."
    )
    max_parameters: int | None = Field(
        None, ge=1, description="Skip models with more parameters. They don't count as trials."
    )
    workers: int = Field(1, ge=1, le=256, description="Processes that run trials side by side.")
