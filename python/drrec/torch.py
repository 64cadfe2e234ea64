"""drrec's robust parts as differentiable PyTorch operators.

They take CPU tensors of float32 or float64, and read and write them in place unless they are not contiguous. Each has
a hand-written backward pass, which cannot be differentiated again.
"""

import functools
import itertools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from drrec import _core

__all__ = [
    "DroWeights",
    "Graph",
    "Hsic",
    "InterestHsic",
    "Propagate",
    "dro_weights",
    "hsic",
    "interest_hsic",
    "propagate",
]

_pass_numbers = itertools.count()


def _view(tensor: Tensor | None) -> NDArray[Any] | None:
    return None if tensor is None else tensor.detach().contiguous().numpy()


def _empty_like(table: Tensor) -> Tensor:
    """NumPy asks for huge pages, and PyTorch does not. Rows start on cache lines, as PyTorch's do."""
    space = np.empty(table.nbytes + 64, np.uint8)
    first = -space.ctypes.data % 64
    return torch.from_numpy(space[first : first + table.nbytes].view(f"f{table.itemsize}").reshape(table.shape))


def _require(name: str, tensor: Tensor, dimensions: int, dtype: torch.dtype | None = None) -> None:
    dtypes = (torch.float32, torch.float64) if dtype is None else (dtype,)
    if not (isinstance(tensor, Tensor) and tensor.is_cpu and tensor.layout == torch.strided and tensor.dtype in dtypes):
        raise TypeError(f"{name} must be a dense CPU tensor of {' or '.join(map(str, dtypes))}")
    if tensor.ndim != dimensions:
        raise ValueError(f"{name} must have {dimensions} dimensions, not {tensor.ndim}")


class Graph:
    """A graph of users and items, from the two ends of each edge, each numbered from 0.

    Its own `user` and `item` list the edges by user and without repeats. Edge weights are in that order. A table has
    the users' rows above the items'. It runs on as many threads as PyTorch had when the graph was first used.
    """

    def __init__(self, user: Any, item: Any, users: int | None = None, items: int | None = None) -> None:
        user, item = torch.as_tensor(user), torch.as_tensor(item)
        if user.ndim != 1 or user.shape != item.shape or user.is_floating_point() or item.is_floating_point():
            raise TypeError("user and item must be equally long lists of integers")
        if len(user) == 0:
            raise ValueError("a graph needs an edge")
        self.users = int(user.max()) + 1 if users is None else int(users)
        self.items = int(item.max()) + 1 if items is None else int(items)
        for name, ends, count in (("user", user, self.users), ("item", item, self.items)):
            if not 0 <= int(ends.min()) <= int(ends.max()) < count < 2**31:
                raise ValueError(f"{name} must be from 0 to {name}s - 1, and {name}s below 2^31")
        pairs = torch.unique(user.long().cpu() * self.items + item.long().cpu())
        self.user, self.item = pairs // self.items, pairs % self.items
        self._cores: dict[torch.dtype, Any] = {}

    def __len__(self) -> int:
        """The number of edges."""
        return len(self.user)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cores": {}}

    def _core(self, dtype: torch.dtype) -> Any:
        if dtype not in self._cores:
            kind = _core.Graph32 if dtype == torch.float32 else _core.Graph64
            ends = _view(self.user.int()), _view(self.item.int())
            self._cores[dtype] = kind(self.users, self.items, *ends, torch.get_num_threads())
        return self._cores[dtype]


@functools.lru_cache(maxsize=4)
def _criteria(dtype: torch.dtype, threads: int) -> Any:
    return (_core.Criteria32 if dtype == torch.float32 else _core.Criteria64)(threads)


class DroWeights(torch.autograd.Function):
    """See `dro_weights`."""

    @staticmethod
    def forward(ctx: Any, graph: Graph, table: Tensor, alpha: float) -> Tensor:
        _require("table", table, 2)
        weights = table.new_empty(len(graph))
        graph._core(table.dtype).dro_weights(alpha, _view(table), _view(weights))
        ctx.graph, ctx.alpha = graph, alpha
        ctx.save_for_backward(table, weights)
        return weights

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_weights: Tensor) -> tuple[None, Tensor, None]:
        table, weights = ctx.saved_tensors
        d_table = table.new_zeros(table.shape)
        ctx.graph._core(table.dtype).dro_backward(ctx.alpha, *map(_view, (table, weights, d_weights, d_table)))
        return None, d_table, None


class Propagate(torch.autograd.Function):
    """See `propagate`."""

    @staticmethod
    def forward(ctx: Any, graph: Graph, table: Tensor, weights: Tensor | None, layers: int, mixed: bool) -> Tensor:
        _require("table", table, 2)
        if weights is not None:
            _require("weights", weights, 1, table.dtype)
            if len(weights) != len(graph):
                raise ValueError(f"weights needs a value for each of the {len(graph)} edges, not {len(weights)}")
        out = _empty_like(table)
        ctx.graph, ctx.own = graph, _core.Pass(next(_pass_numbers), layers, mixed)
        graph._core(table.dtype).propagate(ctx.own, *map(_view, (weights, table, out)))
        ctx.save_for_backward(table if ctx.needs_input_grad[2] else None, weights)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[None, Tensor, Tensor | None, None, None]:
        table, weights = ctx.saved_tensors
        d_table = _empty_like(d_out)
        d_weights = None if table is None else weights.new_empty(weights.shape)
        arrays = map(_view, (weights, table, d_out, d_table, d_weights))
        ctx.graph._core(d_out.dtype).propagate_backward(ctx.own, *arrays)
        return None, d_table, d_weights, None, None


class Hsic(torch.autograd.Function):
    """See `hsic`. The gradients share most of the value's work, so the forward pass computes them."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, sigma_x: float, sigma_y: float) -> Tensor:
        _require("x", x, 2)
        _require("y", y, 2, x.dtype)
        gradients = [one.new_empty(one.shape) if any(ctx.needs_input_grad) else None for one in (x, y)]
        value = _criteria(x.dtype, torch.get_num_threads()).hsic(sigma_x, sigma_y, *map(_view, (x, y, *gradients)))
        ctx.save_for_backward(*gradients)
        return x.new_tensor(value)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_value: Tensor) -> tuple[Tensor, Tensor, None, None]:
        d_x, d_y = ctx.saved_tensors
        return d_value * d_x, d_value * d_y, None, None


class InterestHsic(torch.autograd.Function):
    """See `interest_hsic`. The forward pass computes the gradients too."""

    @staticmethod
    def forward(ctx: Any, interests: Tensor, weights: Tensor, sigma: float) -> Tensor:
        _require("interests", interests, 3)
        _require("weights", weights, 1, interests.dtype)
        if len(weights) != len(interests):
            raise ValueError(f"weights needs a value for each of the {len(interests)} samples, not {len(weights)}")
        values, d_weights = weights.new_empty(len(weights)), weights.new_empty(len(weights))
        d_interests = interests.new_empty(interests.shape) if ctx.needs_input_grad[0] else None
        d_rows = None if d_interests is None else d_interests.flatten(0, 1)
        arrays = map(_view, (interests.flatten(0, 1), weights, values, d_weights, d_rows))
        _criteria(weights.dtype, torch.get_num_threads()).interest_hsic(sigma, *arrays)
        ctx.save_for_backward(d_interests, d_weights)
        return values

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_values: Tensor) -> tuple[Tensor | None, Tensor, None]:
        d_interests, d_weights = ctx.saved_tensors
        return None if d_interests is None else d_values[:, None, None] * d_interests, d_values * d_weights, None


def dro_weights(graph: Graph, table: Tensor, alpha: float = 0.04) -> Tensor:
    """DR-GNN's worst-case weight for each edge. Each user's average 1, and a smaller alpha moves them further from it.

    DR-GNN treats them as constants, so pass `table.detach()` to train as it does.
    """
    return DroWeights.apply(graph, table, alpha)


def propagate(
    graph: Graph, table: Tensor, weights: Tensor | None = None, layers: int = 3, mixed: bool = False
) -> Tensor:
    """LightGCN's mean of layers 0 to `layers`, over the normalised graph with each edge scaled by its weight.

    mixed: gather from 16-bit copies, which is faster. It applies to float32.
    """
    return Propagate.apply(graph, table, weights, layers, mixed)


def hsic(x: Tensor, y: Tensor, sigma_x: float = 1, sigma_y: float = 1) -> Tensor:
    """The dependence between paired rows: tr(K P L P) / (n - 1)^2, with K = exp(-|x_a - x_b|^2 / sigma_x^2)."""
    return Hsic.apply(x, y, sigma_x, sigma_y)


def interest_hsic(interests: Tensor, weights: Tensor, sigma: float = 1) -> Tensor:
    """DESMIL's criterion for each sample: the sum of HSIC over the pairs of its interests, each times its weight.

    `interests` is samples x interests x width, and the coordinates are the observations. DESMIL holds the interests
    fixed; if they need a gradient too, this is much slower.
    """
    return InterestHsic.apply(interests, weights, sigma)
