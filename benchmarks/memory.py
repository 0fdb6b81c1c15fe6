"""Peak memory of `train`, `predict` and `tune` as their input grows. It needs Linux."""

import argparse
import os
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.reporting import RNNZOO, WORK, flags, print_markdown
from rnnzoo.data.named import fetch

FOLDER = WORK / "memory"
DEMO = Path("rnnzoo/demo/train.conll")


def peak_megabytes(*arguments: object) -> float:
    process = subprocess.Popen([*RNNZOO, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"rnnzoo {arguments[0]} failed.")
    return usage.ru_maxrss / 1024


def train_and_predict() -> list[tuple[str, float]]:
    files = fetch("ud_en_ewt")
    conllu = files.train.read_text(encoding="utf-8")
    (FOLDER / "ten.conllu").write_text(conllu * 10, encoding="utf-8")
    data = ("--train", FOLDER / "ten.conllu", "--dev", files.dev, "--out", FOLDER / "ten")
    peak = peak_megabytes("train", "stacked_bilstm_crf", *data, *flags({"epochs": 1}))
    rows = [("`train`, ten copies of `ud_en_ewt`, one epoch", peak)]
    texts = [line[9:] for line in conllu.split("\n") if line.startswith("# text = ")]
    for copies in (1, 8):
        (FOLDER / "texts.txt").write_text("\n".join(texts * copies), encoding="utf-8")
        peak = peak_megabytes("predict", FOLDER / "ten", FOLDER / "texts.txt")
        rows.append((f"`predict`, {len(texts) * copies:,} lines", peak))
    return rows


def tune() -> list[tuple[str, float]]:
    """The resident size as the 5th, 15th and 29th of 30 trials end."""
    out, rows = FOLDER / "search", []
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
    parts = {"train": train_and_predict, "tune": tune}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    rows = [row for name, part in parts.items() if only in (None, name) for row in part()]
    print_markdown("Memory", ("Job", "MB"), [(job, f"{size:,.0f}") for job, size in rows])


if __name__ == "__main__":
    main()
