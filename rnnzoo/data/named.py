"""Public data sets by name, downloaded once and checked against `sources.tsv`."""

import csv
import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from rnnzoo.errors import UserError, needs_full_install, shown, suggest


@dataclass(frozen=True)
class NamedData:
    """A data set's splits, and the tasks that it serves."""

    train: Path
    dev: Path | None
    test: Path | None
    tasks: tuple[str, ...]


_TAGGING: tuple[str, ...] = ("tagging",)
_SPLITS = ("train", "dev", "test")

# The train, dev and test paths within each data set's folder, and its tasks.
_DATA_SETS: dict[str, tuple[tuple[str | None, ...], tuple[str, ...]]] = {
    "banking77": (("train.csv", None, "test.csv"), ("classification",)),
    "ncbi_disease": (("train.tsv", "devel.tsv", "test.tsv"), _TAGGING),
    "sigmorphon2021_g2p": (tuple(f"fre_{split}.tsv" for split in _SPLITS), ("seq2seq",)),
    "snips": (("train", "valid", "test"), ("tagging", "classification")),
    "tatoeba_cmn": (("cmn.txt", None, None), ("seq2seq",)),
    "ud_en_ewt": (tuple(f"en_ewt-ud-{split}.conllu" for split in _SPLITS), _TAGGING),
    "uner_zh_gsdsimp": (tuple(f"zh_gsdsimp-ud-{split}.iob2" for split in _SPLITS), _TAGGING),
    "wnut17": (("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"), _TAGGING),
}

NAMES = tuple(_DATA_SETS)
RETRIES = 2


def fetch(name: str) -> NamedData:
    """Give the paths of a named data set, downloading the files that the cache lacks.

    The cache is the folder in `RNNZOO_DATA`, or else `rnnzoo` in the user's cache folder. It may
    be read-only when it is complete.
    """
    if name not in _DATA_SETS:
        raise UserError(f"Unknown data set {shown(name)}. {suggest(name, NAMES)}")
    with needs_full_install("A named data set"):
        import pooch  # Slow to import, and users' own files don't need it.

    cache = Path(os.environ.get("RNNZOO_DATA") or pooch.os_cache("rnnzoo")).expanduser()
    for source in _sources():
        if source["file"].startswith(f"{name}/"):
            _download(source["url"], source["sha256"], cache / source["file"])
    paths, tasks = _DATA_SETS[name]
    train, dev, test = (cache / name / path if path else None for path in paths)
    assert train is not None
    return NamedData(train, dev, test, tasks)


def _sources() -> list[dict[str, str]]:
    table = resources.files("rnnzoo.data").joinpath("sources.tsv").read_text(encoding="utf-8")
    return list(csv.DictReader(table.splitlines(), delimiter="\t"))


def _download(url: str, sha256: str, path: Path) -> None:
    import pooch

    try:
        if path.is_file() and pooch.file_hash(str(path)) == sha256:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        registry, urls = {path.name: f"sha256:{sha256}"}, {path.name: url}
        pooch.Pooch(path.parent, "", registry, urls, retry_if_failed=RETRIES).fetch(path.name)
        # A download starts as a private temporary file. It gets what its folder allows.
        path.chmod(path.parent.stat().st_mode & 0o666)
    except OSError as error:  # This includes the errors of requests.
        raise UserError(
            f"{path} is missing or changed, and downloading it failed ({type(error).__name__}). "
            f"Save {url} there yourself, or set RNNZOO_DATA to a folder that can be written to "
            "or that holds the data."
        ) from None
    except ValueError:
        raise UserError(
            f"{url} did not send the expected file: its SHA-256 is not {sha256}. Try again, or "
            f"save the right file as {path}."
        ) from None
