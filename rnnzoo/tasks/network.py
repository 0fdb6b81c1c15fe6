"""A model as a task sees it: parsed inputs in, arrays out."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rnnzoo.errors import UserError
from rnnzoo.features.base import Arrays
from rnnzoo.features.batching import length_batches
from rnnzoo.features.input_kind import Parsed

BATCH_ROWS = 256
BATCH_TOKENS = 2048


class DivergedError(UserError):
    """The model's outputs are NaN or infinite."""

    def __init__(self, *_: object) -> None:
        super().__init__("The model's scores are not finite. Train it with a lower learning_rate.")


class Runner(Protocol):
    """Keras or ONNX Runtime.

    Attributes:
        threads: How many batches to run in parallel.
    """

    threads: int

    def run(self, arrays: Arrays) -> Arrays:
        """Map one batch's inputs to its outputs, by name."""


@dataclass(frozen=True)
class Network:
    """A model's preprocessing, and the runner that does its inference."""

    input: Any  # An `InputKind`, whose own attributes its task may read.
    runner: Runner

    def outputs(
        self,
        parsed: Parsed,
        max_rows: int = BATCH_ROWS,
        more_inputs: Callable[[np.ndarray], Arrays] | None = None,
    ) -> Iterator[tuple[np.ndarray, Arrays]]:
        """Run batches of similar length. Yield each one's row numbers and outputs."""
        inputs, threads = self.input.encoded(parsed), self.runner.threads
        batches = length_batches(inputs.sizes(), min(max(max_rows, 1), BATCH_ROWS), BATCH_TOKENS)

        def run(rows: np.ndarray) -> tuple[np.ndarray, Arrays]:
            more = more_inputs(rows) if more_inputs else {}
            return rows, self.runner.run(inputs.batch(rows) | more)

        if threads == 1 or len(batches) == 1:
            yield from map(run, batches)
            return
        # The threads end with the call, so a process can fork between calls.
        with ThreadPoolExecutor(threads) as pool:
            running: deque[Future[tuple[np.ndarray, Arrays]]] = deque()
            for rows in reversed(batches):
                running.append(pool.submit(run, rows))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def rows_of(self, parsed: Parsed, output: str, width: int) -> np.ndarray:
        """One `(inputs, width)` output, in the inputs' order."""
        found = np.zeros((len(parsed), width), "float32")
        for rows, outputs in self.outputs(parsed):
            found[rows] = outputs[output]
        if not np.isfinite(found).all():
            raise DivergedError
        return found
