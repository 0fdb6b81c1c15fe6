"""Write the committed models of a format that is not yet released.

Run `python -m tests.write_saved_files`. The files of a released format are never written again.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import rnnzoo
from rnnzoo.format_version import FORMAT_VERSION
from tests import corpora
from tests.support import ROOT
from tests.tiny_transformer import tiny_bert

FOLDER = ROOT / "tests" / f"format_{FORMAT_VERSION}"
TINY = {"units": 8, "embedding_dim": 6, "tensorboard": "off"}


def main():
    FOLDER.mkdir(exist_ok=True)
    answers = {}
    tasks = {task: task for task in corpora.NAMES}
    for name, task in (tasks | {"vectors": "classification", "encoder": "tagging"}).items():
        with tempfile.TemporaryDirectory() as folder:
            more = {} if name == task else {name: tiny_bert(Path(folder) / "bert")}
            pipeline = corpora.trained(task, Path(folder), **TINY, **more)
        texts = [text for text, _ in corpora.examples(task, 2, seed=7)] + ["Zoë left", ""]
        texts = [text if isinstance(text, str) else " ".join(text) for text in texts]
        answers[name] = dict(zip(texts, pipeline.predict(texts), strict=True))
        pipeline.save(FOLDER / f"{name}.keras")
        rnnzoo.export(pipeline, FOLDER / f"{name}.onnx", overwrite=True)
    model = rnnzoo.build("bilstm_crf", vocab_size=6, num_tags=2, units=2, embedding_dim=2)
    model.fit(np.array([[3, 4, 5]]), np.array([[0, 1, 0]]), verbose=0)
    model.save(FOLDER / "plain.keras")
    rnnzoo.export(model, FOLDER / "plain.onnx", overwrite=True)
    answers["plain"] = model.marginals([[3, 0, 5]]).tolist()
    model = rnnzoo.build("gru", input_dim=2, num_outputs=1, units=2)
    readings = np.random.default_rng(0).normal(500, 9, (8, 3, 2))
    model.fit(readings, readings[:, -1, 1] + 1, verbose=0)
    model.save(FOLDER / "readings.keras")
    answers["readings"] = model.step(np.full((1, 2, 2), 505))[0].tolist()
    (FOLDER / "answers.json").write_text(json.dumps(answers, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
