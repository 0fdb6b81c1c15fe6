"""`rnnzoo predict`."""

import json
import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import regex

from rnnzoo.cli.arguments import given, text_model
from rnnzoo.data.files import display_name, lines_or_errors, pieces
from rnnzoo.errors import UserError
from rnnzoo.serving.pipeline import in_chunks

# JSON leaves these raw, but a terminal would act on them, or a reader would end the line there.
_UNSAFE = regex.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


@click.command()
@click.argument("model")
@click.argument("file", default="-")
@click.option("--encoding", default="utf-8", help="The texts' encoding. The output is UTF-8.")
@click.option("--threshold", type=float, help="Leave out less probable entities and labels.")
@click.option("--top-k", type=int, help="Give the probabilities of only this many best classes.")
@click.option("--nbest", type=int, help="Add this many best tag sequences.")
@click.option("--beam-size", type=int, help="The beam of a seq2seq model.")
@click.option("--max-length", type=int, help="The most tokens that a seq2seq model writes.")
def predict(model: str, file: str, encoding: str, **asked: Any) -> None:
    """Read one text a line from FILE or standard input, and write one line of JSON for each.

    A line that cannot be read gets a record with `error`, and makes the exit status 2.
    """
    pipeline, name = text_model(model), display_name(file)
    options = pipeline.checked_options(given(**asked))
    lines = lines_or_errors(pieces(file, encoding, aligned=True), name, encoding)
    inputs = ((line, f"{name}:{number}") for number, line in enumerate(lines, 1))
    size, errors = pipeline.task.chunk_size(options), list[str]()
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    for arrived in [inputs] if Path(file).is_file() else _as_they_come(inputs, size):
        for chunk in in_chunks(arrived, size, text_of=lambda pair: pair[0]):
            results = pipeline.results_or_errors(chunk, options)
            errors += [result["error"] for result in results if "error" in result]
            text = "".join([f"{encode(result)}\n" for result in results])
            sys.stdout.buffer.write(_UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", text).encode())
            sys.stdout.buffer.flush()
    if errors:
        raise UserError(f"Lines with `error` in place of an answer: {len(errors):,}. {errors[0]}")


def _as_they_come(items: Iterable[Any], most: int) -> Iterator[Iterable[Any]]:
    """The items that have arrived, so that a pipe gets its answer without more input."""
    waiting: queue.Queue[Any] = queue.Queue(most)

    def read() -> None:
        try:
            for item in items:
                waiting.put(item)
            waiting.put(StopIteration())
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        arrived = [waiting.get()]
        arrived += [waiting.get() for _ in range(waiting.qsize())]
        yield [item for item in arrived if not isinstance(item, Exception)]
        if isinstance(arrived[-1], StopIteration):
            return
        if isinstance(arrived[-1], Exception):
            raise arrived[-1]
