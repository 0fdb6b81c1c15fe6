"""One recurrent layer's forward and backward passes, for any cell.

Each direction, and each share of the rows, is a task for one thread. A cell supplies its forward
step and its backward step (see `CellKernel`). The loops over time are here.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, Protocol

import numpy as np

from rnnzoo.nn.kernels.jit import kernel
from rnnzoo.nn.kernels.layer_norm import Norm, normalise, normalise_backwards
from rnnzoo.nn.kernels.products import (
    Array,
    add_product,
    empty,
    panels_of,
    planes,
    product,
    weight_gradient,
    zeros,
)
from rnnzoo.nn.kernels.schedule import Schedule, schedule_of
from rnnzoo.nn.kernels.threads import parallel_map, split_rows, useful_threads
from rnnzoo.nn.kernels.vectors import LANES, if_greater, load, store

Norms = tuple[Norm | None, ...]
Step = Callable[[Array, Array, int, Any, Norms], None]
"""`step(record, state, read, weights, norms)`: a `subroutine`, in place on one time's rows."""

_NEGLIGIBLE = 1e-25  # A vanishing gradient would turn subnormal, which is very slow.


class CellKernel(Hashable, Protocol):
    """What these passes need of a cell.

    A *plane* is one `units`-wide slice of an array. A step gets the `(rows, states, units)` state,
    whose first plane is the output, and a `(rows, record_size, units)` *record*, which holds the
    activations that are saved for the backward pass.

    The forward step finds `x @ kernel + bias` in the record's first planes, and advances the state.
    The backward step turns the new state's gradient into the old state's, and leaves the gradient
    of `x @ kernel + bias` in the record's first planes.

    The gates read the last output from the state's plane `read`, and its gradient is added there.
    That is plane 0, or with recurrent dropout an extra one, which the passes fill and empty.

    With layer normalisation, the passes normalise the input's product, and the step gets a `Norm`
    for each of its other norms. Without, it gets None for each.
    """

    @property
    def record_size(self) -> int: ...

    @property
    def norm_sizes(self) -> tuple[int, ...]:
        """The width in planes of the input's product, and of all else that is normalised."""

    @property
    def kernel_steps(self) -> tuple[Step, Step]:
        """The forward step and the backward step."""

    def forward_weights(self, *weights: Array) -> Any:
        """The recurrent weights in the form that the forward step reads."""

    def backward_weights(self, *weights: Array) -> Any:
        """The same for the backward step."""

    def weight_gradients(self, records: Array, norms: Norms) -> list[Array]:
        """The recurrent weights' gradients, from all records after the backward pass."""


@cache
def _forward_loop(step: Step) -> Any:
    def forward(
        positions: Array,
        bounds: Array,
        all_inputs: Array,
        panels: Array,
        bias: Array,
        weights: Any,
        norms: Norms,
        inputs: Array,
        records: Array,
        state: Array,
        dropout_mask: Array,
        all_outputs: Array,
        direction: int,
    ) -> None:
        x, outputs = all_inputs[:, direction % all_inputs.shape[1]], all_outputs[:, direction]
        units, read = state.shape[2], state.shape[1] - 1 if len(dropout_mask) else 0
        keeps_records = len(records) == len(positions)  # Otherwise each time reuses the first few.
        for time in range(len(bounds) - 1):
            begin, rows = bounds[time], bounds[time + 1] - bounds[time]
            saved = slice(begin * keeps_records, begin * keeps_records + rows)
            record, x_now = records[saved], inputs[saved, : x.shape[1]]
            gates = planes(record, 0, bias.size // units)
            for row in range(rows):
                for u in range(0, x.shape[1], LANES):
                    store(x_now, row, u, load(x, positions[begin + row], u))
                for u in range(0, bias.size, LANES):
                    store(gates, row, u, load(bias, 0, u))
                for u in range(0, units if read else 0, LANES):
                    store(state[row], read, u, load(state[row], 0, u) * load(dropout_mask, row, u))
            add_product(gates, x_now, panels)
            normalise(gates, record, norms[0])
            step(record, state[:rows], read, weights, norms[1:])
            for row in range(rows):
                for u in range(0, units, LANES):
                    store(outputs, positions[begin + row], u, load(state[row], 0, u))

    return kernel(forward, step)


@cache
def _backward_loop(step: Step) -> Any:
    def backward(
        positions: Array,
        bounds: Array,
        weights: Any,
        norms: Norms,
        gate_count: int,
        records: Array,
        d_state: Array,
        dropout_mask: Array,
        all_d_outputs: Array,
        direction: int,
    ) -> None:
        d_outputs = all_d_outputs[:, direction]
        read = d_state.shape[1] - 1 if len(dropout_mask) else 0
        for time in range(len(bounds) - 2, -1, -1):
            begin, rows = bounds[time], bounds[time + 1] - bounds[time]
            for row in range(rows):
                d = d_state[row]
                for u in range(0, d.shape[1], LANES):
                    store(d, 0, u, load(d, 0, u) + load(d_outputs, positions[begin + row], u))
                    for plane in range(len(d)):
                        value = load(d, plane, u)
                        size = if_greater(0, value, 0 - value, value)
                        store(d, plane, u, if_greater(_NEGLIGIBLE, size, 0, value))
            record = records[begin : begin + rows]
            step(record, d_state[:rows], read, weights, norms[1:])
            normalise_backwards(planes(record, 0, gate_count), record, norms[0])
            for row in range(rows if read else 0):
                d = d_state[row]
                for u in range(0, d.shape[1], LANES):
                    store(d, 0, u, load(d, 0, u) + load(d, read, u) * load(dropout_mask, row, u))
                    store(d, read, u, 0)

    return kernel(backward, step)


@dataclass(frozen=True)
class Task:
    """Some rows in one direction, after their forward pass.

    `inputs` has an extra column of ones, so that one product gives the bias's gradient too.
    """

    direction: int
    rows: Array
    schedule: Schedule
    inputs: Array
    records: Array


@dataclass(frozen=True)
class LayerPass:
    """A layer on one batch. Direction 1, if there is one, reads backwards.

    Attributes:
        x: `(steps, 1, width)`, or `(steps, directions, width)` if their inputs differ.
        lengths: `(batch,)`: how many of the steps each row has.
        first: The initial states, `(batch, states, directions, units)`.
        dropout_mask: `(batch, directions, units)`, or without recurrent dropout no rows.
        weights: For each direction, its `kernel`, its `bias`, the gains and the offsets of all its
            norms as two rows (or no rows), and the recurrent weights.
        threads: The most to use.
    """

    cell: CellKernel
    x: Array
    lengths: Array
    first: Array
    dropout_mask: Array
    weights: Sequence[Sequence[Array]]
    threads: int

    def __post_init__(self) -> None:
        """The kernels check no index."""
        found = len(self.x), self.x.shape[2], len(self.first)
        wanted = int(self.lengths.sum()), len(self.weights[0][0]), len(self.lengths)
        if found != wanted:
            raise ValueError(f"Expected (steps, input width, rows) of {wanted}, got {found}.")

    def _threads(self) -> int:
        size = sum(weight.size for group in self.weights for weight in group)
        return useful_threads(2 * size * len(self.x), self.threads)

    def _state_of(self, states: Array, rows: Array, direction: int) -> tuple[Array, Array]:
        """A task's part of some states, with any extra plane, and its part of `dropout_mask`."""
        drops, (_, count, _, units) = len(self.dropout_mask) > 0, states.shape
        state = zeros(len(rows), count + drops, units)
        state[:, :count] = states[rows, :, direction]
        return state, self.dropout_mask[rows if drops else rows[:0], direction]

    def _norms_of(self, weights: Array) -> tuple[Norms, int]:
        """A direction's norms, and the size of a record that has their planes too."""
        sizes, size = self.cell.norm_sizes, self.cell.record_size
        if not len(weights):
            return (None,) * len(sizes), size
        norms, edges = [], np.cumsum(sizes[:-1], dtype=int) * self.first.shape[3]
        for count, part in zip(sizes, np.split(weights, edges, axis=1), strict=True):
            norms.append(Norm(part.copy(), zeros(*part.shape), size, size + count))
            size += count + 1
        return tuple(norms), size

    def forward(self, keep_records: bool) -> tuple[Array, Array, list[Task]]:
        """The `(steps, directions, units)` outputs, the last states, and what `backward` needs."""
        width, (_, _, directions, units) = self.x.shape[2], self.first.shape
        outputs, last = empty(len(self.x), directions, units), empty(*self.first.shape)
        starts = np.cumsum(self.lengths, dtype="int32") - self.lengths

        def run(job: tuple[int, Array]) -> Task:
            direction, rows = job
            input_kernel, bias, norm_weights, *recurrent = self.weights[direction]
            norms, record_size = self._norms_of(norm_weights)
            schedule = schedule_of(starts[rows], self.lengths[rows], reverse=direction == 1)
            count = len(schedule.positions if keep_records else rows)
            inputs, records = empty(count, width + 1), empty(count, record_size, units)
            inputs[:, -1] = 1
            state, dropout_mask = self._state_of(self.first, rows, direction)
            step, prepared = self.cell.kernel_steps[0], self.cell.forward_weights(*recurrent)
            projection = self.x, panels_of(input_kernel), bias[None]
            written = inputs, records, state, dropout_mask, outputs, direction
            _forward_loop(step)(*schedule, *projection, prepared, norms, *written)
            last[rows, :, direction] = state[:, : last.shape[1]]
            return Task(direction, rows, schedule, inputs, records)

        threads = self._threads()
        shares = split_rows(self.lengths, threads // directions)
        jobs = [(direction, rows) for direction in range(directions) for rows in shares]
        return outputs, last, parallel_map(run, jobs, threads)

    def backward(self, tasks: list[Task], d_outputs: Array, d_last: Array) -> list[Array]:
        """The gradients of `x`, of `first` and of all the weights. It uses up the records."""
        _, _, directions, units = self.first.shape
        d_x, d_first = empty(len(self.x), directions, self.x.shape[2]), empty(*self.first.shape)

        def run(task: Task) -> list[Array]:
            input_kernel, bias, norm_weights, *recurrent = self.weights[task.direction]
            norms, gates = self._norms_of(norm_weights)[0], len(bias) // units
            d_state, dropout_mask = self._state_of(d_last, task.rows, task.direction)
            step, prepared = self.cell.kernel_steps[1], self.cell.backward_weights(*recurrent)
            arrays = task.records, d_state, dropout_mask, d_outputs
            _backward_loop(step)(*task.schedule, prepared, norms, gates, *arrays, task.direction)
            d_first[task.rows, :, task.direction] = d_state[:, : d_first.shape[1]]
            d_gates = planes(task.records, 0, gates)
            d_x[task.schedule.positions, task.direction] = product(d_gates, input_kernel.T)
            d_affine = weight_gradient(task.inputs, d_gates)
            d_norms = np.hstack([n.gradients for n in norms if n] or [norm_weights])
            d_recurrent = self.cell.weight_gradients(task.records, norms[1:])
            return [d_affine[:-1], d_affine[-1], d_norms, *d_recurrent]

        found, shares = parallel_map(run, tasks, self._threads()), len(tasks) // directions
        d_weights = [
            reduce(np.ndarray.__iadd__, parts)
            for direction in range(directions)
            for parts in zip(*found[direction * shares : (direction + 1) * shares], strict=True)
        ]
        if self.x.shape[1] < directions:
            d_x = np.add(d_x[:, :1], d_x[:, 1:], out=empty(*self.x.shape))
        return [d_x, d_first, *d_weights]
