"""Tiny transformers with random weights, saved as `transformers` saves them."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, processors

from tests.corpora import examples

WIDTH, WINDOW = 32, 24
SIZES = {
    "hidden_size": WIDTH,
    "intermediate_size": 20,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "max_position_embeddings": WINDOW,
}


def saved_tokenizer(folder, family):
    """Write `tokenizer.json`, and return its size. Its words are those of the toy corpora."""
    texts = [" ".join(tokens) for tokens, _ in examples("tagging")]
    texts += [text for text, _ in examples("classification")]
    if "roberta" in family:
        tokenizer = ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(texts, 300, 2, False, ["<s>", "<pad>", "</s>"])
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    else:
        letters = sorted(set("".join(texts)) - {" "})
        words = sorted({word for text in texts for word in text.split() if 1 < len(word) < 6})
        pieces = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            *letters,
            *(f"##{c}" for c in letters),
            *words,
        ]
        tokenizer = BertWordPieceTokenizer({p: n for n, p in enumerate(pieces)}, lowercase=False)
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer.get_vocab_size()


def tiny_bert(folder, tags=None):
    """Made without PyTorch. With `tags`, it has a tagger's head."""
    size, rng = saved_tokenizer(folder, "bert"), np.random.default_rng(0)
    tables = {"word": size, "position": WINDOW, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (n, WIDTH) for name, n in tables.items()}
    square, norm = (WIDTH, WIDTH), (WIDTH,)
    block = dict.fromkeys((f"attention.self.{x}" for x in ("query", "key", "value")), square)
    block |= {"attention.output.dense": square, "attention.output.LayerNorm": norm}
    block |= {"intermediate.dense": (20, WIDTH), "output.dense": (WIDTH, 20)}
    block |= {"output.LayerNorm": norm}
    layers = {f"encoder.layer.{n}.{name}": shape for n in (0, 1) for name, shape in block.items()}
    layers |= {"embeddings.LayerNorm": norm} | ({"classifier": (len(tags), WIDTH)} if tags else {})
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = {
        name: rng.normal(name.endswith("Norm.weight"), 0.5 if "word" in name else 0.1, shape)
        for name, shape in shapes.items()
    }
    save_file({k: v.astype("float32") for k, v in weights.items()}, folder / "model.safetensors")
    config = {"model_type": "bert", "vocab_size": size, **SIZES}
    if tags:
        config |= {
            "architectures": ["BertForTokenClassification"],
            "id2label": dict(enumerate(tags)),
        }
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def changed(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
