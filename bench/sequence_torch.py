#!/usr/bin/env python3
"""GRU4Rec and SASRec from PyTorch's own layers: the speed baseline of the two in include/drrec/models/baselines.

    sequence_torch.py DATA_DIR gru4rec|sasrec [--negatives N] [--steps N] [--threads N] [--device cpu|cuda]

As there, each item of a window predicts the next, and the loss is computed at real positions alone. The layers are
timed on padded batches and on packed ones. The JSON that is printed has the median step of the faster.
DATA_DIR is that of desmil_torch.py.
"""

import argparse
import json
import statistics
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from desmil_torch import DIM, WINDOW, configure, load, pad
from drgnn_torch import clock
from torch import Tensor, nn

DROPOUT, TAU = 0.3, 0.1


class Layout:
    """A batch's tokens as the layers take them: batch x length x DIM, or if packed, the real ones alone."""

    def __init__(self, real: Tensor, packed: bool) -> None:
        self.real, self.packed, self.places = real, packed, real.flatten().nonzero().squeeze(1)

    def of(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places) if self.packed else padded

    def padded(self, x: Tensor) -> Tensor:
        if not self.packed:
            return x
        return x.new_zeros(self.real.numel(), x.shape[1]).index_copy(0, self.places, x).unflatten(0, self.real.shape)

    def tokens(self, x: Tensor) -> Tensor:
        return x if self.packed else x.flatten(0, 1).index_select(0, self.places)


class Gru4Rec(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(DIM, DIM, batch_first=True)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        if not layout.packed:
            return self.gru(x)[0]
        packed = nn.utils.rnn.pack_padded_sequence(layout.padded(x), layout.real.sum(1).cpu(), True, False)
        return layout.of(nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0], True)[0])


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(DIM), nn.LayerNorm(DIM)
        self.queries, self.keys_and_values = nn.Linear(DIM, DIM, False), nn.Linear(DIM, 2 * DIM, False)
        self.feed = nn.Sequential(
            nn.Linear(DIM, DIM), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(DIM, DIM), nn.Dropout(DROPOUT)
        )

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        n = self.first_norm(x)
        inputs = layout.padded(self.queries(n)), *layout.padded(self.keys_and_values(x)).chunk(2, -1)
        attended = F.scaled_dot_product_attention(*inputs, dropout_p=DROPOUT, is_causal=True)
        m = self.second_norm(n + layout.of(attended))
        return m + self.feed(m)


class SasRec(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.positions, self.norm = nn.Embedding(WINDOW, DIM), nn.LayerNorm(DIM)
        self.blocks = nn.ModuleList([Block(), Block()])

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        places = torch.arange(layout.real.shape[1]).expand_as(layout.real)
        x = self.positions(layout.of(places)).add(x, alpha=DIM**0.5)
        for block in self.blocks:
            x = block(x, layout)
        return self.norm(x)


def softmax_loss(states: Tensor, table: Tensor, targets: Tensor, negatives: int) -> Tensor:
    """With no negatives, the dot product over all items. Otherwise the cosine."""
    if negatives == 0:
        return F.cross_entropy(states @ table.T, targets)
    rivals = torch.randint(1, len(table), (negatives,))
    queries = F.normalize(states) / TAU
    wanted, others = F.normalize(F.embedding(torch.cat([targets, rivals]), table)).split([len(targets), negatives])
    positive = (queries * wanted).sum(1, keepdim=True)
    logits = torch.cat([positive, (queries @ others.T).masked_fill_(targets[:, None] == rivals, -torch.inf)], 1)
    return F.cross_entropy(logits, torch.zeros_like(targets))


def median_step(args: argparse.Namespace, batches: list[Tensor], items: int, packed: bool) -> float:
    network = Gru4Rec() if args.model == "gru4rec" else SasRec()
    table = nn.init.xavier_uniform_(torch.empty(items, DIM)).requires_grad_()
    adam = torch.optim.Adam([table, *network.parameters()], 2e-3, fused=True)
    steps = []
    for batch in batches:
        start = clock(args.device)
        layout = Layout(batch[:, 1:] > 0, packed)
        states = network(F.dropout(F.embedding(layout.of(batch[:, :-1]), table), DROPOUT), layout)
        adam.zero_grad()
        softmax_loss(layout.tokens(states), table, batch[:, 1:][layout.real], args.negatives).backward()
        adam.step()
        steps.append(clock(args.device) - start)
    return statistics.median(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", choices=["gru4rec", "sasrec"])
    parser.add_argument("--device", default="cpu")
    for name, value in dict(steps=100, batch=64, negatives=512, threads=2, seed=1).items():
        parser.add_argument(f"--{name}", type=int, default=value)
    args = parser.parse_args()
    configure(args)

    train = load(args.data)[0]
    windows = [user[start : start + WINDOW + 1] for user in train for start in range(0, len(user) - 1, WINDOW)]
    draw = np.random.default_rng(args.seed)
    batches = [pad([windows[k] for k in draw.integers(len(windows), size=args.batch)]) for _ in range(args.steps)]
    items = 1 + max(map(max, train))
    seconds = {name: median_step(args, batches, items, name == "packed") for name in ("padded", "packed")}
    print(json.dumps({"step_seconds": min(seconds.values()), **seconds}))


if __name__ == "__main__":
    main()
