"""A frozen transformer's word vectors in training: each text is encoded once, and kept on disk."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo import atomic
from rnnzoo.errors import UserError
from rnnzoo.features.base import Arrays, Batch, Encoder, Feature
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.text import TextInput
from rnnzoo.features.vocabulary import Vocabulary
from rnnzoo.features.words import Words
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.tasks.base import Task
from rnnzoo.tasks.network import Network
from rnnzoo.terminal import progress_bar
from rnnzoo.text.spacing import gaps_of
from rnnzoo.text.tokenizers import Tokenizer

MAX_ONNX_WEIGHTS = 500_000_000  # An ONNX file holds at most 2 GB.
_ROOM_FOR_THE_REST = 20_000_000  # The network above the encoder, and a classifier's n-grams.

NO_WORDS = Words(Vocabulary([]), lowercase=False)
"""Gives the input `tokens`, which a transformer needs only for its shape."""

_Key = tuple[tuple[str, ...], bytes]
"""A text's tokens, and which of them follow a space."""


def encoder_layer(transformer: Transformer, num_layers: int, averaged_layers: int) -> Any:
    """The Keras layer, with its pretrained weights."""
    from rnnzoo.layers.frozen.transformer import TransformerEncoder

    sizes = transformer.sizes | {"num_layers": num_layers, "averaged_layers": averaged_layers}
    layer = TransformerEncoder(**sizes, name="transformer")
    for variable, value in zip(
        layer.pretrained, transformer.encoder_weights(num_layers), strict=True
    ):
        if tuple(variable.shape) != value.shape:
            raise UserError(f"{transformer.source}: its weights do not fit its config.")
        variable.assign(value)
    return layer


class CachedEncoder(Feature):
    """The input `context`. A finished model has the transformer inside, and reads `pieces` instead.

    Taggers take the mean of the first two thirds of the layers, since the last ones serve the
    task of pretraining. So do classifiers, unless the last layer was trained to embed sentences.
    """

    is_pretrained = is_precomputed = True

    def __init__(
        self,
        pieces: Pieces,
        width: int,
        new_layer: Callable[[], Any],
        verbose: bool,
        standard: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.pieces, self._width, self._new_layer = pieces, width, new_layer
        self._verbose, self._standard = verbose, standard
        self._starts: dict[_Key, int] = {}
        self._count = 0

    @classmethod
    def of_saved(cls, pieces: Pieces, saved: Any, verbose: bool) -> "CachedEncoder":
        """From a finished model's layer."""

        def new_layer() -> Any:
            layer = type(saved).from_config(saved.get_config())
            for variable, value in zip(layer.pretrained, saved.pretrained, strict=True):
                variable.assign(value)
            return layer

        return cls(
            pieces, saved.width, new_layer, verbose, (saved.shift.numpy(), saved.scale.numpy())
        )

    def hparams(self) -> dict[str, Any]:
        return {"context_dim": self._width}

    def to_json(self) -> dict[str, Any]:
        raise UserError("A model is saved with its transformer only once it is trained.")

    @cached_property
    def _file(self) -> Any:
        return tempfile.TemporaryFile()  # noqa: SIM115 (It lasts as long as this does.)

    @cached_property
    def _network(self) -> Network:
        from rnnzoo.models.assembly import encoder_model
        from rnnzoo.models.runner import KerasRunner

        layer = self._new_layer()
        return Network(
            TextInput(Tokenizer("whitespace"), [NO_WORDS, self.pieces]),
            KerasRunner(encoder_model(layer)),
        )

    def standardised_layer(self) -> Any:
        """A transformer that gives what `encoder` does, but for rounding."""
        layer = self._new_layer()
        assert self._standard is not None
        layer.shift.assign(self._standard[0])
        layer.scale.assign(self._standard[1])
        return layer

    def _encode_new(self, sentences: Mapping[_Key, Sequence[str]]) -> None:
        keys = [key for key in sentences if key not in self._starts]
        new = [sentences[key] for key in keys]
        if not new:
            return
        sums, first = np.zeros((2, self._width)), self._count
        with (
            progress_bar("encoding", sum(map(len, new)), self._verbose) as advance,
            atomic.naming(Path(tempfile.gettempdir())),
        ):
            for rows, outputs in self._network.outputs(new):
                for row, vectors in zip(rows, outputs["vectors"], strict=True):
                    vectors = vectors[: len(new[row])]
                    self._file.write(vectors.astype("float16").tobytes())
                    self._starts[keys[row]] = self._count
                    self._count += len(vectors)
                    sums += vectors.sum(axis=0), (vectors * vectors).sum(axis=0)
                    advance(len(vectors))
            self._file.flush()
        if self._standard is None:  # The first texts are the training data.
            mean, square = sums / (self._count - first)
            spread = np.sqrt(np.maximum(square - mean * mean, 0))
            scale = 1 / np.maximum(spread, np.median(spread) / 2 + 1e-6)
            self._standard = mean.astype("float32"), scale.astype("float32")

    def encoder(self, sentences: Rows) -> Encoder:
        keys = [(tuple(each), bytes(map(bool, gaps_of(each)))) for each in sentences.sequences]
        self._encode_new(dict(zip(keys, sentences.sequences, strict=True)))
        starts = np.array([self._starts[key] for key in keys], "int64")
        stored = np.memmap(self._file, "float16", "r", shape=(self._count, self._width))
        assert self._standard is not None
        shift, scale = self._standard

        def encode(batch: Batch) -> Arrays:
            rows, steps = np.nonzero(batch.token_indices)
            vectors = stored[starts[batch.rows][rows] + steps].astype("float32")
            context = np.zeros((*batch.token_indices.shape, self._width), "float32")
            # A word without pieces has zeros, here as in the finished model.
            context[rows, steps] = (vectors - shift) * scale * vectors.any(axis=1, keepdims=True)
            return {"context": context}

        return encode

    def word_vectors(self, arrays: Arrays) -> np.ndarray:
        return arrays["context"]


def with_encoder_feature(
    text: TextInput, options: FeatureOptions, task: type[Task], notes: list[str], verbose: bool
) -> TextInput:
    """Add the vectors of the transformer that the setting `encoder` names, if it names one."""
    if not options.encoder:
        return text
    transformer = Transformer(options.encoder)
    depth = options.encoder_layers or transformer.default_depth(task.has_step_labels)
    if depth > (most := transformer.sizes["num_layers"]):
        raise UserError(f"encoder_layers is {depth}, but {transformer.source} has {most}.")
    notes += _export_size_notes(transformer, depth)
    embeds = not task.has_step_labels and transformer.embeds_sentences
    new_layer = partial(encoder_layer, transformer, depth, 1 if embeds else depth)
    pieces = Pieces(transformer.subwords, transformer.sizes["window"])
    return text.with_features(CachedEncoder(pieces, transformer.sizes["width"], new_layer, verbose))


def _export_size_notes(encoder: Transformer, num_layers: int) -> list[str]:
    """A note if this many of the encoder's layers are too large. Such a model is still of use."""
    room = MAX_ONNX_WEIGHTS - _ROOM_FOR_THE_REST
    if (count := encoder.count_weights(num_layers)) <= room:
        return []
    fitting = [depth for depth in range(1, num_layers) if encoder.count_weights(depth) <= room]
    fewer = f"set encoder_layers to {fitting[-1]} or less, or " if fitting else ""
    verdict = "is too large" if count > MAX_ONNX_WEIGHTS else "may be too large"
    return [
        f"{encoder.source} {verdict} to export to ONNX: with {num_layers} layers it has {count:,} "
        f"weights, and a whole model may have {MAX_ONNX_WEIGHTS:,} (2 GB). The model.keras and a "
        f"SavedModel will work. For ONNX, {fewer}make it the `teacher` of a small model."
    ]
