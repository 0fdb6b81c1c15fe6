"""Where a run happens: its devices, its folder, and what watches it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rnnzoo import atomic
from rnnzoo.config.settings import Settings
from rnnzoo.config.yaml_files import MOVABLE_SETTINGS, yaml_text
from rnnzoo.nn.replicas import Replicas
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.training.folder.run_folder import CHECKPOINT, CONFIG, LOGS, PROJECTOR_FILES, RunFolder
from rnnzoo.training.observer import Observer
from rnnzoo.training.plan import Plan

Save = Callable[[Pipeline, Mapping[str, Any]], Pipeline]
"""Writes a finished pipeline with its config, and returns it."""

_MAY_CHANGE_ON_RESUMING = (*MOVABLE_SETTINGS, "data", "tensorboard", "devices")


@dataclass(frozen=True)
class Workspace:
    """Without a `folder`, nothing is written.

    Attributes:
        logs: TensorBoard's folder, if not the one inside `folder`.
        checkpoint: The name of that file.
    """

    replicas: Replicas
    folder: RunFolder | None = None
    observers: Sequence[Observer] = ()
    logs: RunFolder | None = None
    checkpoint: str = CHECKPOINT

    def inner(self, name: str) -> "Workspace":
        """That of a stage, in a folder inside this one's."""
        return replace(self, folder=self.folder and self.folder.inner(name))

    @contextmanager
    def claimed(
        self,
        config: Mapping[str, Any],
        fingerprints: Callable[[], Mapping[str, str]],
        settings: Settings,
        patterns: Iterable[str] = (),
    ) -> Iterator[Save]:
        """Hold the folder for the run of this config and data, which also writes `patterns`.

        If the run is part of one that holds the folder already, that one saves the result.
        """
        if not (folder := self.folder) or folder.is_claimed:
            yield lambda pipeline, _: pipeline
            return
        identity = {key: x for key, x in config.items() if key not in _MAY_CHANGE_ON_RESUMING}
        identity |= {f"{name} data": value for name, value in fingerprints().items()}
        if settings.output.tensorboard in ("default", "full"):
            patterns = [*patterns, *(f"{LOGS}/{name}" for name in PROJECTOR_FILES)]

        def save(pipeline: Pipeline, final_config: Mapping[str, Any]) -> Pipeline:
            folder.finish(pipeline.save, yaml_text(final_config), pipeline.metrics)
            return pipeline

        with folder.claimed(identity, settings.output.overwrite, patterns):
            yield save

    def recorders(self, plan: Plan) -> list[Observer]:
        """Write the plan's config, so that a stopped run has it, and open TensorBoard's log."""
        if not self.folder:
            return []
        self.folder.keep_interim(CONFIG, partial(atomic.write_text, text=yaml_text(plan.config)))
        if plan.settings.output.tensorboard == "off":
            return []
        from rnnzoo.training.board.observer import Board

        return [Board(self.logs or self.folder.inner(LOGS), plan)]
