"""`model.step`: streaming inference, which runs a unidirectional model chunk by chunk.

The state is one `(batch, width)` array, which starts as zeros. It holds how many steps a row has
had, and then the parts that `state_parts` lists.
"""

from functools import partial
from typing import Any

import keras
from keras import ops, tree

from rnnzoo.crf.decoding import viterbi
from rnnzoo.errors import UserError
from rnnzoo.layers.best_tags import Scores
from rnnzoo.layers.crf import TagHead
from rnnzoo.layers.pooling import Pooling
from rnnzoo.layers.stack import RecurrentStack
from rnnzoo.models.introspection import is_stock_recurrent, layers_by_name, recipe_of
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.packing import Packing, masked, packing_for, time_major


def why_no_step(model: keras.Model) -> str | None:
    """The reason that a model cannot stream, if there is one."""
    name = recipe_of(model).name
    if recipe_of(model).hparams.get("bidirectional"):
        one_way = name.replace("bi", "").removesuffix("_crf")
        mend = f" Build {one_way!r}." if one_way != name else ""
        return f"{name} reads both ways, so it needs a whole sequence and has no step.{mend}"
    if not is_stock_recurrent(model) or not {"encoder", "head"} <= layers_by_name(model).keys():
        return (
            f"This {name or 'model'} has no step. That is for the one-way recurrent classifiers, "
            "taggers and language models of rnnzoo.build."
        )
    return None


def state_parts(model: keras.Model) -> dict[str, slice]:
    """Each stateful layer's columns of the state, by the layer's name."""
    if reason := why_no_step(model):
        raise UserError(reason)
    parts, end = {}, 1
    for layer in model.layers:
        if isinstance(layer, RecurrentStack):
            width = layer.num_layers * layer.forward_layers[0].num_states * layer.units
        elif isinstance(layer, Pooling):
            width = layer.output.shape[1] + (layer.mode == "attention")
        elif isinstance(layer, TagHead) and layer.transition_scores():
            width = layer.num_tags
        else:
            continue
        parts[layer.name] = slice(end, end := end + width)
    return parts


def state_width(model: keras.Model) -> int:
    return max(part.stop for part in state_parts(model).values())


def stepper(model: keras.Model) -> Any:
    """A function of tensors, from `x` and the state to what `predict` gives and the next state.

    The layers before the recurrent stack and those after the pooling are stateless, and run as
    they are.
    """
    layers = layers_by_name(model)
    before = tree.flatten(layers["encoder"].input)  # Each step's vector, and the mask.
    before += [symbol for symbol in model.inputs if symbol.name == "features"]
    poolings = [layer.output for layer in model.layers if isinstance(layer, Pooling)]
    after = [*(poolings or [layers["encoder"].output]), *before[1:]]
    # Keras refuses a function with an unused input, so `back` also returns its inputs.
    front, back = keras.Function(model.input, before), keras.Function(after, [model.output, after])
    return partial(_step, model, front, back, state_parts(model))


def _step(
    model: keras.Model, front: Any, back: Any, parts: dict[str, slice], x: Any, state: Tensor
) -> tuple[Tensor, Tensor]:
    vectors, mask, *features = front.call(x)
    seen, count = state[:, :1], ops.sum(ops.cast(mask, "float32"), axis=1, keepdims=True)
    old, new = {name: state[:, part] for name, part in parts.items()}, {}
    stack = model.get_layer("encoder")
    hidden, new["encoder"] = _resumed(stack, vectors, mask, old["encoder"], seen)
    pooled = []
    for layer in (layer for layer in model.layers if isinstance(layer, Pooling)):
        steps, name = vectors if layer.name == "latest" else hidden, layer.name
        chunk = _pooled(layer, steps, mask)
        new[name] = merged_pooling(ops, layer.mode, old[name], chunk, seen, count)
        pooled.append(new[name][:, : steps.shape[2]])
    outputs = back.call([*(pooled or [hidden]), mask, *features])[0]
    if "head" in parts:
        outputs, new["head"] = _tags(outputs, old["head"], seen)
    else:
        outputs = model.predictions(x, outputs)
    return outputs, ops.concatenate([seen + count, *(new[name] for name in parts)], axis=1)


def _pooled(layer: Pooling, steps: Tensor, mask: Tensor) -> Tensor:
    """A pooling's state for one chunk. Attention's has a last column: its scores' log-sum-exp."""
    pooled = ops.cast(layer(steps, mask=mask), "float32")
    if layer.mode != "attention":
        return pooled
    packing = packing_for(mask, steps.dtype)
    return ops.concatenate([pooled, layer.attention(packing.pack(steps), packing)[1]], axis=1)


def merged_pooling(ops: Any, mode: str, old: Any, new: Any, seen: Any, count: Any) -> Any:
    """Merge a pooling's state over `seen` earlier steps with its state over `count` new ones.

    `ops` is `keras.ops` or `rnnzoo.exporting.onnx.ops.OnnxOps`.
    """
    merged = new
    if mode == "max":
        merged = ops.maximum(old, new)
    elif mode == "mean":
        merged = old + (new - old) * count / ops.maximum(seen + count, 1)
    elif mode == "attention":
        gap = new[:, -1:] - old[:, -1:]
        mean = old[:, :-1] + (new[:, :-1] - old[:, :-1]) * ops.sigmoid(gap)
        merged = ops.concatenate([mean, old[:, -1:] + ops.softplus(gap)], axis=1)
    return ops.where(count > 0, ops.where(seen > 0, merged, new), old)


def _resumed(stack: RecurrentStack, x: Tensor, mask: Tensor, old: Tensor, seen: Tensor) -> Tensors:
    """The outputs and the new state, from `old` or, in a new row, the initial state."""
    batch, count = ops.shape(old)[0], stack.num_layers * stack.forward_layers[0].num_states
    kept = ops.reshape(ops.cast(old, stack.compute_dtype), (batch, count, stack.units))
    fresh = ops.concatenate([layer.initial_states(batch) for layer in stack.forward_layers], axis=1)
    first = ops.where(ops.expand_dims(seen, 2) > 0, kept, fresh)
    x, last = stack.run(x, mask, first, keep_last=True)
    return x, ops.cast(ops.reshape(last, (batch, count * stack.units)), "float32")


def _tags(scores: Scores, old: Tensor, seen: Tensor) -> Tensors:
    """The end of the best legal path so far, and the best score of reaching each next tag."""
    logits, mask, moves = scores["logits"], scores["mask"], scores["transitions"]
    first = ops.where(seen > 0, old, scores["start"])

    def forward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        (before,), (emitted, is_real) = carry, slices
        best = before + emitted
        best -= ops.max(best, axis=1, keepdims=True)
        return [ops.where(is_real[:, None], ops.max(best[..., None] + moves, axis=1), before)], []

    packing = Packing(mask)
    (new,), _ = scan(forward, [first], [time_major(packing.pack(logits)), time_major(packing.mask)])
    opens = ops.logical_and(mask, ops.equal(ops.cumsum(ops.cast(mask, "int32"), axis=1), 1))
    logits += masked(first[:, None], opens[..., None])
    return viterbi(logits, moves, mask, end=scores["end"])[0], new
