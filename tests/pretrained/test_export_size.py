"""An encoder that ONNX cannot hold is named before training."""

import pytest

from rnnzoo.config.settings import Settings
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.registry import entry_of
from rnnzoo.training.data import load_data
from tests.corpora import examples
from tests.tiny_transformer import changed, tiny_bert

XLM_R_LARGE = {"vocab_size": 250_002, "hidden_size": 1024, "intermediate_size": 4096}
XLM_R_LARGE |= {"num_hidden_layers": 24, "max_position_embeddings": 512}


def test_the_count_is_that_of_the_arrays(tmp_path):
    encoder = Transformer(str(tiny_bert(tmp_path)))
    assert encoder.count_weights(2) == sum(array.size for array in encoder.encoder_weights(2))


@pytest.mark.parametrize(("layers", "is_named"), [(None, False), (17, False), (24, True)])
def test_the_note_follows_the_layers_in_use(layers, is_named, tmp_path):
    changed(tiny_bert(tmp_path), **XLM_R_LARGE)
    settings = Settings.of(
        {"train": examples("tagging"), "encoder": str(tmp_path), "encoder_layers": layers}
    )
    notes = " ".join(load_data(settings, [entry_of("gru")]).notes)
    assert ("too large to export" in notes) == ("encoder_layers to 17 or less" in notes) == is_named
