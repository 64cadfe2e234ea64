#!/usr/bin/env python3
"""DESMIL in vectorised PyTorch: the method as code, and the speed baseline.

    desmil_torch.py DATA_DIR [--recipe tuned|paper] [--lambda X] [--steps N] [--threads N] [--device cpu|cuda]

DATA_DIR holds train.txt, valid.txt and test.txt: a user a line, then that user's items, oldest first.
The last line printed is JSON: median seconds per step and per weight update, test metrics at the best validation step.
"""

import argparse
import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

DIM, WINDOW, INTERESTS, SIGMA = 64, 20, 2, 1.0


@dataclass(frozen=True)
class Recipe:
    hidden: int
    batch: int
    lr: float
    negatives: int
    min_history: int
    by_user: bool  # draw a user, then a position; otherwise shuffle all positions
    positions_in_values: bool
    newest_first: bool
    dropout: float
    tau: float  # 0: dot product; otherwise cosine / tau
    mask_seen: bool


RECIPES = {
    "paper": Recipe(256, 128, 1e-3, 1280, 4, True, True, False, 0.0, 0.0, False),
    "tuned": Recipe(64, 256, 5e-3, 512, 1, False, False, True, 0.3, 0.1, True),
}


def pad(rows: list[list[int]]) -> Tensor:
    out = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for line, row in zip(out, rows):
        line[: len(row)] = row
    return torch.tensor(out)


class Model:
    def __init__(self, recipe: Recipe, items: int) -> None:
        shapes = (items, DIM), (WINDOW, DIM), (recipe.hidden, DIM), (INTERESTS, recipe.hidden)
        self.recipe = recipe
        self.parameters = [torch.nn.init.xavier_uniform_(torch.empty(s)).requires_grad_() for s in shapes]

    def unit(self, x: Tensor) -> Tensor:
        return F.normalize(x, dim=-1) if self.recipe.tau else x

    def interests(self, history: Tensor, vectors: Tensor) -> Tensor:
        """batch x interests x DIM. `vectors` are the embeddings of history[history > 0]; 0 is padding."""
        _, positions, w1, w2 = self.parameters
        row, column = (history > 0).nonzero(as_tuple=True)
        place = (history > 0).sum(1)[row] - 1 - column if self.recipe.newest_first else column
        placed = vectors + positions.index_select(0, place)
        logits = vectors.new_full((len(history), INTERESTS, history.shape[1]), -torch.inf)
        logits[row, :, column] = torch.tanh(placed @ w1.T) @ w2.T
        attention = logits.softmax(2)[row, :, column]
        values = placed if self.recipe.positions_in_values else vectors
        weighted = (attention[:, :, None] * values[:, None]).flatten(1)
        pooled = vectors.new_zeros(len(history), INTERESTS * DIM).index_add(0, row, weighted)
        return self.unit(pooled.view(len(history), INTERESTS, DIM))

    def losses(self, history: Tensor, target: Tensor, negative: Tensor) -> tuple[Tensor, Tensor]:
        """Sampled softmax of each sample, and its interests."""
        ids = [history[history > 0], target, negative]
        seen, wanted, rivals = self.parameters[0].index_select(0, torch.cat(ids)).split([len(i) for i in ids])
        interests = self.interests(history, F.dropout(seen, self.recipe.dropout))
        scaled = interests / (self.recipe.tau or 1)
        positive, best = (scaled * self.unit(wanted)[:, None]).sum(2).max(1)
        logits = scaled[torch.arange(len(best)), best] @ self.unit(rivals).T
        logits = logits.masked_fill(negative == target[:, None], -1e4)
        return -torch.cat([positive[:, None], logits], 1).log_softmax(1)[:, 0], interests


def hsic_gradient(interests: Tensor, weight: Tensor) -> Tensor:
    """d/dw of the sum over j < k of HSIC(w m_j, w m_k), the coordinates being the observations."""
    chunk, out = 16 if interests.is_cpu else len(weight), []
    for m, w in zip(interests.split(chunk), weight.split(chunk)):
        distance = ((m[..., :, None] - m[..., None, :]) / SIGMA).square_()
        kernel = (distance * -w.square()[:, None, None, None]).exp_()
        mean = kernel.mean(-1, keepdim=True)
        centred = kernel - (mean - mean.mean(-2, keepdim=True)) - mean.mT
        others = centred.sum(1, keepdim=True) - centred
        out.append(-2 * w * distance.mul_(kernel).mul_(others).sum((1, 2, 3)))
    return torch.cat(out) / (interests.shape[2] - 1) ** 2


@torch.no_grad()
def evaluate(model: Model, users: list[list[int]]) -> dict[str, float]:
    table, hits, truths = model.parameters[0], [], []
    catalogue = model.unit(table).T.contiguous()
    for start in range(0, len(users), 128):
        some = users[start : start + 128]
        seen = [[item for item in s[: int(0.8 * len(s))] if item < len(table)] for s in some]
        truth = pad([sorted(set(s[int(0.8 * len(s)) :])) for s in some])
        history = pad([s[-WINDOW:] for s in seen])
        score = (model.interests(history, table[history[history > 0]]) @ catalogue).amax(1)
        score[:, 0] = -torch.inf
        if model.recipe.mask_seen:
            score.scatter_(1, pad(seen), -torch.inf)
        hits.append((score.topk(50).indices[:, :, None] == truth[:, None]).any(2))
        truths.append((truth > 0).sum(1))
    hit, count = torch.cat(hits).double(), torch.cat(truths)
    gain = 1 / torch.log2(torch.arange(50).double() + 2)
    return {
        "recall@20": (hit[:, :20].sum(1) / count).mean().item(),
        "recall@50": (hit.sum(1) / count).mean().item(),
        "ndcg@50": (hit @ gain / gain.cumsum(0)[count.clamp(max=50) - 1]).mean().item(),
        "hit@50": hit.amax(1).mean().item(),
    }


def batches(recipe: Recipe, train: list[list[int]], rng: np.random.Generator) -> Iterator[np.ndarray]:
    per_user = np.array([len(s) - recipe.min_history for s in train if len(s) > recipe.min_history])
    first, total = np.cumsum(per_user) - per_user, per_user.sum()
    while True:
        if recipe.by_user:
            user = rng.choice(len(first), recipe.batch, replace=False)
            yield first[user] + rng.integers(per_user[user])
        else:
            yield from rng.permutation(total)[: total - total % recipe.batch].reshape(-1, recipe.batch)


def load(folder: Path) -> list[list[list[int]]]:
    """Items are numbered from 1 as they first appear, so those that training lacks come last."""
    number: dict[str, int] = {}
    files = [(folder / f"{part}.txt").read_text().splitlines() for part in ("train", "valid", "test")]
    return [[[number.setdefault(item, len(number) + 1) for item in line.split()[1:]] for line in f] for f in files]


def configure(args: argparse.Namespace) -> None:
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)
    if args.device != "cpu":
        torch.set_default_device(args.device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipe", choices=RECIPES, default="tuned")
    parser.add_argument("--lambda", dest="importance", type=float, default=1.0)
    parser.add_argument("--device", default="cpu")
    for name, value in dict(steps=300, eval_every=1000, threads=2, seed=1).items():
        parser.add_argument("--" + name.replace("_", "-"), type=int, default=value)
    args = parser.parse_args()
    configure(args)

    def clock() -> float:
        if args.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    recipe = RECIPES[args.recipe]
    train, valid, test = load(args.data)
    items = 1 + max(map(max, train))
    samples = [(s, t) for s in train for t in range(recipe.min_history, len(s))]
    histories = pad([s[max(0, t - WINDOW) : t] for s, t in samples])
    targets, weights = torch.tensor([s[t] for s, t in samples]), torch.ones(len(samples))
    model = Model(recipe, items)
    adam = torch.optim.Adam(model.parameters, recipe.lr, fused=True)
    draw = batches(recipe, train, np.random.default_rng(args.seed))
    steps, updates, best = [], [], {"valid_recall@50": -1.0}
    for step in range(1, args.steps + 1):
        start = clock()
        index = torch.tensor(next(draw))
        losses, interests = model.losses(histories[index], targets[index], torch.randint(1, items, (recipe.negatives,)))
        weight = weights[index]
        adam.zero_grad()
        (weight * losses).mean().backward()
        adam.step()
        middle = clock()
        if args.importance:
            weights[index] = (weight - args.importance * hsic_gradient(interests.detach(), weight)).clamp(0, 1)
        updates.append(clock() - middle)
        steps.append(clock() - start)
        if step % args.eval_every == 0 or step == args.steps:
            score = evaluate(model, valid)["recall@50"]
            if score > best["valid_recall@50"]:
                best = {"valid_recall@50": score, "best_step": step, **evaluate(model, test)}
    print(json.dumps({"step_seconds": statistics.median(steps), "hsic_seconds": statistics.median(updates), **best}))


if __name__ == "__main__":
    main()
