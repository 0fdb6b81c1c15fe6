"""`rnnzoo demo`."""

import shlex
from importlib import resources
from pathlib import Path

import click

import rnnzoo
from rnnzoo.config.arguments import require_keras
from rnnzoo.terminal import print_table, say
from rnnzoo.training.folder.run_folder import LOGS, METRICS, MODEL

SENTENCE = "Ada left the Red Cross and flew to Lisbon."


@click.command()
@click.option("--out", type=Path, default="runs/demo", show_default=True, help="The run folder.")
def demo(out: Path) -> None:
    """Train the stacked BiLSTM-CRF on a small corpus that ships with rnnzoo, and tag a sentence."""
    require_keras("The demo")
    if (out / METRICS).exists():
        say(f"Using the finished run in {out}. Delete that folder to train again.")
        tagger = rnnzoo.load(out)
    else:
        say("Training on rnnzoo's demo corpus, which a language model wrote and labelled.")
        corpus = Path(str(resources.files("rnnzoo") / "demo"))
        files = {split: corpus / f"{split}.conll" for split in ("train", "dev")}
        tagger = rnnzoo.train("stacked_bilstm_crf", **files, out=out, epochs=20, verbose=True)
    entities = tagger.predict([SENTENCE])[0].get("entities", [])
    rows = [(entity.text, entity.label, entity.probability) for entity in entities]
    print_table(SENTENCE, ("entity", "type", "probability"), rows)
    model, logs = (shlex.quote(str(out / name)) for name in (MODEL, LOGS))
    say(f'Tag your own text:  echo "Marie lives in Oslo." | rnnzoo predict {model}', stderr=False)
    say(f"See the run:        tensorboard --logdir {logs}", stderr=False)
