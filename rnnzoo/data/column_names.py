"""The names that people give their columns."""

import re
from collections.abc import Sequence

_LABELS = ("label labels", "class category intent", "sentiment topic target tag y")
_TAGS = "tag tags ner ner_tag ner_tags bio iob iob2 slots"

# For each setting, groups of names from the surest to the least sure.
_KNOWN = {
    "token_column": ("token tokens word words form", "text sentence"),
    "tag_column": (_TAGS, "label labels entity", "upos", "pos pos_tag pos_tags"),
    "text_column": (
        "text",
        "sentence utterance review message content tweet comment query question body document",
        "input tokens x",
    ),
    "label_column": _LABELS,
    "source_column": ("source src source_text", "input question prompt"),
    "target_column": ("target tgt trg target_text", "output answer response translation"),
}

_LANGUAGE_NAMES = (
    "en eng english de deu german fr fra french es spa spanish it ita italian pt por portuguese "
    "nl nld dutch ru rus russian zh zho cmn chinese ja jpn japanese ko kor korean ar ara arabic "
    "hi hin hindi tr tur turkish pl pol polish vi vie vietnamese"
)
LANGUAGES = frozenset(_LANGUAGE_NAMES.split())
SENTENCE_IDS = frozenset({"sentence", "sentence_id", "sentence_idx", "sent", "sent_id"})


def normal(name: str) -> str:
    """Spell a name so that case, spaces and signs don't matter: `Sentence #` is `sentence`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def known_columns(names: Sequence[str], setting: str) -> list[int]:
    """Find the columns whose names best suit a setting such as `label_column`."""
    spelled = [normal(name) for name in names]
    for group in _KNOWN[setting]:
        if found := [index for index, name in enumerate(spelled) if name in group.split()]:
            return found
    return []


def named_columns(names: Sequence[str], wanted: str) -> list[int]:
    """Find the columns with the name that the user gave, in another case if need be."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    folded = wanted.strip().casefold()
    return exact or [index for index, name in enumerate(names) if name.casefold() == folded]
