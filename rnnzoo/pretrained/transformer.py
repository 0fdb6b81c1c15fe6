"""Reading the config and weights of BERT, RoBERTa, XLM-R and DistilBERT into one common form."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo.errors import UserError, needs_full_install, prefixed, shown
from rnnzoo.pretrained.hub import CONFIG, ModelFiles
from rnnzoo.pretrained.tokenizer_files import tokenizer_spec
from rnnzoo.text.subwords import Subwords

FAMILIES = {
    "bert": "BERT",
    "roberta": "RoBERTa",
    "xlm-roberta": "XLM-R",
    "distilbert": "DistilBERT",
}
MAX_WINDOW = 512

_BERT_BLOCK = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
_DISTILBERT_BLOCK = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
)
_DISTILBERT_KEYS = {
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_heads": "num_attention_heads",
    "n_layers": "num_hidden_layers",
    "activation": "hidden_act",
}
_TASK_OF_PROBLEM: dict[Any, str] = {
    "single_label_classification": "classification",
    "multi_label_classification": "multi_label",
    "regression": "regression",
}
_WEIGHTS = "model.safetensors"
_WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"
_SEGMENT_EMBEDDINGS = "embeddings.token_type_embeddings.weight"


class Transformer:
    """A pretrained transformer. Opening it checks its config, and fetches tokenizer and weights.

    Attributes:
        source: The folder, or the Hub name pinned to a commit, which reopens the same model.
        sizes: The settings of the `TransformerEncoder` layer, with all its layers.
        subwords: Its tokenizer.
        labels: What its fine-tuned head predicts, by id.
        task: "tagging", "classification", "multi_label" or "regression", or None without a head.
    """

    def __init__(self, source: str) -> None:
        self._files = ModelFiles(source)
        self.source, config = self._files.source, self._files.json(CONFIG)
        with self._as_user_error():
            self._family = self._checked_family(config)
            config = {_DISTILBERT_KEYS.get(key, key): value for key, value in config.items()}
            self._is_roberta = "roberta" in self._family
            # RoBERTa counts positions from its padding id.
            self._first_position = config.get("pad_token_id", 1) + 1 if self._is_roberta else 0
            self.sizes = {
                "vocab_size": config["vocab_size"] + 1,  # Id 0 is padding.
                "width": config["hidden_size"],
                "hidden_width": config["intermediate_size"],
                "num_heads": config["num_attention_heads"],
                "num_layers": config["num_hidden_layers"],
                "window": min(config["max_position_embeddings"] - self._first_position, MAX_WINDOW),
                "epsilon": config.get("layer_norm_eps", 1e-12),
            }
            self.task, self.labels = _head_of(config)
            self.subwords = Subwords(tokenizer_spec(self._files, self._is_roberta))
            with prefixed(self.source):
                if len(self.subwords.special_ids) != 2 or self.subwords.size > config["vocab_size"]:
                    raise UserError("Its tokenizer does not fit its weights. Get the model again.")
            self._paths = self._weight_files()
            # Damaged weights fail here, before any training.
            self._find(_WORD_EMBEDDINGS, "get_slice").get_shape()

    @contextmanager
    def _as_user_error(self) -> Iterator[None]:
        with needs_full_install("A pretrained model"):
            from safetensors import SafetensorError
        try:
            yield
        except UserError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, SafetensorError) as error:
            raise UserError(
                f"{self.source}: its files are damaged, or lack something ({shown(str(error))})."
            ) from None

    def _checked_family(self, config: dict[str, Any]) -> str:
        family, covered = config.get("model_type"), ", ".join(FAMILIES.values())
        if family not in FAMILIES:
            raise UserError(
                f"{self.source} is of the family {shown(family)}. rnnzoo reads {covered}."
            )
        usual = {
            "hidden_act": "gelu",
            "activation": "gelu",
            "position_embedding_type": "absolute",
            "is_decoder": False,
        }
        for key, value in usual.items():
            if config.get(key, value) != value:
                raise UserError(
                    f"{self.source} has {key}={shown(config[key])}, and rnnzoo reads only {value}."
                )
        return family

    def _weight_files(self) -> list[Path]:
        if path := self._files.find(_WEIGHTS):
            return [path]
        index = self._files.json(f"{_WEIGHTS}.index.json") or {"weight_map": {}}
        paths = [self._files.find(Path(name).name) for name in set(index["weight_map"].values())]
        if not paths or None in paths:
            raise UserError(
                f"{self.source}: found no {_WEIGHTS}, or could not download it. Other files of "
                "weights are pickles, which can run code, so they are never read."
            )
        return [path for path in paths if path]

    def _find(self, name: str, method: str = "get_tensor") -> Any:
        """A tensor by its name, without the family's prefix. None if there is none."""
        import ml_dtypes  # noqa: F401 (It adds bfloat16 to NumPy.)
        from safetensors import safe_open

        older = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        for path in self._paths:
            file: Any = safe_open(path, "numpy")
            for key in file.keys():  # noqa: SIM118 (It is no dict.)
                if {key, key.partition(".")[2]} & {name, older}:
                    return getattr(file, method)(key)
        return None

    def _tensor(self, name: str) -> np.ndarray:
        if (found := self._find(name)) is None:
            raise KeyError(name)
        return found.astype("float32", copy=False)

    def _affine(self, name: str) -> list[np.ndarray]:
        """A dense layer's kernel and bias, or a layer normalisation's scale and offset."""
        return [self._tensor(f"{name}.weight").T, self._tensor(f"{name}.bias")]

    @cached_property
    def embeds_sentences(self) -> bool:
        """Whether it is a sentence-transformers model, whose last layer embeds a whole text."""
        return self._files.find("modules.json") is not None

    def default_depth(self, for_tags: bool) -> int:
        """The default number of layers to use. The last ones are specialised for pretraining."""
        depth, embeds = self.sizes["num_layers"], not for_tags and self.embeds_sentences
        return depth if embeds or depth <= 6 else 2 * depth // 3

    def count_weights(self, num_layers: int) -> int:
        """The number of parameters that `encoder_weights` gives."""
        sizes, width, hidden = self.sizes, self.sizes["width"], self.sizes["hidden_width"]
        layer = 4 * width * (width + 1) + 2 * width * hidden + hidden + 5 * width
        return (sizes["vocab_size"] + sizes["window"] + 2) * width + num_layers * layer

    def table(self) -> np.ndarray:
        """The subword embedding matrix, `(pieces, width)`."""
        with self._as_user_error():
            return self._tensor(_WORD_EMBEDDINGS)

    def encoder_weights(self, num_layers: int) -> Iterator[np.ndarray]:
        """The first layers' weights, in the order of `TransformerEncoder`'s."""
        is_distilbert = self._family == "distilbert"
        stack = "transformer" if is_distilbert else "encoder"
        parts = _DISTILBERT_BLOCK if is_distilbert else _BERT_BLOCK
        with self._as_user_error():
            yield np.pad(self.table(), ((1, 0), (0, 0)))
            positions = self._tensor("embeddings.position_embeddings.weight")
            segment = 0 if is_distilbert else self._tensor(_SEGMENT_EMBEDDINGS)[0]
            yield positions[self._first_position :][: self.sizes["window"]] + segment
            yield from self._affine("embeddings.LayerNorm")
            for depth in range(num_layers):
                block = [self._affine(f"{stack}.layer.{depth}.{part}") for part in parts.split()]
                query_key_value = zip(*block[:3], strict=True)  # One kernel, and one bias.
                yield from (np.concatenate(arrays, axis=-1) for arrays in query_key_value)
                yield from (array for pair in block[3:] for array in pair)

    def head_layers(self) -> list[tuple[list[np.ndarray], str | None]]:
        """The fine-tuned head's dense layers: their kernels and biases, and their activations."""
        if self.task == "tagging":
            names: dict[str, str | None] = {"classifier": None}
        elif self._is_roberta:
            names = {"classifier.dense": "tanh", "classifier.out_proj": None}
        elif self._family == "bert":
            names = {"pooler.dense": "tanh", "classifier": None}
        else:
            names = {"pre_classifier": "relu", "classifier": None}
        with self._as_user_error():
            layers = [(self._affine(name), activation) for name, activation in names.items()]
        if (outputs := len(layers[-1][0][1])) != len(self.labels):
            raise UserError(
                f"{self.source}: its head has {outputs} output(s), but its config has "
                f"{len(self.labels)} label(s). Mend id2label in its {CONFIG}."
            )
        return layers


def _head_of(config: dict[str, Any]) -> tuple[str | None, list[str]]:
    kind = "".join(config.get("architectures") or ())
    unnamed = {str(number): f"LABEL_{number}" for number in range(config.get("num_labels", 2))}
    names = config.get("id2label") or unnamed
    labels = [str(names[str(number)]) for number in range(len(names))]
    if kind.endswith("ForTokenClassification"):
        return "tagging", labels
    if not kind.endswith("ForSequenceClassification"):
        return None, []
    # Without a `problem_type`, transformers trains a single output as a regression.
    usual = "regression" if len(labels) == 1 else "classification"
    return _TASK_OF_PROBLEM.get(config.get("problem_type"), usual), labels
