"""Our encoder and the fine-tuned heads, against `transformers`."""

import numpy as np
import pytest
from tokenizers import Tokenizer

from rnnzoo.config.settings import Settings
from rnnzoo.distilling.teachers.fine_tuned import FineTunedTransformer
from rnnzoo.features.inputs import Inputs
from rnnzoo.features.pieces import Pieces
from rnnzoo.models.assembly import encoder_model
from rnnzoo.models.runner import KerasRunner
from rnnzoo.pretrained.transformer import FAMILIES, Transformer
from rnnzoo.training.frozen_encoder import NO_WORDS, encoder_layer
from tests.pretrained.peer import SENTENCES, TEXTS, saved, their_outputs
from tests.support import MINILM, needs_hub
from tests.tiny_transformer import WIDTH

pytestmark = pytest.mark.slow


def fine_tuned_teacher(transformer, tokenizer="whitespace"):
    return FineTunedTransformer(transformer, Settings.of({"tokenizer": tokenizer})).pipeline


def our_vectors(transformer, sentences, layers, averaged):
    """All the texts in one padded batch."""
    features = [NO_WORDS, Pieces(transformer.subwords, transformer.sizes["window"])]
    runner = KerasRunner(encoder_model(encoder_layer(transformer, layers, averaged)))
    return runner.run(Inputs(features, sentences).batch(np.arange(len(sentences))))["vectors"]


def assert_equal_vectors(model, transformer, layers, averaged):
    found = our_vectors(transformer, SENTENCES, layers, averaged)
    for tokens, row in zip(SENTENCES, found, strict=True):
        outputs, words = their_outputs(model, transformer, tokens, output_hidden_states=True)
        states = np.mean(outputs.hidden_states[layers + 1 - averaged : layers + 1], axis=0)[0]
        wanted = [states[word].mean(axis=0) for word in words]
        np.testing.assert_allclose(row[: len(tokens)], wanted, atol=1e-4)
        assert not row[len(tokens) :].any()


@pytest.mark.parametrize(
    "family", [pytest.param(f, marks=[pytest.mark.all_backends] * (f == "bert")) for f in FAMILIES]
)
def test_word_vectors(family, tmp_path):
    model = saved(tmp_path, family)
    assert_equal_vectors(model, Transformer(str(tmp_path)), 2, 1)
    assert_equal_vectors(
        model, Transformer(str(tmp_path)), *((2, 2) if family == "bert" else (1, 1))
    )


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_weights_of_half_precision_in_several_files(dtype, tmp_path):
    model = saved(tmp_path, "roberta", "AutoModelForMaskedLM", dtype, "20KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert_equal_vectors(model, Transformer(str(tmp_path)), 2, 1)


@needs_hub
def test_minilm_with_its_own_tokenizer():
    transformers = pytest.importorskip("transformers")
    transformer, name = Transformer(MINILM), MINILM.removeprefix("hf://")
    assert transformer.source.startswith(f"{MINILM}@") and transformer.embeds_sentences
    assert_equal_vectors(transformers.AutoModel.from_pretrained(name), transformer, 6, 1)
    text = "Zoë's unbelievably naïve 東京 trip!"
    wanted = transformers.AutoTokenizer.from_pretrained(name)(text)["input_ids"][1:-1]
    assert sum(transformer.subwords.ids(text.split()), []) == wanted


def test_a_long_text_is_read_in_windows(tmp_path):
    model = saved(tmp_path, "bert")
    transformer = Transformer(str(tmp_path))
    tokens = list(
        np.random.default_rng(0).choice(["Ada", "left", "Oslo", "."], 60)
    )  # A piece each.
    found = our_vectors(transformer, [["Ada"], tokens], 2, 1)[1]
    assert found.shape == (60, WIDTH)
    # Windows of 22 start at 0, 16, 32 and 38, and hand over in the middle of what they share.
    for start, first, after in ((0, 0, 19), (16, 19, 35), (32, 35, 46), (38, 46, 60)):
        outputs, _ = their_outputs(model, transformer, tokens[start : start + 22])
        wanted = outputs.last_hidden_state[0, 1 + first - start : 1 + after - start]
        np.testing.assert_allclose(found[first:after], wanted, atol=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_a_fine_tuned_classifier(family, tmp_path):
    names = dict(enumerate(["no", "yes", "maybe"]))
    model = saved(tmp_path, family, "AutoModelForSequenceClassification", id2label=names)
    transformer = Transformer(str(tmp_path))
    teacher = fine_tuned_teacher(transformer)
    wanted = [their_outputs(model, transformer, each)[0].logits[0].softmax(0) for each in SENTENCES]
    found = teacher.network.rows_of(SENTENCES, "probabilities", 3)
    np.testing.assert_allclose(found, wanted, atol=1e-4)
    assert [r["label"] for r in teacher.predict(TEXTS)] == [names[int(p.argmax())] for p in wanted]


def test_a_fine_tuned_tagger_goes_by_each_words_first_piece(tmp_path):
    names = dict(enumerate(["O", "B-PER", "I-PER"]))
    model = saved(tmp_path, "bert", "AutoModelForTokenClassification", id2label=names)
    transformer = Transformer(str(tmp_path))
    results = fine_tuned_teacher(transformer).predict(TEXTS)
    for tokens, result in zip(SENTENCES, results, strict=True):
        outputs, words = their_outputs(model, transformer, tokens)
        assert result["tags"] == [names[int(outputs.logits[0, w.start].argmax())] for w in words]


def test_a_fine_tuned_tagger_gives_a_pieces_tag_to_all_the_tokens_in_it(tmp_path):
    torch = pytest.importorskip("torch")
    names = dict(enumerate(["B-PER", "B-LOC", "B-ORG"]))
    model = saved(tmp_path, "roberta", "AutoModelForTokenClassification", id2label=names)
    transformer, text = Transformer(str(tmp_path)), "Ada flew to Oslo"
    encoding = Tokenizer.from_str(transformer.subwords.spec).encode(text)
    with torch.no_grad():
        best = model(torch.tensor([encoding.ids])).logits[0].argmax(1).tolist()
    pieces = zip(encoding.offsets, best, strict=True)
    wanted = [(start, end, names[tag][2:]) for (start, end), tag in pieces if start < end]
    (result,) = fine_tuned_teacher(transformer, "char").predict([text])
    assert len(wanted) < len(result.tokens)
    assert [(each.start, each.end, each.label) for each in result.entities] == wanted
