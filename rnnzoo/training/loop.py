"""The training loop: steps, dev scores, early stopping and checkpoints."""

import json
import math
import time
from typing import Any

import numpy as np
from keras import ops, tree

from rnnzoo.config.settings import TrainingSettings
from rnnzoo.errors import UserError
from rnnzoo.features.batching import length_batches
from rnnzoo.nn.shapes import as_model_input, rounded_up, with_few_shapes
from rnnzoo.nn.steps import TrainStep
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.network import DivergedError
from rnnzoo.training.averaging import STEPS_APART, Average
from rnnzoo.training.best_epoch import EpochScores, part_scores
from rnnzoo.training.data import RunData
from rnnzoo.training.folder.checkpoint import (
    Checkpoint,
    Progress,
    assign,
    changing_variables,
    values_of,
)
from rnnzoo.training.folder.run_folder import MODEL
from rnnzoo.training.observer import Epoch
from rnnzoo.training.workspace import Workspace

WARM_UP = 0.1
CHECKPOINT_SECONDS = 120


def rate_share(done: float) -> float:
    """The share of the peak learning rate: a linear rise, then a linear fall to zero."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


class Loop:
    """Train `pipeline.model`, and leave it with the weights of the epoch that `EpochScores` keeps.

    Without dev data, that is the last one.
    """

    def __init__(
        self, settings: TrainingSettings, data: RunData, pipeline: Pipeline, workspace: Workspace
    ) -> None:
        assert settings.epochs and settings.patience and settings.batch_size
        self.epochs, self._patience, self._size = (
            settings.epochs,
            settings.patience,
            settings.batch_size,
        )
        self.data, self.pipeline, self.model = data, pipeline, pipeline.model
        self.replicas, self._folder = workspace.replicas, workspace.folder
        self._settings, self._checkpoint = settings, workspace.checkpoint
        self._observers, self._batches = workspace.observers, data.train.batches
        self.step = TrainStep(self.model, self.replicas)
        self._peak_rate = float(ops.convert_to_numpy(self.model.optimizer.learning_rate))
        self.progress = Progress()
        # The weights of the two epochs that the run may end up keeping.
        self._peak, self._late_best = list[np.ndarray](), list[np.ndarray]()
        self._average = Average(self.model)
        self.parsed_dev = pipeline.input.parse_all(data.dev)
        # An input may fit its normalisation to the first data that it encodes, so that is not dev.
        self._batches.encoded  # noqa: B018
        changing = set(map(id, changing_variables(self.model)))
        self._weights = [weight for weight in self.model.weights if id(weight) in changing]
        if saved := self.replicas.from_chief(
            self._folder.read(self._checkpoint) if self._folder else b""
        ):
            restored = Checkpoint.restore(saved, self.model)
            self.progress = restored.progress
            self._peak, self._late_best = restored.peak, restored.late_best
            self._average.values, self._average.step = restored.average, restored.averaged_step
        self._saved_at = time.monotonic()

    def run(self) -> None:
        progress = self.progress
        for observer in self._observers:
            observer.on_start(self)
        try:
            while not progress.stopped:
                rate = self._train_epoch()
                state = self._state()
                with self._average.in_model():
                    epoch = self._score_epoch(rate)
                    self._save(state)
                    for observer in self._observers:
                        observer.on_epoch(self, epoch)
        except DivergedError:
            progress.stopped = "nan"
            if not progress.history:
                raise UserError(
                    "The loss turned NaN before any model was worth keeping. Lower learning_rate."
                ) from None
        self._tick()
        keeps_peak = progress.best_epoch == self.epoch_scores().peak
        assign(self._weights, self._peak if keeps_peak else self._late_best)

    def useful_epochs(self) -> int:
        """How long a refit is. If this run overfitted, its rates add up to those before that."""
        if (best := self.progress.best_epoch) == self.epoch_scores().late_best:
            return self.progress.epoch
        total = sum(rate_share((epoch + 0.5) / self.epochs) for epoch in range(best))
        return min(math.ceil(2 * total), self.epochs)  # A whole schedule's mean share is a half.

    def batch(self, rows: np.ndarray, rng: Any = None) -> tuple[Any, Any, Any]:
        """`x`, `y` and weights, with rows repeated to suit the backend and the replicas."""
        size = -(-rounded_up(len(rows), self._size) // self.replicas.count) * self.replicas.count
        x, y = self._batches.batch(np.resize(rows, size), rng, self._settings.word_dropout or 0)
        if getattr(self.model, "has_step_labels", False):
            y = tree.map_structure(lambda part: with_few_shapes({"y": part})["y"], y)
        # The repeats weigh nothing, and the rest make up for them.
        weights = np.pad(self._batches.weights[rows] * (size / len(rows)), (0, size - len(rows)))
        return as_model_input(with_few_shapes(x)), y, weights.astype("float32")

    def _train_epoch(self) -> float:
        """Take the epoch's remaining steps, and return the last learning rate."""
        progress, settings = self.progress, self._settings
        order = np.random.default_rng([settings.seed, progress.epoch])
        batches = length_batches(
            self._batches.lengths, self._size, settings.max_batch_tokens, order
        )
        rate = 0.0
        for rows in batches[progress.batch :]:
            if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                self._save(self._state())
            began = time.monotonic()
            done = (progress.epoch + (progress.batch + 0.5) / len(batches)) / self.epochs
            rate = self._peak_rate * rate_share(done)
            noise = np.random.default_rng([settings.seed, progress.epoch, progress.batch + 1])
            loss = self.step(*self.batch(rows, noise), rate)
            if not math.isfinite(loss):
                raise DivergedError
            progress.batch, progress.step = progress.batch + 1, progress.step + 1
            progress.loss_sum += loss * len(rows)
            if settings.average_weights and (len(batches) - progress.batch) % STEPS_APART == 0:
                self._average.add(progress.step)
            progress.step_seconds += time.monotonic() - began
            for observer in self._observers:
                observer.on_batch(self, len(batches))
        return rate

    def _score_epoch(self, rate: float) -> Epoch:
        progress, data = self.progress, self.data
        task, answers, scores, score, parts = self.pipeline.task, [], {}, 0.0, []
        if data.dev:
            answers = task.dev_answers(self.pipeline.network, data.dev, self.parsed_dev)
            scores = task.score(data.dev, answers)
            if not data.is_dev_self_labelled:  # Without parts, no early epoch can win.
                parts = part_scores(task, data.dev, answers, data.objective)
            score, parts = json.loads(
                self.replicas.from_chief(json.dumps([scores[data.objective], parts]).encode())
            )
        progress.epoch += 1
        record = {
            "epoch": progress.epoch,
            "loss": progress.loss_sum / len(self._batches.lengths),
            data.objective: score,
            "learning_rate": rate,
            "tokens_per_second": float(self._batches.lengths.sum() / progress.step_seconds),
        }
        progress.history.append(record)
        progress.batch, progress.loss_sum, progress.step_seconds = 0, 0.0, 0.0
        progress.part_scores.append(parts)
        so_far = self.epoch_scores()
        progress.best_epoch = so_far.kept
        is_peak, is_late_best = (progress.epoch == n for n in (so_far.peak, so_far.late_best))
        if is_late_best:  # A new peak is always that too.
            self._late_best = values_of(self._weights)
        if is_peak:
            self._peak = self._late_best
        is_news = is_peak or progress.epoch == progress.best_epoch > so_far.early_epochs
        if is_news and self._folder and data.dev and not self.pipeline.input.is_precomputed:
            self._folder.keep_interim(MODEL, self.pipeline.save)
        if progress.epoch == self.epochs:
            progress.stopped = "epochs"
        elif so_far.is_out_of(self._patience):
            progress.stopped = "patience"
        return Epoch(record, scores, answers, is_peak)

    def epoch_scores(self) -> EpochScores:
        progress, data = self.progress, self.data
        scores = [record[data.objective] for record in progress.history]
        return EpochScores(scores, progress.part_scores, data.direction, self.epochs)

    def _tick(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._saved_at
        self._saved_at = now

    def _state(self) -> list[np.ndarray]:
        return values_of(changing_variables(self.model)) if self._folder else []

    def _save(self, state: list[np.ndarray]) -> None:
        self._tick()
        if self._folder:
            average = self._average
            checkpoint = Checkpoint(
                self.progress, state, self._peak, self._late_best, average.values, average.step
            )
            checkpoint.save(self._folder.file(self._checkpoint))
