"""The peers' part of `benchmarks.other_models`. It runs in their environment, without bench.

It reads a split from a NumPy file, and prints one JSON line for each time that it takes.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_matrix

Split = dict[str, Any]
REG, NEIGHBOURS, REPEATS = 500.0, 100, 3


def matrix(split: Split, part: str) -> Any:
    users, items = split[f"{part}_users"], split[f"{part}_items"]
    return csr_matrix((np.ones(len(users), np.float32), (users, items)), tuple(split["shape"]))


def rectools_data(split: Split) -> Any:
    from rectools.dataset import Dataset

    times = pd.to_datetime(split["train_order"], unit="s")
    columns = {"user_id": split["train_users"], "item_id": split["train_items"], "datetime": times}
    return Dataset.construct(pd.DataFrame(columns).assign(weight=1.0))


def itemwise(split: Split, threads: int, seconds: float) -> Iterator[dict[str, Any]]:
    """Each library's best time to fit, from data that is already in its own form."""
    from implicit.nearest_neighbours import CosineRecommender
    from lenskit.data import from_interactions_df
    from lenskit.knn import EASEScorer, ItemKNNScorer
    from rectools.models import EASEModel, ImplicitItemKNNWrapperModel

    frame = pd.DataFrame({"user_id": split["train_users"], "item_id": split["train_items"]})
    lenskit, rectools, pairs = (
        from_interactions_df(frame),
        rectools_data(split),
        matrix(split, "train"),
    )

    def cosine() -> Any:
        return CosineRecommender(NEIGHBOURS, num_threads=threads)

    knn = {"save_nbrs": NEIGHBOURS, "feedback": "implicit"}
    fits: dict[tuple[str, str], Callable[[], object]] = {
        ("ease", "LensKit"): lambda: EASEScorer(regularization=REG).train(lenskit),
        ("ease", "RecTools"): lambda: EASEModel(REG).fit(rectools),
        ("item_knn", "LensKit"): lambda: ItemKNNScorer(**knn).train(lenskit),
        ("item_knn", "RecTools"): lambda: ImplicitItemKNNWrapperModel(cosine()).fit(rectools),
        ("item_knn", "implicit"): lambda: cosine().fit(pairs, show_progress=False),
    }
    for (model, library), fit in fits.items():
        times = [_timed(fit) for _ in range(REPEATS)]
        yield {"model": model, "library": library, "seconds": min(times)}


def sasrec(split: Split, threads: int, seconds: float) -> Iterator[dict[str, Any]]:
    """RecTools at our width, with the full softmax."""
    from rectools.models import SASRecModel

    data, wanted = rectools_data(split), pd.Series(split["test_items"], split["test_users"])
    size = {"n_blocks": 2, "n_heads": 1, "n_factors": 64, "session_max_len": 200}
    model = SASRecModel(**size, dropout_rate=0.1, lr=0.005, batch_size=32, loss="softmax")
    spent, epochs = 0.0, 0
    while spent < seconds:
        spent, epochs = spent + _timed(lambda: model.fit_partial(data, 1, 1)), epochs + 1
        top = model.recommend(wanted.index, data, k=10, filter_viewed=True)
        hits = top[top["item_id"].to_numpy() == wanted[top["user_id"]].to_numpy()]
        quality = float((1 / np.log2(1 + hits["rank"])).sum() / len(wanted))
        yield {"library": "RecTools", "epochs": epochs, "seconds": spent, "quality": quality}


def lightgcn(split: Split, threads: int, seconds: float) -> Iterator[dict[str, Any]]:
    """Plain PyTorch, as in the paper: 3 layers, batches of 2,048, Adam at 0.001, L2 1e-4."""
    from scipy.sparse import bmat, diags

    train, n_users = matrix(split, "train"), int(split["shape"][0])
    edges = bmat([[None, train], [train.T, None]])
    scale = diags(np.maximum(np.asarray(edges.sum(axis=1)).ravel(), 1) ** -0.5)
    graph = (scale @ edges @ scale).astype(np.float32).tocsr()
    adjacency = torch.sparse_csr_tensor(graph.indptr, graph.indices, graph.data, graph.shape)

    class Spread(torch.autograd.Function):
        """The matrix is symmetric, which spares the backward pass a transpose."""

        @staticmethod
        def forward(context: Any, rows: Any) -> Any:
            return adjacency @ rows

        @staticmethod
        def backward(context: Any, *gradients: Any) -> Any:
            return adjacency @ gradients[0]

    table = torch.nn.Parameter(0.1 * torch.randn(graph.shape[0], 64))
    adam, rng = torch.optim.Adam([table], 1e-3), np.random.default_rng(0)

    def encoded() -> Any:
        layers = [table]
        for _ in range(3):
            layers.append(Spread.apply(layers[-1]))  # type: ignore[no-untyped-call]
        return sum(layers) / 4

    def step() -> None:
        at, negatives = rng.integers(train.nnz, size=2048), rng.integers(train.shape[1], size=2048)
        triples = [
            split["train_users"][at],
            n_users + split["train_items"][at],
            n_users + negatives,
        ]
        rows = torch.tensor(np.array(triples))
        u, i, j = encoded()[rows]
        loss = torch.nn.functional.softplus((u * (j - i)).sum(dim=1)).mean()
        adam.zero_grad()
        (loss + 1e-4 / 2 * table[rows].square().sum() / 2048).backward()
        adam.step()

    spent, steps = 0.0, 0
    while spent < seconds:
        spent, steps = spent + _timed(step), steps + 1
    quality, epochs = (
        _recall(encoded().detach(), train, matrix(split, "test")),
        steps * 2048 / train.nnz,
    )
    yield {
        "library": "plain PyTorch",
        "epochs": round(epochs, 1),
        "seconds": spent,
        "quality": quality,
    }


def _recall(vectors: Any, train: Any, test: Any) -> float:
    """Recall@20 over the whole catalogue."""
    n_users, shares = train.shape[0], []
    for start in range(0, n_users, 1024):
        at = slice(start, min(start + 1024, n_users))
        scores = vectors[at] @ vectors[n_users:].T
        scores[train[at].nonzero()] = -torch.inf
        top, sizes = scores.topk(20).indices.numpy(), test[at].getnnz(axis=1)
        hits = np.asarray(test[at][np.arange(len(top))[:, None], top].sum(axis=1)).ravel()
        shares.append(hits[sizes > 0] / sizes[sizes > 0])
    return float(np.concatenate(shares).mean())


def _timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    race, path, threads, seconds = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.manual_seed(0)
    run = {"itemwise": itemwise, "sasrec": sasrec, "lightgcn": lightgcn}[race]
    for line in run(dict(np.load(path)), int(threads), float(seconds)):
        print(json.dumps(line), flush=True)
