"""Running a small training step with one thread for each operation, without a global setting.

TensorFlow splits even an update of 20,000 weights over all cores, which takes longer to schedule
than to compute. A small MLP's step gains a seventh. A recurrent model's gains too little.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def with_one_thread_each(step: Callable[..., Any]) -> Callable[..., Any]:
    """The same step, for use inside a graph. Of all operations, only `MapDefun` takes a limit.

    With a single element to map over, nothing runs twice or in parallel, so state is safe.
    """
    function = tf.function(step, autograph=False)

    def limited(*arguments: Any) -> Any:
        results = []

        @tf.function(autograph=False)
        def for_the_one_element(element: tf.Tensor) -> list[tf.Tensor]:
            results.append(function(*arguments))
            return tf.nest.flatten(results[-1])

        graph = for_the_one_element.get_concrete_function(tf.TensorSpec([]))
        outputs = tf.raw_ops.MapDefun(
            arguments=[tf.zeros([1])],
            captured_inputs=graph.captured_inputs,
            output_types=[each.dtype for each in graph.outputs],
            output_shapes=[each.shape for each in graph.outputs],
            f=graph,
            max_intra_op_parallelism=1,
        )
        return tf.nest.pack_sequence_as(results[-1], [each[0] for each in outputs])

    return limited
