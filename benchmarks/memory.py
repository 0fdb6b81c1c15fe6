"""Peak memory of `train`, `predict` and `tune` as their input grows. It needs Linux."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.reporting import RNNZOO, WORK, flags, print_markdown
from rnnzoo.data.named import fetch

FOLDER = WORK / "memory"
DEMO = Path("rnnzoo/demo/train.conll")


# A child's peak starts from its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def peak_megabytes(*arguments: object) -> float:
    return float(
        subprocess.check_output([sys.executable, "-c", MEASURE, *RNNZOO, *map(str, arguments)])
    )


def train() -> list[tuple[str, float]]:
    files = fetch("ud_en_ewt")
    (FOLDER / "ten.conllu").write_bytes(files.train.read_bytes() * 10)
    data = ("--train", FOLDER / "ten.conllu", "--dev", files.dev, "--out", FOLDER / "ten")
    peak = peak_megabytes("train", "stacked_bilstm_crf", *data, "--overwrite", "--set", "epochs=1")
    return [("`train`, ten copies of `ud_en_ewt`, one epoch", peak)]


def predict() -> list[tuple[str, float]]:
    """It uses the model that `train` left."""
    lines = fetch("ud_en_ewt").train.read_text(encoding="utf-8").split("\n")
    texts, rows = [line[9:] for line in lines if line.startswith("# text = ")], []
    for copies in (1, 5):
        (FOLDER / "texts.txt").write_text("\n".join(texts * copies), encoding="utf-8")
        peak = peak_megabytes("predict", FOLDER / "ten", FOLDER / "texts.txt")
        rows.append((f"`predict`, {len(texts) * copies:,} lines", peak))
    return rows


def tune() -> list[tuple[str, float]]:
    """The resident size as the 5th, 15th and 29th of 30 trials end."""
    out, rows = FOLDER / "search", []
    shutil.rmtree(out, ignore_errors=True)
    settings = flags({"epochs": 1, "units": 32, "num_layers": 2, "tensorboard": "scalars"})
    command = [
        *RNNZOO,
        "tune",
        "stacked_bilstm_crf",
        "--train",
        DEMO,
        "--out",
        out,
        "--trials",
        "30",
    ]
    with subprocess.Popen([*command, *settings], stdout=subprocess.DEVNULL) as process:
        for trials in (5, 15, 29):
            while len(list(out.glob("search/*/record.json"))) < trials and process.poll() is None:
                time.sleep(0.2)
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            rows.append(
                (f"`tune`, after {trials} trials", pages * os.sysconf("SC_PAGE_SIZE") / 2**20)
            )
    return rows


def main() -> None:
    parts = {"train": train, "predict": predict, "tune": tune}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    FOLDER.mkdir(parents=True, exist_ok=True)
    rows = [row for name, part in parts.items() if only in (None, name) for row in part()]
    print_markdown("Memory", ("Job", "MB"), [(job, f"{size:,.0f}") for job, size in rows])


if __name__ == "__main__":
    main()
