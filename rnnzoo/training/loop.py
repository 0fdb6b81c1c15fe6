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
from rnnzoo.nn.shapes import as_model_input, rounded_up, with_bucketed_shapes
from rnnzoo.nn.steps import TrainStep
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.network import DivergedError
from rnnzoo.training.averaging import STEPS_APART, add_to_average, averaged
from rnnzoo.training.best_epoch import EpochScores, part_scores
from rnnzoo.training.data import RunData
from rnnzoo.training.folder.checkpoint import Checkpoint, assign, changing_variables, values_of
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
        self.settings: Any = settings  # None of them is unset.
        self.data, self.pipeline, self.workspace = data, pipeline, workspace
        self.epochs = settings.epochs or 0
        self.model, self._batches = pipeline.model, data.train.batches
        self.step = TrainStep(self.model, workspace.replicas)
        self._peak_rate = float(ops.convert_to_numpy(self.model.optimizer.learning_rate))
        self.parsed_dev = pipeline.input.parse_all(data.dev)
        # An input may fit its normalisation to the first data that it encodes, so that is not dev.
        self._batches.encoded  # noqa: B018
        changing = set(map(id, changing_variables(self.model)))
        self._weights = [weight for weight in self.model.weights if id(weight) in changing]
        saved = workspace.folder.read(workspace.checkpoint) if workspace.folder else b""
        saved = workspace.replicas.from_chief(saved)
        self._checkpoint = Checkpoint.restore(saved, self.model) if saved else Checkpoint()
        self.progress = self._checkpoint.progress
        self._saved_at = time.monotonic()

    def run(self) -> None:
        progress, checkpoint = self.progress, self._checkpoint
        for observer in self.workspace.observers:
            observer.on_start(self)
        try:
            while not progress.stopped:
                rate = self._train_epoch()
                self._take_state()
                with averaged(self._checkpoint, self.model):
                    epoch = self._score_epoch(rate)
                    self._save()
                    for observer in self.workspace.observers:
                        observer.on_epoch(self, epoch)
        except DivergedError:
            progress.stopped = "nan"
            if not progress.history:
                raise UserError(
                    "The loss turned NaN before any model was worth keeping. Lower learning_rate."
                ) from None
        self._tick()
        keeps_peak = progress.best_epoch == self.epoch_scores().peak
        assign(self._weights, checkpoint.peak if keeps_peak else checkpoint.late_best)

    def useful_epochs(self) -> int:
        """How long a refit is. If this run overfitted, its rates add up to those before that."""
        if (best := self.progress.best_epoch) == self.epoch_scores().late_best:
            return self.progress.epoch
        total = sum(rate_share((epoch + 0.5) / self.epochs) for epoch in range(best))
        return min(math.ceil(2 * total), self.epochs)  # A whole schedule's mean share is a half.

    def batch(self, rows: np.ndarray, rng: Any = None) -> tuple[Any, Any, Any]:
        """`x`, `y` and weights, with rows repeated to suit the backend and the replicas."""
        count = self.workspace.replicas.count
        size = -(-rounded_up(len(rows), self.settings.batch_size) // count) * count
        x, y = self._batches.batch(np.resize(rows, size), rng, self.settings.word_dropout or 0)
        if getattr(self.model, "has_step_labels", False):
            y = tree.map_structure(lambda part: with_bucketed_shapes({"y": part})["y"], y)
        # The repeats weigh nothing, and the rest make up for them.
        weights = np.pad(self._batches.weights[rows] * (size / len(rows)), (0, size - len(rows)))
        return as_model_input(with_bucketed_shapes(x)), y, weights.astype("float32")

    def _train_epoch(self) -> float:
        """Take the epoch's remaining steps, and return the last learning rate."""
        progress, settings, lengths = self.progress, self.settings, self._batches.lengths
        order = np.random.default_rng([settings.seed, progress.epoch])
        batches = length_batches(lengths, settings.batch_size, settings.max_batch_tokens, order)
        rate = 0.0
        for rows in batches[progress.batch :]:
            if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                self._take_state()
                self._save()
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
                add_to_average(self._checkpoint, self.model)
            progress.step_seconds += time.monotonic() - began
            for observer in self.workspace.observers:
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
            own = json.dumps([scores[data.objective], parts]).encode()
            score, parts = json.loads(self.workspace.replicas.from_chief(own))  # All hosts agree.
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
            self._checkpoint.late_best = values_of(self._weights)
        if is_peak:
            self._checkpoint.peak = self._checkpoint.late_best
        is_news = is_peak or progress.epoch == progress.best_epoch > so_far.early_epochs
        folder = self.workspace.folder
        if is_news and folder and data.dev and not self.pipeline.input.is_precomputed:
            folder.keep_interim(MODEL, self.pipeline.save)
        if progress.epoch == self.epochs:
            progress.stopped = "epochs"
        elif so_far.is_out_of(self.settings.patience):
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

    def _take_state(self) -> None:
        if self.workspace.folder:
            self._checkpoint.state = values_of(changing_variables(self.model))

    def _save(self) -> None:
        self._tick()
        if folder := self.workspace.folder:
            self._checkpoint.save(folder.file(self.workspace.checkpoint))
