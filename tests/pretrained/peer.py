"""Tiny models made and run by `transformers`. Tests that call these are marked `slow`."""

from itertools import pairwise

import pytest
from tokenizers import Tokenizer

from rnnzoo.text.tokenizers import tokenizer_for_spans
from tests.tiny_transformer import SIZES, saved_tokenizer

TEXTS = ["Ada", "Marie Curie left .", "a good film of Oslo"]
SENTENCES = list(map(tokenizer_for_spans("whitespace").read, TEXTS))


def saved(folder, family, kind="AutoModel", dtype="float32", shard="1GB", **more):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    sizes = SIZES | {"vocab_size": saved_tokenizer(folder, family), "initializer_range": 0.3}
    if family == "distilbert":
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **sizes, **more)
    model = getattr(transformers, kind).from_config(config).eval()
    for name, weight in model.named_parameters():  # They start as constants, which hide mistakes.
        if "bias" in name or "orm" in name:
            weight.data += 0.2 * torch.randn_like(weight)
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size=shard)
    return model.float()


def their_outputs(model, transformer, tokens, **options):
    """One text alone, so with no padding. Also which pieces are each word's."""
    import torch

    own = Tokenizer.from_str(transformer.subwords.spec)
    own.no_padding()
    ends = [len(own.encode(" ".join(tokens[:n])).ids) - 1 for n in range(len(tokens) + 1)]
    with torch.no_grad():
        outputs = model(torch.tensor([own.encode(" ".join(tokens)).ids]), **options)
    return outputs, [slice(*edges) for edges in pairwise(ends)]
