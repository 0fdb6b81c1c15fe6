"""What the text pipeline and TensorBoard cost beside the bare model. Run it on a quiet machine."""

import contextlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import rnnzoo_launcher

rnnzoo_launcher.choose_threads()

import rnnzoo  # noqa: E402
from benchmarks.contenders.keras_fit import fitting  # noqa: E402
from benchmarks.reporting import WORK, flags, print_markdown  # noqa: E402
from rnnzoo.cli.main import run  # noqa: E402
from rnnzoo.data.batching import length_batches  # noqa: E402
from rnnzoo.data.named import fetch  # noqa: E402
from rnnzoo.data.options import ReadOptions  # noqa: E402
from rnnzoo.data.reading import read  # noqa: E402
from rnnzoo.training.board.observer import Board  # noqa: E402
from rnnzoo.training.loop import Loop  # noqa: E402

FOLDER = WORK / "overhead"
DATA, EPOCHS = "ncbi_disease", 4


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
    setattr(owner, name, lambda *arguments: times.append(seconds(lambda: method(*arguments))))
    return times


def main() -> None:
    steps, scoring = spy(Loop, "_train_epoch"), spy(Loop, "_score_epoch")
    each_epoch, at_end = spy(Board, "on_epoch"), spy(Board, "on_end")
    settings = flags({"data": DATA, "epochs": EPOCHS})
    assert run(["train", "stacked_bilstm_crf", "--out", str(FOLDER), "--overwrite", *settings]) == 0
    # The first epoch traces the graphs, which is start-up.
    epoch = statistics.median(map(sum, zip(steps[1:], scoring[1:], strict=True)))

    pipeline = rnnzoo.load(FOLDER)
    examples = read(fetch(DATA).train, "tagging", ReadOptions()).examples
    dataset = pipeline.dataset(examples)
    batches = [dataset.batch(rows, None) for rows in length_batches(dataset.lengths, 32, 8192)]
    tokens = int(dataset.lengths.sum())

    def predict_file(copies: int) -> float:
        text = "".join(f"{' '.join(example.tokens)}\n" for example in examples)
        (FOLDER / "texts.txt").write_text(text * copies, encoding="utf-8")
        with (FOLDER / "answers.jsonl").open("w") as out, contextlib.redirect_stdout(out):
            return seconds(lambda: run(["predict", str(FOLDER), str(FOLDER / "texts.txt")]))

    # The difference between two sizes of file leaves start-up out.
    predict_file(1)
    predicting = (predict_file(5) - predict_file(1)) / 4
    bare_predicting = seconds(lambda: [pipeline.model.decode(x) for x, _ in batches], 3)
    bare_training = seconds(
        fitting(rnnzoo.build("stacked_bilstm_crf", **pipeline.sizes()), batches), 3
    )
    rows = [
        (job, f"{tokens / whole:,.0f}", f"{tokens / bare:,.0f}", f"{bare / whole:.0%}")
        for job, whole, bare in (
            ("`rnnzoo train`", epoch, bare_training),
            ("`rnnzoo predict`", predicting, bare_predicting),
        )
    ]
    print_markdown(f"File to file, {DATA}", ("Command", "Tokens/s", "Bare model", "Share"), rows)
    once = at_end[0] + each_epoch[0] - statistics.median(each_epoch[1:])
    row = (f"{statistics.median(each_epoch[1:]):.2f}", f"{once:.1f}", f"{epoch:.1f}")
    print_markdown("TensorBoard, seconds", ("Each epoch", "Once", "A whole epoch"), [row])


if __name__ == "__main__":
    main()
