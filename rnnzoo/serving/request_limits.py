"""Limits on the size and the compute of one HTTP request.

Work is counted in tokens. One unit is about what a recurrent network spends on reading one.
"""

from collections.abc import Callable, Sequence
from typing import Any

from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.errors import UserError
from rnnzoo.features.batching import Rows
from rnnzoo.features.pieces import Pieces
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.target_lengths import MAX_TARGET_TOKENS, SPARE_TOKENS
from rnnzoo.tasks.seq2seq.task import Seq2SeqTask

MAX_BODY_BYTES = 5_000_000
MAX_TEXTS = 1_000
MAX_ANSWER_SIZE = 20_000_000
"""The most characters of input times `nbest`, and the most probabilities in an answer."""
MAX_REQUEST_WORK = 1_000_000
MAX_TEXT_WORK = MAX_TOKENS
MAX_KERAS_TEXT_WORK = 40_000
"""For Keras with a transformer or a beam search. Keras cannot be stopped within a text, so this
bounds the work that goes on after a client disconnects."""

_WORK_PER_PATH = 20  # Finding one more of a tagger's `nbest`, beside its tokens.
_ATTENDED_TOKENS_PER_STEP = 1_000  # Attending to this many costs as much as the rest of a step.


class TooLargeError(UserError):
    """A request is over a limit."""


def check_request(
    pipeline: Pipeline,
    texts: Sequence[Any],
    options: Any,
    body_bytes: int,
    raise_if_stopped: Callable[[], None],
) -> None:
    """Refuse a request that is over a limit, before the model runs."""
    if len(texts) > MAX_TEXTS:
        raise TooLargeError(f"A request may have at most {MAX_TEXTS:,} texts, got {len(texts):,}.")
    top_k = getattr(options, "top_k", 0)
    classes = len(pipeline.labels) if top_k is None else min(len(pipeline.labels), top_k)
    probabilities = len(texts) * classes
    if max(body_bytes * getattr(options, "nbest", 0), 4 * probabilities) > MAX_ANSWER_SIZE:
        raise TooLargeError(
            "The answer would be too large. Send less, or lower `nbest` or `top_k`."
        )
    text_limit, total = _text_limit(pipeline), 0.0
    for number, text in enumerate(texts, 1):
        raise_if_stopped()
        work = _work_of(pipeline, pipeline.input.parse(text, f"input {number}"), options)
        if work > text_limit:
            or_export = ", or serve the model's ONNX export" * (work <= MAX_TEXT_WORK)
            raise TooLargeError(
                f"input {number}: it takes {work:,.0f} units of work, but the limit for a text is "
                f"{text_limit:,}. Split it{_or_lower(options)}{or_export}."
            )
        if (total := total + work) > MAX_REQUEST_WORK:
            raise TooLargeError(
                f"The first {number:,} texts take {total:,.0f} units of work, but the limit is "
                f"{MAX_REQUEST_WORK:,}. Send fewer texts{_or_lower(options)}."
            )


def _text_limit(pipeline: Pipeline) -> int:
    has_transformer = any(isinstance(feature, Pieces) for feature in pipeline.input.features)
    is_slow = has_transformer or isinstance(pipeline.task, Seq2SeqTask)
    return MAX_KERAS_TEXT_WORK if is_slow and pipeline.model is not None else MAX_TEXT_WORK


def _work_of(pipeline: Pipeline, tokens: Sequence[str], options: Any) -> float:
    """Estimate one text's work. A transformer counts its subwords, at several units each."""
    sentence, length, task = Rows([tokens]), len(tokens), pipeline.task
    encoding = max(int(feature.sizes(sentence)[0]) for feature in pipeline.input.features)
    if not isinstance(task, Seq2SeqTask):
        return encoding + getattr(options, "nbest", 0) * (length + _WORK_PER_PATH)
    beam = max(options.beam_size or task.decoding.beam_size, options.nbest)
    usual_steps = min(length * task.decoding.growth + SPARE_TOKENS, MAX_TARGET_TOKENS)
    steps = (options.max_length or usual_steps) * (beam if options.temperature is None else 1)
    return encoding + steps * (1 + length / _ATTENDED_TOKENS_PER_STEP)


def _or_lower(options: Any) -> str:
    names = [f"`{name}`" for name in ("beam_size", "max_length", "nbest") if hasattr(options, name)]
    return f", or lower {' or '.join(names)}" if names else ""
