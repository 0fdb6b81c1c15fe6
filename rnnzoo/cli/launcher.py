"""The `rnnzoo` command's start: what must happen before NumPy and TensorFlow load."""

import io
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from typing import Any

from rnnzoo.cores import cpu_quota, threads_per_operation, usable_cores


def choose_threads() -> None:
    """Our kernels use as many threads as TensorFlow's larger pool. Other ops are mostly small."""
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(usable_cores(4)))
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads_per_operation()))
    if cpu_quota():  # NumPy's BLAS would start a thread for each of the host's cores.
        os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores(1024)))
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


class _QuietTensorFlow:
    """An import finder that hides those logs, if and when a command loads TensorFlow."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == "tensorflow" else None
        if spec and spec.loader:
            spec.loader.exec_module = _native_logs_hidden()(spec.loader.exec_module)
        return spec


def _stopped_line(arguments: list[str]) -> str:
    if not {"train", "tune", "demo"} & set(arguments[:3]):
        return "Stopped."
    proviso = ", without --overwrite" if "--overwrite" in arguments else ""
    return f"Stopped. The same command resumes{proviso}."


def main() -> None:
    for name, level in (("TF_CPP_MIN_LOG_LEVEL", "3"), ("GRPC_VERBOSITY", "NONE")):
        os.environ.setdefault(name, level)
    choose_threads()
    sys.meta_path.insert(0, _QuietTensorFlow)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from rnnzoo.cli.main import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print(f"\n{_stopped_line(sys.argv[1:])}", file=sys.stderr)
        status = 130
    sys.exit(status)
