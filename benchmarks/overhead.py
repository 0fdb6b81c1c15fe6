"""What the text pipeline and TensorBoard cost beside the bare model. Run it on a quiet machine."""

import contextlib
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

from rnnzoo.cli.launcher import choose_threads

choose_threads()

import numpy as np  # noqa: E402

import rnnzoo  # noqa: E402
from benchmarks.corpora import read  # noqa: E402
from benchmarks.reporting import WORK, print_markdown  # noqa: E402
from rnnzoo.cli.main import run  # noqa: E402
from rnnzoo.data.named import fetch  # noqa: E402
from rnnzoo.features.batching import length_batches  # noqa: E402
from rnnzoo.tasks.batches import Batches  # noqa: E402
from rnnzoo.tasks.options import TaskOptions  # noqa: E402
from rnnzoo.training.board.observer import Board  # noqa: E402
from rnnzoo.training.loop import Loop  # noqa: E402

FOLDER = WORK / "overhead"
DATA = "ncbi_disease"


def seconds(function: Callable[[], Any], passes: int = 1) -> float:
    times = []
    for _ in range(passes):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def spy(owner: type, name: str) -> list[float]:
    """Record how long each call of a method takes."""
    method, times = getattr(owner, name), list[float]()

    def timed(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = method(*arguments)
        times.append(time.perf_counter() - began)
        return result

    setattr(owner, name, timed)
    return times


def main() -> None:
    parts = [spy(Loop, name) for name in ("_train_epoch", "_score_epoch", "_save")]
    each_epoch, at_end = spy(Board, "on_epoch"), spy(Board, "on_end")
    settings = [f"--{split}={getattr(fetch(DATA), split)}" for split in ("train", "dev", "test")]
    assert run(["train", "stacked_bilstm_crf", "--out", str(FOLDER), "--overwrite", *settings]) == 0
    # The first epoch traces the graphs, which is start-up, so medians are taken.
    epoch = sum(statistics.median(times) for times in (*parts, each_epoch))

    pipeline = rnnzoo.load(FOLDER)
    pipeline_seconds = json.loads((FOLDER / "metrics.json").read_text())["seconds"]
    examples = read(fetch(DATA).train, "tagging").examples
    sentences = pipeline.input.parse_all(examples)
    targets = pipeline.task.targets(examples, sentences)
    dataset = Batches(pipeline.input, sentences, targets, np.ones(len(examples)))
    lengths = np.array(list(map(len, sentences)))
    batches = [dataset.batch(rows) for rows in length_batches(lengths, 32, 8192)]
    tokens = int(lengths.sum())

    def predict_file(copies: int) -> float:
        text = "".join(f"{' '.join(example.text)}\n" for example in examples)
        (FOLDER / "texts.txt").write_text(text * copies, encoding="utf-8")
        with (FOLDER / "answers.jsonl").open("w") as out, contextlib.redirect_stdout(out):
            return seconds(lambda: run(["predict", str(FOLDER), str(FOLDER / "texts.txt")]))

    # The difference between two sizes of file leaves start-up out.
    predicting = (predict_file(4) - predict_file(1)) / 3
    bare_predicting = seconds(lambda: [pipeline.model.decode(x) for x, _ in batches], 3)
    sizes = pipeline.input.hparams() | pipeline.task.hparams(pipeline.input, TaskOptions())
    model = rnnzoo.build("stacked_bilstm_crf", **sizes)
    bare_training = seconds(lambda: [model.train_on_batch(*batch) for batch in batches], 3)
    rows = [
        (job, f"{tokens / whole:,.0f}", f"{tokens / bare:,.0f}", f"{bare / whole:.0%}")
        for job, whole, bare in (
            ("`rnnzoo train`", epoch, bare_training),
            ("`rnnzoo predict`", predicting, bare_predicting),
        )
    ]
    print_markdown(f"File to file, {DATA}", ("Command", "Tokens/s", "Bare model", "Share"), rows)
    board, whole = sum(each_epoch + at_end), pipeline_seconds + sum(at_end)
    row = (f"{whole:.0f}", f"{board:.1f}", f"{board / (whole - board):.1%}")
    print_markdown("TensorBoard, seconds", ("The run", "TensorBoard's part", "Added"), [row])


if __name__ == "__main__":
    main()
