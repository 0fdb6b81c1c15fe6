"""Raw text to entities with rnnzoo or spaCy: `MODEL TEXTS`. It needs only that library.

It prints its first answer at once. Then each line of standard input names a job to time.
"""

import json
import statistics
import sys
import time
from pathlib import Path

SHORT_TEXT = "Mutations in BRCA1 raise the risk of breast cancer."


def main() -> None:
    if sys.argv[1].endswith((".onnx", ".keras")):
        import rnnzoo

        answer = rnnzoo.load(sys.argv[1]).stream
    else:
        import spacy

        answer = spacy.load(sys.argv[1]).pipe

    def seconds(texts: list[str]) -> float:
        began = time.perf_counter()
        for _ in answer(texts):
            pass
        return time.perf_counter() - began

    def report(value: float) -> None:
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        print(json.dumps({"value": value, "megabytes": peak}), flush=True)

    report(seconds([SHORT_TEXT]))
    for job in sys.stdin:
        if job.strip() == "short":
            report(statistics.median(seconds([SHORT_TEXT]) for _ in range(200)))
        else:
            texts = Path(sys.argv[2]).read_text(encoding="utf-8").splitlines()
            report(sum(len(text.split()) for text in texts) / seconds(texts))


if __name__ == "__main__":
    main()
