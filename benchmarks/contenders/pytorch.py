"""PyTorch with pytorch-crf at its fastest: unpacked, so that oneDNN runs, and with fused Adam.

Unpacked, its backward towers read padding. That makes it inexact, but no slower.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import nn
from torchcrf import CRF

from benchmarks.contenders import harness
from benchmarks.contenders.harness import BEAM, EMBEDDING, TAGS, TARGET_VOCAB, UNITS, VOCAB, Batch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def tensors(batches: Sequence[Sequence[Any]]) -> list[list[torch.Tensor]]:
    moved = [[torch.tensor(part, device=DEVICE) for part in batch] for batch in batches]
    return [[x.long() if x.dtype == torch.int32 else x for x in batch] for batch in moved]


class Tagger(nn.Module):
    def __init__(self, width: int = EMBEDDING, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding, self.dense = nn.Embedding(VOCAB, EMBEDDING), nn.Linear(2 * UNITS, TAGS)
        self.towers = nn.ModuleList(
            nn.LSTM(width, UNITS, 2, batch_first=True, dropout=dropout) for _ in range(2)
        )
        self.crf, self.drop = CRF(TAGS, batch_first=True), nn.Dropout(dropout)

    def forward(self, ids: torch.Tensor, *more: torch.Tensor) -> torch.Tensor:
        x = self.drop(torch.cat([self.embedding(ids), *more], 2) if more else self.embedding(ids))
        both = torch.cat([self.towers[0](x)[0], self.towers[1](x.flip(1))[0].flip(1)], 2)
        return self.dense(self.drop(both))


def training(
    model: nn.Module, loss: Callable[..., Any], batches: Sequence[Batch]
) -> Callable[[], Any]:
    optimizer, inputs = (
        torch.optim.Adam(model.to(DEVICE).parameters(), fused=True),
        tensors(batches),
    )

    def one_pass() -> float:
        for batch in inputs:
            optimizer.zero_grad()
            (value := loss(*batch)).backward()
            optimizer.step()
        return value.item()

    return one_pass


def train(batches: Sequence[Batch]) -> Callable[[], Any]:
    model = Tagger()
    return training(model, lambda x, y: -model.crf(model(x), y, x > 0, "mean"), batches)


def default(batches: Sequence[Batch]) -> Callable[[], Any]:
    """The sizes of rnnzoo's default tagger: 100 filters over characters, casing and dropout."""
    model, convolution = Tagger(EMBEDDING + 108, 0.4), nn.Conv1d(32, 100, 5, padding=2)
    letters, casings = nn.Embedding(harness.CHARS, 32), nn.Embedding(harness.CASINGS, 8)

    def loss(x: torch.Tensor, y: torch.Tensor, chars: torch.Tensor, casing: torch.Tensor) -> Any:
        spelled = convolution(letters(chars.flatten(0, 1)).transpose(1, 2)).max(2)[0].tanh()
        return -model.crf(model(x, spelled.view(*x.shape, -1), casings(casing)), y, x > 0, "mean")

    return training(nn.ModuleList([model, convolution, letters, casings]), loss, batches)


def gru(batches: Sequence[Batch]) -> Callable[[], Any]:
    embedding, dense = nn.Embedding(VOCAB, EMBEDDING), nn.Linear(2 * UNITS, TAGS)
    rnn = nn.GRU(EMBEDDING, UNITS, batch_first=True, bidirectional=True)

    def loss(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(dense(rnn(embedding(x))[0].max(1)[0]), y[:, 0])

    return training(nn.ModuleList([embedding, rnn, dense]), loss, batches)


def tag(batches: Sequence[Batch]) -> Callable[[], Any]:
    model, inputs = Tagger().to(DEVICE).eval(), tensors(batches)
    return torch.inference_mode()(lambda: [model.crf.decode(model(x), x > 0) for x, _ in inputs])


def crf(count: int, batches: Sequence[Batch]) -> Callable[[], Any]:
    layer, inputs = CRF(count, batch_first=True), tensors(harness.emissions_for(batches, count))
    return lambda: [layer(e.requires_grad_(), tags, mask).backward() for e, tags, mask in inputs]


def beam(batches: Sequence[Batch]) -> Callable[[], Any]:
    """A batched beam over a Luong decoder, for a fixed number of steps and with no end token."""
    source, target = nn.Embedding(VOCAB, EMBEDDING), nn.Embedding(TARGET_VOCAB, EMBEDDING)
    encoder = nn.LSTM(EMBEDDING, UNITS, batch_first=True, bidirectional=True)
    cell, key = nn.LSTMCell(EMBEDDING, UNITS), nn.Linear(2 * UNITS, UNITS)
    combine, project = nn.Linear(3 * UNITS, UNITS), nn.Linear(UNITS, TARGET_VOCAB)

    def search(x: torch.Tensor) -> torch.Tensor:
        memory, last = encoder(source(x))
        keys, rows = key(memory).transpose(1, 2), torch.arange(len(x))[:, None] * BEAM
        states = [state[0].repeat_interleave(BEAM, 0) for state in last]
        ids, scores = torch.zeros(len(x) * BEAM, 1).long(), torch.randn(len(x), BEAM)
        for _ in range(harness.BEAM_STEPS):
            states = cell(target(ids[:, -1]), states)
            h = states[0].view(len(x), BEAM, -1)
            context = (h @ keys).masked_fill(x[:, None] == 0, -1e9).softmax(2) @ memory
            gains = project(combine(torch.cat([h, context], 2)).tanh()).log_softmax(2)
            scores, best = (scores[..., None] + gains).flatten(1).topk(BEAM)
            kept = (rows + best // TARGET_VOCAB).flatten()
            ids = torch.cat([ids[kept], (best % TARGET_VOCAB).view(-1, 1)], 1)
            states = [state[kept] for state in states]
        return ids

    inputs = tensors(batches)
    return torch.inference_mode()(lambda: [search(x) for x, _ in inputs])


if __name__ == "__main__":
    jobs = {"train": train, "default": default, "gru": gru, "tag": tag, "beam": beam}
    harness.main(jobs | {f"crf{count}": partial(crf, count) for count in (17, 72, 400)})
