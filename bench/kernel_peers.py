#!/usr/bin/env python3
"""Times other libraries' versions of two kernels, and prints the median seconds as JSON.

The work is that of bench_dro at width 32: three layers of propagation, here on PyTorch's sparse product, which is
MKL's on x86; and the best 20 unseen items of the first 4,096 users, here by the `implicit` package. Faiss's flat
index cannot leave seen items out, so it only finds the best 20 of all.
"""

import argparse
import json
import statistics
import timeit
from collections.abc import Callable
from pathlib import Path

import faiss
import torch
from drgnn_torch import load
from implicit.cpu.topk import topk
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

WIDTH, LAYERS, RANKED_USERS, K = 32, 3, 4096, 20


def seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with train.txt and test.txt of `user item` pairs")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    graph, _ = load(args.data, "cpu")
    table = 0.1 * torch.randn(graph.nodes, WIDTH)
    matrix = graph.matrix(torch.ones(len(graph.user)))
    buffers = torch.empty_like(table), torch.empty_like(table)

    def mean_of_layers() -> None:
        layer = table
        for n in range(LAYERS):
            scale = 1 / (LAYERS + 1) if n == LAYERS - 1 else 1
            layer = torch.addmm(table, matrix, layer, beta=scale, alpha=scale, out=buffers[n % 2])

    propagation = seconds(mean_of_layers, 30)

    users, items = table[: graph.users][:RANKED_USERS].numpy(), table[graph.users :].numpy()
    pairs = graph.user.numpy(), graph.item.numpy()
    seen = csr_matrix((torch.ones(len(graph.user)).numpy(), pairs), (graph.users, graph.items))[:RANKED_USERS]

    def ranking(blas_threads: int) -> float:
        with threadpool_limits(blas_threads, "blas"):
            return seconds(lambda: topk(items, users, K, filter_query_items=seen, num_threads=args.threads), 3)

    faiss.omp_set_num_threads(args.threads)
    index = faiss.IndexFlatIP(WIDTH)
    index.add(items)
    flat = seconds(lambda: index.search(users, K), 3)

    # implicit advises one BLAS thread, but that is not always its best.
    print(json.dumps({"propagation": propagation, "top_k": min(map(ranking, {1, args.threads})), "faiss": flat}))


if __name__ == "__main__":
    main()
