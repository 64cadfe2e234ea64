"""drrec's robust parts as differentiable PyTorch operators.

They take CPU tensors of float32 or float64, and read and write them in place unless they are not contiguous. Each has
a hand-written backward pass, which raises an error if it is asked to be differentiable itself.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from drrec import _core

__all__ = [
    "DroWeights",
    "EmbedFeatures",
    "Features",
    "Graph",
    "Hsic",
    "InterestHsic",
    "Propagate",
    "SoftmaxLoss",
    "dro_weights",
    "embed_features",
    "hsic",
    "interest_hsic",
    "propagate",
    "softmax_loss",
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


def _first_order(backward: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch's own `once_differentiable` lets a gradient penalty drop this term without a word."""

    @functools.wraps(backward)
    def checked(ctx: Any, gradient: Tensor) -> Any:
        if torch.is_grad_enabled():
            raise RuntimeError(f"drrec's {backward.__qualname__} has no derivative, so create_graph must be False")
        return backward(ctx, gradient)

    return checked


def _numbered(name: str, numbers: Any, count: int | None) -> tuple[Tensor, int]:
    """The numbers as a tensor of their own, and how many there may be."""
    tensor = torch.as_tensor(numbers)
    if tensor.ndim != 1 or len(tensor) == 0 or tensor.is_floating_point() or tensor.dtype == torch.bool:
        raise TypeError(f"{name} must be a list of integers that is not empty")
    tensor = tensor.to("cpu", torch.int64, copy=True)
    count = int(tensor.max()) + 1 if count is None else int(count)
    if not 0 <= int(tensor.min()) <= int(tensor.max()) < count < 2**31:
        raise ValueError(f"{name} must be from 0 to {name}s - 1, and {name}s below 2^31")
    return tensor, count


class Graph:
    """A graph of users and items, from the two ends of each edge, each numbered from 0.

    Edge weights are in the order of these edges. A pair that is given several times is one edge, with the mean of its
    weights. A table has the users' rows above the items'. It runs on as many threads as PyTorch had when the graph was
    first used.
    """

    def __init__(self, user: Any, item: Any, users: int | None = None, items: int | None = None) -> None:
        (self.user, self.users), (self.item, self.items) = (
            _numbered("user", user, users),
            _numbered("item", item, items),
        )
        if len(self.user) != len(self.item):
            raise TypeError("user and item must be equally long")
        given = self.user * self.items + self.item
        # The library has each pair once, in rising order. `_places` has each given edge's place there.
        self._pairs, places, self._counts = torch.unique(given, return_inverse=True, return_counts=True)
        self._places = None if torch.equal(self._pairs, given) else places
        self._cores: dict[torch.dtype, Any] = {}

    def __len__(self) -> int:
        """The number of edges that were given."""
        return len(self.user)

    def _spread(self, own: Tensor) -> Tensor:
        return own if self._places is None else own.index_select(0, self._places)

    def _summed(self, given: Tensor) -> Tensor:
        return given if self._places is None else given.new_zeros(len(self._pairs)).index_add_(0, self._places, given)

    def _shared(self, own: Tensor) -> Tensor:
        return own if len(self._pairs) == len(self) else own / self._counts

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cores": {}}

    def _core(self, dtype: torch.dtype) -> Any:
        if dtype not in self._cores:
            kind = _core.Graph32 if dtype == torch.float32 else _core.Graph64
            ends = _view((self._pairs // self.items).int()), _view((self._pairs % self.items).int())
            self._cores[dtype] = kind(self.users, self.items, *ends, torch.get_num_threads())
        return self._cores[dtype]


class Features:
    """A sparse matrix of items x tokens, from the item, the token and any weight of each entry. Repeats add up."""

    def __init__(
        self, item: Any, token: Any, weight: Any = None, items: int | None = None, tokens: int | None = None
    ) -> None:
        (item, self.items), (token, self.tokens) = _numbered("item", item, items), _numbered("token", token, tokens)
        weight = (
            torch.ones(len(item)) if weight is None else torch.as_tensor(weight, dtype=torch.float64).detach().cpu()
        )
        if not item.shape == token.shape == weight.shape:
            raise TypeError("item, token and any weight must be equally long")
        order = torch.argsort(item, stable=True)
        self._entries = item[order].int(), token[order].int(), weight[order]
        self._cores: dict[torch.dtype, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cores": {}}

    def _core(self, dtype: torch.dtype) -> Any:
        if dtype not in self._cores:
            kind = _core.Features32 if dtype == torch.float32 else _core.Features64
            entries = map(_view, (*self._entries[:2], self._entries[2].to(dtype)))
            self._cores[dtype] = kind(self.items, self.tokens, *entries, torch.get_num_threads())
        return self._cores[dtype]


@functools.lru_cache(maxsize=4)
def _criteria(dtype: torch.dtype, threads: int) -> Any:
    return (_core.Criteria32 if dtype == torch.float32 else _core.Criteria64)(threads)


class DroWeights(torch.autograd.Function):
    """See `dro_weights`."""

    @staticmethod
    def forward(ctx: Any, graph: Graph, table: Tensor, alpha: float) -> Tensor:
        _require("table", table, 2)
        weights = table.new_empty(len(graph._pairs))
        graph._core(table.dtype).dro_weights(alpha, _view(table), _view(weights))
        ctx.graph, ctx.alpha = graph, alpha
        ctx.save_for_backward(table, weights)
        return graph._spread(weights)

    @staticmethod
    @_first_order
    def backward(ctx: Any, d_weights: Tensor) -> tuple[None, Tensor, None]:
        table, weights = ctx.saved_tensors
        d_table, d_weights = table.new_zeros(table.shape), ctx.graph._summed(d_weights)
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
            weights = graph._shared(graph._summed(weights))
        out = _empty_like(table)
        ctx.graph, ctx.own = graph, _core.Pass(next(_pass_numbers), layers, mixed)
        graph._core(table.dtype).propagate(ctx.own, *map(_view, (weights, table, out)))
        ctx.save_for_backward(table if ctx.needs_input_grad[2] else None, weights)
        return out

    @staticmethod
    @_first_order
    def backward(ctx: Any, d_out: Tensor) -> tuple[None, Tensor, Tensor | None, None, None]:
        table, weights = ctx.saved_tensors
        d_table = _empty_like(d_out)
        d_weights = None if table is None else weights.new_empty(weights.shape)
        arrays = map(_view, (weights, table, d_out, d_table, d_weights))
        ctx.graph._core(d_out.dtype).propagate_backward(ctx.own, *arrays)
        return None, d_table, None if d_weights is None else ctx.graph._spread(ctx.graph._shared(d_weights)), None, None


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
    @_first_order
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
    @_first_order
    def backward(ctx: Any, d_values: Tensor) -> tuple[Tensor | None, Tensor, None]:
        d_interests, d_weights = ctx.saved_tensors
        return None if d_interests is None else d_values[:, None, None] * d_interests, d_values * d_weights, None


class EmbedFeatures(torch.autograd.Function):
    """See `embed_features`."""

    @staticmethod
    def forward(ctx: Any, features: Features, id_rows: Tensor, token_rows: Tensor) -> Tensor:
        _require("id_rows", id_rows, 2)
        _require("token_rows", token_rows, 2, id_rows.dtype)
        vectors, ctx.features = _empty_like(id_rows), features
        features._core(id_rows.dtype).forward(*map(_view, (id_rows, token_rows, vectors)))
        return vectors

    @staticmethod
    @_first_order
    def backward(ctx: Any, d_vectors: Tensor) -> tuple[None, Tensor, Tensor]:
        d_tokens = d_vectors.new_empty(ctx.features.tokens, d_vectors.shape[1])
        ctx.features._core(d_vectors.dtype).backward(_view(d_vectors), _view(d_tokens))
        return None, d_vectors, d_tokens


class SoftmaxLoss(torch.autograd.Function):
    """See `softmax_loss`. The forward pass computes the gradient too."""

    @staticmethod
    def forward(ctx: Any, graph: Graph, table: Tensor, negatives: Tensor, tau: float, shared_by: int) -> Tensor:
        _require("table", table, 2)
        if negatives.ndim != 2 or len(negatives) != -(-graph.users // shared_by):
            raise ValueError(f"negatives needs a row of items for each block of {shared_by} of the {graph.users} users")
        d_table, drawn = _empty_like(table), _numbered("item", negatives.flatten(), graph.items)[0].int()
        value = graph._core(table.dtype).softmax(tau, shared_by, *map(_view, (drawn, table, d_table)))
        ctx.save_for_backward(d_table)
        return table.new_tensor(value)

    @staticmethod
    @_first_order
    def backward(ctx: Any, d_value: Tensor) -> tuple[None, Tensor, None, None, None]:
        return None, d_value * ctx.saved_tensors[0], None, None, None


def embed_features(features: Features, id_rows: Tensor, token_rows: Tensor) -> Tensor:
    """Each item's own row plus the weighted rows of its tokens: id_rows + features @ token_rows."""
    return EmbedFeatures.apply(features, id_rows, token_rows)


def softmax_loss(
    graph: Graph, table: Tensor, negatives: int | Tensor = 256, tau: float = 0.1, shared_by: int = 256
) -> Tensor:
    """The mean over the distinct edges (u, i) of log mean_j exp(cos(u, j) / tau) - cos(u, i) / tau.

    Each block of `shared_by` users shares its negatives j, and a user's own items among them add 0 to the mean.

    negatives: how many to draw for each block, with PyTorch's generator, or a row of items for each block.
    """
    if shared_by < 2:
        raise ValueError(f"shared_by must be at least 2, not {shared_by}")
    if not isinstance(negatives, Tensor):
        negatives = torch.randint(graph.items, (-(-graph.users // shared_by), negatives))
    return SoftmaxLoss.apply(graph, table, negatives, tau, shared_by)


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
