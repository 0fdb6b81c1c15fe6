"""The training loop: steps, dev scores, early stopping and checkpoints."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from rnnzoo.backend.steps import Replicas, TrainStep
from rnnzoo.data.batching import length_batches
from rnnzoo.errors import UserError
from rnnzoo.pipelines.base import DivergedError, Pipeline
from rnnzoo.pipelines.inputs import WordDropout, filled
from rnnzoo.training import checkpoint
from rnnzoo.training.averaging import STEPS_APART, Average
from rnnzoo.training.checkpoint import Progress
from rnnzoo.training.folder import CHECKPOINT, MODEL
from rnnzoo.training.preparing import Prepared

WARM_UP = 0.1
CHECKPOINT_SECONDS = 120


def rate_share(done: float) -> float:
    """The share of the peak learning rate: a linear rise, then a linear fall to zero."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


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

    def on_end(self, loop: "Loop", metrics: dict[str, Any], answers: list[Any]) -> None:
        """The model has its best weights, and `answers` are its predictions for the dev data."""

    def close(self) -> None:
        """The run is over, whatever the cause."""


class Loop:
    """Train `pipeline.model`, and leave it with the weights of its best epoch."""

    def __init__(
        self,
        prepared: Prepared,
        pipeline: Pipeline,
        replicas: Replicas,
        folder: Path | None,
        observers: Sequence[Observer],
    ) -> None:
        self.prepared, self.pipeline, self.model = prepared, pipeline, pipeline.model
        self._replicas, self._folder, self._observers = replicas, folder, observers
        self.epochs = prepared.epochs
        self.step = TrainStep(self.model, replicas)
        self._peak = float(ops.convert_to_numpy(self.model.optimizer.learning_rate))
        self.progress, self._best = Progress(), list[np.ndarray]()
        self._average = Average(self.model)
        saved = folder and (folder / CHECKPOINT).exists() and (folder / CHECKPOINT).read_bytes()
        if data := replicas.from_chief(saved or b""):
            self.progress, self._best, self._average.values = checkpoint.restore(data, self.model)
        self._saved_at = time.monotonic()

    def run(self) -> None:
        progress = self.progress
        for observer in self._observers:
            observer.on_start(self)
        try:
            while not progress.stopped:
                rate = self._train_epoch()
                with self._average.in_model():
                    epoch = self._score_epoch(rate)
                self._save()
                with self._average.in_model():
                    for observer in self._observers:
                        observer.on_epoch(self, epoch)
        except DivergedError:
            progress.stopped = "nan"
            if not self._best:
                raise UserError(
                    "The loss turned NaN before any model was worth keeping. Lower learning_rate."
                ) from None
        self._tick()
        self.model.set_weights(self._best)

    def _train_epoch(self) -> float:
        """Take the epoch's remaining steps, and return the last learning rate."""
        progress, settings, dataset = self.progress, self.prepared.settings, self.prepared.dataset
        order = np.random.default_rng([settings.seed, progress.epoch])
        batches = length_batches(
            dataset.lengths, settings.batch_size, settings.max_batch_tokens, order
        )
        rate = 0.0
        for rows in batches[progress.batch :]:
            if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                self._save()
            began = time.monotonic()
            done = (progress.epoch + (progress.batch + 0.5) / len(batches)) / self.epochs
            rate = self._peak * rate_share(done)
            # Rows that only fill the batch weigh nothing, and the rest make up for them.
            full = filled(rows, self._replicas.count, settings.batch_size)
            weights = np.zeros(len(full), "float32")
            weights[: len(rows)] = len(full) / len(rows)
            noise = np.random.default_rng([settings.seed, progress.epoch, progress.batch + 1])
            loss = self.step(
                *dataset.batch(full, WordDropout(noise, settings.word_dropout or 0)), weights, rate
            )
            if not math.isfinite(loss):
                raise DivergedError
            progress.batch, progress.step = progress.batch + 1, progress.step + 1
            progress.loss_sum += loss * len(rows)
            if settings.average_weights and (len(batches) - progress.batch) % STEPS_APART == 0:
                self._average.add(progress.step, progress.averaged_step)
                progress.averaged_step = progress.step
            progress.step_seconds += time.monotonic() - began
            for observer in self._observers:
                observer.on_batch(self, len(batches))
        return rate

    def _score_epoch(self, rate: float) -> Epoch:
        progress, prepared = self.progress, self.prepared
        answers = self.pipeline.answers(prepared.dev, quick=True)
        scores = self.pipeline.score(prepared.dev, answers)
        score = json.loads(
            self._replicas.from_chief(json.dumps(scores[prepared.objective]).encode())
        )
        progress.epoch += 1
        record = {
            "epoch": progress.epoch,
            "loss": progress.loss_sum / len(prepared.dataset.lengths),
            prepared.objective: score,
            "learning_rate": rate,
            "tokens_per_second": float(prepared.dataset.lengths.sum() / progress.step_seconds),
        }
        progress.history.append(record)
        progress.batch, progress.loss_sum, progress.step_seconds = 0, 0.0, 0.0
        # A tie goes to the later epoch, which has seen more: small dev sets tie often.
        is_best = progress.best_score is None or score >= progress.best_score
        if is_best:
            progress.best_epoch, progress.best_score = progress.epoch, score
            self._best = checkpoint.values_of(self.model.weights)
            if self._folder:
                self.pipeline.save(self._folder / MODEL)
        first_best = next(
            r["epoch"] for r in progress.history if r[prepared.objective] == progress.best_score
        )
        if progress.epoch == self.epochs:
            progress.stopped = "epochs"
        # A score that is still 0 has yet to start rising, as when all tags are O at first.
        elif progress.best_score and progress.epoch - first_best >= prepared.patience:
            progress.stopped = "patience"
        return Epoch(record, scores, answers, is_best)

    def _tick(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._saved_at
        self._saved_at = now

    def _save(self) -> None:
        self._tick()
        if self._folder:
            kept = self._best, self._average.values
            checkpoint.save(self._folder / CHECKPOINT, self.model, self.progress, *kept)
