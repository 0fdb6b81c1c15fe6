"""The default tagger from ONNX in the light install, beside spaCy, and the server under load.

It needs Linux and a quiet machine. It makes an environment for each of the two, and trains both.
"""

import argparse
import http.client
import json
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.corpora import examples_of, work_file
from benchmarks.reporting import RNNZOO, WORK, print_markdown
from benchmarks.runs import Run

FOLDER = WORK / "serving"
DATA = "ncbi_disease"
ROUNDS, CLIENTS, LOAD_SECONDS = 7, 16, 60
CONTENDER = str(Path(__file__).parent / "contenders" / "answering.py")


def call(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)


def environment(name: str, requirement: str) -> Path:
    """A virtual environment with one thing installed. Return its Python."""
    if not (FOLDER / name).exists():
        call(sys.executable, "-m", "venv", FOLDER / name)
    call(FOLDER / name / "bin" / "pip", "install", "-q", requirement)
    return FOLDER / name / "bin" / "python"


def installed_megabytes(python: Path) -> int:
    return int(subprocess.check_output(["du", "-sm", python.parent.parent]).split()[0])


def spacy_model(python: Path) -> Path:
    """spaCy's own config for speed. More steps would change its score, but not its speed."""
    out = FOLDER / "spacy_ner"
    if not (out / "model-best").exists():
        out.mkdir(exist_ok=True)
        for split in ("train", "dev"):
            rows = (zip(e.text, e.answer, strict=True) for e in examples_of(DATA, split, "tagging"))
            text = "\n\n".join("\n".join(map("\t".join, row)) for row in rows)
            (out / f"{split}.conll").write_text(text, encoding="utf-8")
            call(python, "-m", "spacy", "convert", out / f"{split}.conll", out, "-c", "ner")
        call(
            python,
            "-m",
            "spacy",
            "init",
            "config",
            out / "ner.cfg",
            "-F",
            "-p",
            "ner",
            "-o",
            "efficiency",
        )
        paths = ["--paths.train", out / "train.spacy", "--paths.dev", out / "dev.spacy"]
        call(
            python,
            "-m",
            "spacy",
            "train",
            out / "ner.cfg",
            "-o",
            out,
            *paths,
            "--training.max_steps",
            1000,
        )
    return out / "model-best"


class Contender:
    def __init__(self, python: object, model: Path, texts: Path) -> None:
        began = time.perf_counter()
        command = [str(python), CONTENDER, str(model), str(texts)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.megabytes = json.loads(self.process.stdout.readline())["megabytes"]
        self.start_seconds = time.perf_counter() - began

    def do(self, job: str) -> float:
        print(job, file=self.process.stdin)
        result = json.loads(self.process.stdout.readline())
        self.megabytes = result["megabytes"]
        return result["value"]


def compare(contenders: dict[str, tuple[object, Path]], texts: Path) -> list[list[str]]:
    """Each round starts each contender afresh, in turn, so that drift hits all alike."""
    found: dict[str, list[tuple[float, ...]]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, (python, model) in contenders.items():
            each = Contender(python, model, texts)
            short, for_one = each.do("short"), each.megabytes
            found[name].append(
                (each.do("file"), each.start_seconds, 1000 * short, for_one, each.megabytes)
            )
            each.process.communicate()
    medians = {
        name: list(map(statistics.median, zip(*rows, strict=True))) for name, rows in found.items()
    }
    return [
        [
            name,
            f"{rate:,.0f}",
            f"{rate / medians['spaCy'][0]:.1f}",
            f"{start:.2f}",
            f"{short:.2f}",
            f"{one:,.0f}",
            f"{file:,.0f}",
        ]
        for name, (rate, start, short, one, file) in medians.items()
    ]


def load(python: Path, model: Path, texts: list[str]) -> list[str]:
    """Clients on loopback that each send the next request when they have an answer."""
    command = [python.with_name("rnnzoo"), "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
        end = time.monotonic() + LOAD_SECONDS

        def client(number: int) -> list[tuple[int, float]]:
            connection, answers = http.client.HTTPConnection("127.0.0.1", port, timeout=30), []
            while (began := time.monotonic()) < end:
                at = (number * 331 + len(answers) * 7) % len(texts)
                body = {
                    "texts": texts[at : at + 1 + at % 4],
                    "nbest": at % 3,
                    "threshold": at / 1e5,
                }
                connection.request("POST", "/predict", json.dumps(body))
                (response := connection.getresponse()).read()
                answers.append((response.status, time.monotonic() - began))
            return answers

        def resident() -> str:
            status = Path(f"/proc/{server.pid}/status").read_text()
            return f"{int(status.split('VmRSS:')[1].split()[0]) / 1024:.1f}"

        try:
            with ThreadPoolExecutor(CLIENTS) as pool:
                running, sizes = pool.map(client, range(CLIENTS)), []
                for _ in range(4):
                    time.sleep(LOAD_SECONDS / 4)
                    sizes.append(resident())
                statuses, seconds = zip(
                    *(pair for answers in running for pair in answers), strict=True
                )
        finally:
            server.kill()
    errors, cuts = sum(status != 200 for status in statuses), statistics.quantiles(seconds, n=100)
    return [
        f"{len(statuses):,}",
        str(errors),
        f"{cuts[49] * 1000:.0f}",
        f"{cuts[98] * 1000:.0f}",
        ", ".join(sizes),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--prepare", action="store_true", help="install and train, but time nothing"
    )
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    spacy, runtime = environment("spacy", "spacy"), environment("runtime", "./runtime")
    theirs = spacy_model(spacy)
    if options.prepare:
        return
    ours = Run("stacked_bilstm_crf", data=DATA, seed=0)
    assert ours.metrics
    for name, more in (("float32.onnx", []), ("int8.onnx", ["--int8"])):
        call(*RNNZOO, "export", ours.folder, FOLDER / name, "--overwrite", *more)
    texts = [
        " ".join(e.text)
        for split in ("train", "dev", "test")
        for e in examples_of(DATA, split, "tagging")
    ]
    (path := work_file("ncbi_texts.txt")).write_text("\n".join(texts), encoding="utf-8")
    contenders = {
        "spaCy": (spacy, theirs),
        "rnnzoo, ONNX": (runtime, FOLDER / "float32.onnx"),
        "rnnzoo, ONNX in int8": (runtime, FOLDER / "int8.onnx"),
        "rnnzoo, `.keras`": (sys.executable, ours.folder / "model.keras"),
    }
    header = ("", "Words/s", "x spaCy", "Start, s", "One text, ms", "MB, one text", "MB, file")
    print_markdown("Raw text to entities", header, compare(contenders, path))
    print_markdown(
        "Installed, MB",
        ("spaCy", "rnnzoo-runtime"),
        [list(map(installed_megabytes, (spacy, runtime)))],
    )
    header = ("Requests", "Errors", "Median, ms", "99%, ms", "Resident MB, each 15 s")
    print_markdown(
        f"{CLIENTS} clients for {LOAD_SECONDS} s",
        header,
        [load(runtime, FOLDER / "float32.onnx", texts)],
    )


if __name__ == "__main__":
    main()
