"""The `rnnzoo` command's start. It stands outside the package to act before TensorFlow loads."""

import io
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

USAGE = """\
Usage: rnnzoo COMMAND [--import MODULE]...

  demo                       train a small tagger offline, and try it
  list                       list the models
  show NAME                  a model's hyperparameters, or `settings` for those of a run
  train NAME|CONFIG.yaml     train on files
  tune NAME|CONFIG.yaml      search for the best hyperparameters
  evaluate MODEL FILE        score a model
  predict MODEL [FILE|-]     one text a line in, JSON Lines out
  export MODEL OUT           write ONNX or a SavedModel

`rnnzoo COMMAND --help` gives a command's options.
--import loads a module that registers your own models or layers."""


def choose_threads() -> None:
    """A recurrent step is too small to share out, so run the two directions side by side."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(min(cores, 4)))
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, min(cores // 4, 4))))
    # TensorFlow turns oneDNN on only for the newest processors. Its memory pool helps all.
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextmanager
def _native_logs_hidden() -> Iterator[None]:
    """TensorFlow logs to the file descriptor as it loads, before any log level takes effect."""
    with tempfile.TemporaryFile() as hidden:
        saved = os.dup(2)
        os.dup2(hidden.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(saved, 2)
            os.close(saved)


def main() -> None:
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        print(USAGE)
        return
    for name, level in (("TF_CPP_MIN_LOG_LEVEL", "3"), ("GRPC_VERBOSITY", "NONE")):
        os.environ.setdefault(name, level)
    choose_threads()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _native_logs_hidden():
            from rnnzoo.cli.main import run
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        resumes = sys.argv[1] in ("train", "tune")
        print("\nStopped." + " The same command resumes." * resumes, file=sys.stderr)
        status = 130
    sys.exit(status)


if __name__ == "__main__":
    main()
