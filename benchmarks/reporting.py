"""Markdown tables, and the processes that the benchmarks measure."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

WORK = Path("runs/benchmarks")
RNNZOO = [sys.executable, "-m", "rnnzoo"]


def print_markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n## {title}\n")
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)


def with_threads(intra: int, inter: int) -> dict[str, str]:
    """The environment for a TensorFlow process. With 0, nothing is set."""
    settings = {"TF_NUM_INTRAOP_THREADS": str(intra), "TF_NUM_INTEROP_THREADS": str(inter)}
    settings |= {"TF_ENABLE_ONEDNN_OPTS": "1"}
    others = {name: value for name, value in os.environ.items() if name not in settings}
    return others | {"TF_CPP_MIN_LOG_LEVEL": "3"} | (settings if intra else {})


def flags(settings: dict[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
