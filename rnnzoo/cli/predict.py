"""`rnnzoo predict`."""

import json
import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import regex
from cyclopts import Parameter

from rnnzoo.cli.arguments import given, text_model
from rnnzoo.data.files import lines
from rnnzoo.pipelines.base import CHUNK_TEXTS, in_chunks

# JSON leaves these raw, but a terminal would act on them, or a reader would end the line there.
_UNSAFE = regex.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def predict(
    model: Path,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    /,
    *,
    encoding: str = "utf-8",
    threshold: float | None = None,
    nbest: int | None = None,
    beam_size: int | None = None,
    max_length: int | None = None,
) -> None:
    """Read one text a line, and write one line of JSON for each.

    Args:
        model: A `model.keras` or an exported `.onnx` file.
        file: The texts, or `-` for standard input.
        encoding: The texts' encoding. The output is UTF-8.
        threshold: Leave out entities that are less probable than this.
        nbest: Add this many best tag sequences, with their probabilities.
        beam_size: The beam of a seq2seq model.
        max_length: The most tokens that a seq2seq model writes.
    """
    options = given(threshold=threshold, nbest=nbest, beam_size=beam_size, max_length=max_length)
    pipeline, texts = text_model(model), lines(file, encoding)
    chunks = in_chunks(texts) if Path(file).is_file() else _as_they_come(texts)
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    for results in pipeline.answer_chunks(
        chunks, f"{'<stdin>' if file == '-' else file}:", **options
    ):
        text = "".join([f"{encode(result)}\n" for result in results])
        sys.stdout.buffer.write(_UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", text).encode())
        sys.stdout.buffer.flush()


def _as_they_come(texts: Iterable[str]) -> Iterator[list[Any]]:
    """Chunks of the lines that have arrived, so that a pipe gets its answer without more input."""
    waiting: queue.Queue[Any] = queue.Queue(CHUNK_TEXTS // 4)

    def read() -> None:
        try:
            for text in texts:
                waiting.put(text)
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        items = [waiting.get()]
        items += [waiting.get() for _ in range(waiting.qsize())]
        yield from in_chunks(item for item in items if isinstance(item, str))
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return
