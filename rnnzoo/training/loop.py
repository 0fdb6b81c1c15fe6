"""The training loop: steps, dev scores, early stopping and checkpoints."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops

from rnnzoo.errors import UserError
from rnnzoo.features.batching import length_batches
from rnnzoo.features.inputs import WordDropout
from rnnzoo.models.base import StepModel
from rnnzoo.nn.replicas import Replicas
from rnnzoo.nn.shapes import as_model_input, rounded_up, with_few_shapes
from rnnzoo.nn.steps import TrainStep
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.network import DivergedError
from rnnzoo.training.averaging import STEPS_APART, Average
from rnnzoo.training.best_epoch import EpochScores, part_scores
from rnnzoo.training.folder.checkpoint import (
    Checkpoint,
    Progress,
    assign,
    changing_variables,
    values_of,
)
from rnnzoo.training.folder.run_folder import CHECKPOINT, MODEL, RunFolder
from rnnzoo.training.frozen_encoder import context_of
from rnnzoo.training.preparing import Prepared

WARM_UP = 0.1
CHECKPOINT_SECONDS = 120


def rate_share(done: float) -> float:
    """The share of the peak learning rate: a linear rise, then a linear fall to zero."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def epochs_that_learn_as_much(done: int, planned: int) -> int:
    """The length of a schedule whose learning rates add up to those of another's first epochs."""
    total = sum(rate_share((epoch + 0.5) / planned) for epoch in range(done))
    return min(math.ceil(2 * total), planned)  # A whole schedule's mean share is a half.


@dataclass(frozen=True)
class Epoch:
    """What an epoch gave."""

    record: dict[str, float]  # Its row of the history.
    scores: dict[str, Any]
    answers: list[Any]
    is_best: bool


class Observer:
    """Something that follows a run, such as the progress bar or TensorBoard."""

    def on_start(self, loop: "Loop") -> None:
        """Training is about to begin, or to go on."""

    def on_batch(self, loop: "Loop", batches: int) -> None:
        """A step is done, of `batches` in this epoch."""

    def on_epoch(self, loop: "Loop", epoch: Epoch) -> None:
        """An epoch is scored and saved."""

    def on_end(
        self, loop: "Loop", pipeline: Pipeline, metrics: dict[str, Any], answers: list[Any]
    ) -> None:
        """Training is over. `answers` are those of `pipeline`, the best model, for the dev data."""

    def close(self) -> None:
        """The run is over, whatever the cause."""


class Loop:
    """Train `pipeline.model`, and leave it with the weights of the epoch that `EpochScores` keeps.

    Without dev data, that is the last one.
    """

    def __init__(
        self,
        prepared: Prepared,
        pipeline: Pipeline,
        replicas: Replicas,
        folder: RunFolder | None,
        observers: Sequence[Observer],
        checkpoint: str = CHECKPOINT,
    ) -> None:
        self._checkpoint = checkpoint
        self.prepared, self.pipeline, self.model = prepared, pipeline, pipeline.model
        self.replicas, self._folder, self._observers = replicas, folder, observers
        self.epochs = prepared.epochs
        self.step = TrainStep(self.model, replicas)
        self._peak_rate = float(ops.convert_to_numpy(self.model.optimizer.learning_rate))
        self.progress = Progress()
        # The weights of the two epochs that the run may end up keeping.
        self._peak, self._late_best = list[np.ndarray](), list[np.ndarray]()
        self._average = Average(self.model)
        self.dev_sentences = pipeline.sentences(prepared.dev)
        prepared.training.dataset  # noqa: B018 (A transformer must meet the training data first.)
        changing = set(map(id, changing_variables(self.model)))
        self._weights = [weight for weight in self.model.weights if id(weight) in changing]
        saved = (
            (folder.path / checkpoint).read_bytes() if folder and folder.has(checkpoint) else b""
        )
        if data := replicas.from_chief(saved):
            restored = Checkpoint.restore(data, self.model)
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

    def batch(self, rows: np.ndarray, dropout: WordDropout | None = None) -> tuple[Any, Any, Any]:
        """`x`, `y` and weights, with rows repeated to suit the backend and the replicas."""
        training, count = self.prepared.training, self.replicas.count
        size = -(-rounded_up(len(rows), self.prepared.batch_size) // count) * count
        x, y = training.dataset.batch(np.resize(rows, size), dropout)
        if isinstance(self.model, StepModel):
            y = with_few_shapes({"y": y})["y"]
        # The repeats weigh nothing, and the rest make up for them.
        weights = np.pad(training.weights[rows] * (size / len(rows)), (0, size - len(rows)))
        return as_model_input(with_few_shapes(x)), y, weights.astype("float32")

    def _train_epoch(self) -> float:
        """Take the epoch's remaining steps, and return the last learning rate."""
        progress, settings, lengths = (
            self.progress,
            self.prepared.settings,
            self.prepared.training.lengths,
        )
        order = np.random.default_rng([settings.seed, progress.epoch])
        batches = length_batches(
            lengths, self.prepared.batch_size, settings.max_batch_tokens, order
        )
        rate = 0.0
        for rows in batches[progress.batch :]:
            if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                self._save(self._state())
            began = time.monotonic()
            done = (progress.epoch + (progress.batch + 0.5) / len(batches)) / self.epochs
            rate = self._peak_rate * rate_share(done)
            noise = np.random.default_rng([settings.seed, progress.epoch, progress.batch + 1])
            loss = self.step(
                *self.batch(rows, WordDropout(noise, settings.word_dropout or 0)), rate
            )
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
        progress, prepared = self.progress, self.prepared
        task, answers, scores, score, parts = self.pipeline.task, [], {}, 0.0, []
        if prepared.dev:
            answers = task.dev_answers(self.pipeline.network, prepared.dev, self.dev_sentences)
            scores = task.score(prepared.dev, answers)
            if not prepared.is_dev_self_labelled:  # Without parts, no early epoch can win.
                parts = part_scores(task, prepared.dev, answers, prepared.objective)
            score, parts = json.loads(
                self.replicas.from_chief(json.dumps([scores[prepared.objective], parts]).encode())
            )
        progress.epoch += 1
        record = {
            "epoch": progress.epoch,
            "loss": progress.loss_sum / len(prepared.training.lengths),
            prepared.objective: score,
            "learning_rate": rate,
            "tokens_per_second": float(prepared.training.lengths.sum() / progress.step_seconds),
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
        # With a transformer, a model is too large to write so often.
        if is_news and self._folder and prepared.dev and not context_of(self.pipeline.features):
            self._folder.keep_interim(MODEL, self.pipeline.save)
        if progress.epoch == self.epochs:
            progress.stopped = "epochs"
        elif so_far.is_out_of(prepared.patience):
            progress.stopped = "patience"
        return Epoch(record, scores, answers, is_peak)

    def epoch_scores(self) -> EpochScores:
        progress, prepared = self.progress, self.prepared
        scores = [record[prepared.objective] for record in progress.history]
        return EpochScores(scores, progress.part_scores, prepared.direction, self.epochs)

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
