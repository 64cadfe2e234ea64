import copy
import itertools
import pathlib
import subprocess
import sys

import pytest
import torch
from torch.autograd import gradcheck

import drrec
from drrec.torch import Features, Graph, dro_weights, embed_features, hsic, interest_hsic, propagate, softmax_loss


@pytest.fixture
def graph():
    torch.manual_seed(1)
    return Graph(torch.randint(5, (25,)), torch.randint(7, (25,)), 6, 8)  # In no order, and with repeats.


FEATURES = Features([2, 0, 2, 2], [1, 0, 0, 1], [0.1, 2, 3, 4], 4, 3)
NEGATIVES = torch.tensor([[0, 7, 3], [5, 7, 1]])


def random(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def plain_hsic(x, y, sigma_x, sigma_y):
    centring = torch.eye(len(x), dtype=x.dtype) - 1 / len(x)
    k, m = (torch.exp(-((v[:, None] - v) / sigma).square().sum(2)) for v, sigma in ((x, sigma_x), (y, sigma_y)))
    return torch.trace(k @ centring @ m @ centring) / (len(x) - 1) ** 2


def test_gradients_agree_with_central_differences(graph):
    assert gradcheck(lambda table: dro_weights(graph, table, 0.3), random(14, 3))
    for layers in (0, 1, 3):
        assert gradcheck(lambda *inputs: propagate(graph, *inputs, layers), (random(14, 3), random(len(graph))))
    assert gradcheck(lambda table: propagate(graph, table), random(14, 3))
    assert gradcheck(lambda table: propagate(graph, table, dro_weights(graph, table, 0.3)), random(14, 3))
    first, second = torch.rand(2, len(graph), dtype=torch.float64)
    assert gradcheck(lambda table: propagate(graph, table, first) * propagate(graph, table, second, 2), random(14, 3))
    assert gradcheck(lambda x, y: hsic(x, y, 2, 0.7), (random(9, 3), random(9, 2)))
    assert gradcheck(lambda *inputs: interest_hsic(*inputs, 1.5), (random(4, 3, 6), random(4)))
    assert gradcheck(lambda *rows: embed_features(FEATURES, *rows), (random(4, 5), random(3, 5)))
    assert gradcheck(lambda table: softmax_loss(graph, table, NEGATIVES, 0.5, 4), random(14, 3))


def test_a_gradient_penalty_raises(graph):
    table = random(14, 3)
    values = [dro_weights(graph, table), propagate(graph, table), hsic(table, table), softmax_loss(graph, table)]
    values += [interest_hsic(table.reshape(7, 2, 3), random(7)), embed_features(FEATURES, table[:4], table[:3])]
    for value in values:
        with pytest.raises(RuntimeError, match="create_graph"):
            torch.autograd.grad(value.sum() + table.pow(3).sum(), table, create_graph=True)


def test_weights_are_in_the_order_of_the_given_edges():
    graph, table = Graph([1, 0, 1, 1], [1, 0, 0, 1]), torch.eye(4)
    out = propagate(graph, table, torch.tensor([2.0, 0, 0, 4]), layers=1) - table / 2
    assert out.nonzero().tolist() == [[1, 3], [3, 1]] and out[1, 3] == pytest.approx(3 / 2**0.5 / 2)


@pytest.mark.parametrize("gap", [3000, 1e7])
def test_float32_hsic_is_accurate_at_any_scale(gap):
    torch.manual_seed(1)
    x = torch.cat([torch.randn(500, 2), gap * torch.randint(2, (500, 1))], 1)
    y = x[:, :1].sin() + torch.randn(500, 2)
    assert hsic(x, y).item() == pytest.approx(plain_hsic(x.double(), y.double(), 1, 1).item(), 1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_are_those_of_the_formulas(graph, dtype):
    pairs = torch.stack([graph.user, graph.item]).unique(dim=1)
    graph = Graph(*pairs[:, torch.randperm(pairs.shape[1])], 6, 8)
    table = torch.randn(32, 14, dtype=dtype).T  # It is not contiguous.
    user, item = graph.user, graph.item + 6
    roots = torch.bincount(torch.cat([user, item]))[torch.stack([user, item])].prod(0).to(dtype).sqrt()
    f = torch.exp(-torch.cosine_similarity(table[user], table[item]) / (0.1 * roots))
    weights = dro_weights(graph, table, 0.1)
    torch.testing.assert_close(weights, torch.bincount(user)[user] * f / torch.bincount(user, f)[user].to(dtype))
    matrix = torch.zeros(14, 14, dtype=dtype)
    matrix[user, item] = matrix[item, user] = weights / roots
    expected = sum(matrix.matrix_power(layer) @ table for layer in range(3)) / 3
    torch.testing.assert_close(propagate(copy.deepcopy(graph), table, weights, 2), expected)

    torch.testing.assert_close(propagate(graph, table, weights, 2, mixed=True), expected, atol=0.02, rtol=0.02)

    cosines = torch.cosine_similarity(table[:6, None], table[6:], dim=2) / 0.5
    rivals = (cosines.exp() * (matrix[:6, 6:] == 0)).gather(1, NEGATIVES.repeat_interleave(4, 0)[:6]).mean(1).log()
    expected = (rivals[user] - cosines[user, graph.item]).mean()
    torch.testing.assert_close(softmax_loss(graph, table, NEGATIVES, 0.5, 4), expected)
    weighted = torch.tensor([[2, 0, 0], [0, 0, 0], [3, 4.1, 0], [0, 0, 0]], dtype=dtype)
    torch.testing.assert_close(embed_features(FEATURES, table[:4], table[4:7]), table[:4] + weighted @ table[4:7])

    x, y = table[:, :3], table[:, 3:5]
    torch.testing.assert_close(hsic(x, y, 2, 0.7), plain_hsic(x, y, 2, 0.7))
    interests, scales = table[:6].reshape(2, 3, 32), torch.tensor([0.5, 0.9], dtype=dtype)
    for value, sample in zip(interest_hsic(interests, scales, 1.5), interests * scales[:, None, None]):
        pairs = itertools.combinations(sample[:, :, None], 2)
        torch.testing.assert_close(value, sum(plain_hsic(a, b, 1.5, 1.5) for a, b in pairs))


def test_contiguous_tensors_are_not_copied():
    table = random(14, 3)
    assert drrec.torch._view(table).ctypes.data == table.data_ptr()


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: Graph([0, 1], [0]),
        lambda graph: Graph([0, -1], [0, 1]),
        lambda graph: Graph([0, 5], [0, 1], 2, 2),
        lambda graph: Graph([0.5], [0]),
        lambda graph: propagate(graph, torch.zeros(13, 3)),
        lambda graph: propagate(graph, torch.zeros(3, 14)),
        lambda graph: propagate(graph, torch.zeros(14, 3), torch.zeros(0)),
        lambda graph: propagate(graph, torch.zeros(14, 3), torch.zeros(len(graph)).double()),
        lambda graph: propagate(graph, torch.zeros(14, 3), layers=-1),
        lambda graph: dro_weights(graph, torch.zeros(14, 3).half()),
        lambda graph: dro_weights(graph, torch.zeros(14, 3), alpha=0),
        lambda graph: hsic(torch.zeros(4, 2), torch.zeros(5, 2)),
        lambda graph: softmax_loss(graph, torch.zeros(14, 3), NEGATIVES),
        lambda graph: softmax_loss(graph, torch.zeros(14, 3), NEGATIVES + 1, shared_by=4),
        lambda graph: embed_features(FEATURES, torch.zeros(4, 3), torch.zeros(2, 3)),
        lambda graph: hsic(torch.zeros(4), torch.zeros(4)),
        lambda graph: interest_hsic(torch.zeros(4, 2, 3), torch.zeros(2)),
        lambda graph: interest_hsic(torch.zeros(4, 17, 3), torch.zeros(4)),
    ],
)
def test_bad_arguments_raise(graph, call):
    with pytest.raises((TypeError, ValueError)):
        call(graph)


def test_the_example_trains_both_models(frame, tmp_path):
    frame.to_csv(tmp_path / "log.csv", index=False)
    example = pathlib.Path(__file__).parents[1] / "examples/robust_lightgcn.py"
    lines = subprocess.check_output([sys.executable, example, tmp_path / "log.csv"], text=True).splitlines()
    assert len(lines) == 2 and all(float(line.split()[1]) > 0.8 for line in lines)
