"""DNNTSP's network (Yu et al., KDD 2020), and the graphs that it reads.

Each item of a history is a *node*. At every basket it has a vector, from a convolution over the
items that it was bought with then. Attention over time pools those, and a gate mixes the result
into the item's own vector. An item outside the history keeps its own vector.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import embedding

from bench.core.arrays import Ints, spans
from bench.data.events import starts_run
from bench.data.histories import Histories
from bench.models.basket.contents import Contents
from bench.models.sequence.encoder import Encoder

#: The log-odds of an item before any training, and the largest logit of the attention.
_PRIOR, _SHARPEST = -6.0, 30.0


@dataclass(frozen=True, eq=False)
class Graphs:
    """A node has one *row* for all the baskets that lack it, and then one for each that has it.

    Attention needs only the pairs of a node's rows, and how often each counts at each time.
    """

    #: Each node's query and item, ascending.
    queries: Ints
    items: Ints
    row_nodes: Tensor
    #: The weighted edges between rows.
    edges: Any
    #: For each pair, the row that attends and the row that it attends to.
    pairs: tuple[Tensor, Tensor]
    #: For each node at each time, how many of the baskets so far each pair stands for.
    counts: Any
    #: Each node's number of times, as a column.
    lengths: Tensor

    @classmethod
    def of(cls, contents: Contents) -> "Graphs":
        size = int(contents.items.max(initial=0)) + 1
        codes, nodes = np.unique(contents.queries * size + contents.items, return_inverse=True)
        (queries, items), sizes = np.divmod(codes, size), 1 + np.bincount(nodes)
        firsts, rows = np.cumsum(sizes) - sizes, np.empty(len(nodes), np.int64)
        rows[np.argsort(nodes, kind="stable")] = np.delete(np.arange(sizes.sum()), firsts)
        owners, places = _runs(sizes**2)
        pairs = [torch.from_numpy(firsts[owners] + own) for own in np.divmod(places, sizes[owners])]
        edges = _edges(contents, nodes, rows, queries, firsts)
        counts = _counts(contents, nodes, contents.lengths[queries], sizes)
        row_nodes = torch.from_numpy(_runs(sizes)[0])
        return cls(
            queries,
            items,
            row_nodes,
            edges,
            (pairs[0], pairs[1]),
            counts,
            torch.from_numpy(contents.lengths[queries, None]),
        )

    def find(self, queries: Ints, items: Ints) -> Ints:
        """The node of each query's item, or −1."""
        size = max(int(self.items.max(initial=0)), int(items.max(initial=0))) + 1
        codes, wanted = np.append(self.queries * size + self.items, -1), queries * size + items
        at = np.searchsorted(codes[:-1], wanted)
        return np.where(codes[at] == wanted, at, -1)


def _runs(sizes: Ints) -> tuple[Ints, Ints]:
    """For runs of these sizes, each element's run and its place in it."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]


def _edges(contents: Contents, nodes: Ints, rows: Ints, queries: Ints, firsts: Ints) -> Any:
    """Two items weigh the baskets that they share, and a loop 1, over the history's largest."""
    first = starts_run(contents.queries, contents.places)
    baskets, starts = np.cumsum(first) - 1, np.append(np.flatnonzero(first), len(first))
    sources = np.repeat(np.arange(len(nodes)), np.diff(starts)[baskets])
    targets = spans(starts, baskets)
    codes = nodes[sources] * len(queries) + nodes[targets]
    _, edge, counts = np.unique(codes, return_inverse=True, return_counts=True)
    weights, largest = (
        np.where(sources == targets, 1.0, counts[edge]),
        np.ones(len(contents.lengths)),
    )
    np.maximum.at(largest, contents.queries[sources], weights)
    weights = np.append(weights / largest[contents.queries[sources]], 1 / largest[queries])
    cells, size = (
        (np.append(rows[sources], firsts), np.append(rows[targets], firsts)),
        len(rows) + len(firsts),
    )
    return csr_array((weights.astype(np.float32), cells), (size, size))


def _counts(contents: Contents, nodes: Ints, lengths: Ints, sizes: Ints) -> Any:
    owners, times = _runs(lengths)
    bought = np.zeros(len(times), np.int64)
    bought[(np.cumsum(lengths) - lengths)[nodes] + contents.places] = 1
    so_far = np.cumsum(bought) - (np.cumsum(sizes - 1) - sizes + 1)[owners]
    steps, keys = _runs(so_far + 1)
    attending = (np.cumsum(sizes**2) - sizes**2)[owners] + bought * so_far * sizes[owners]
    counts = np.where(keys, 1, (times + 1 - so_far)[steps]).astype(np.float32)
    cells = counts, attending[steps] + keys, np.append(0, np.cumsum(so_far + 1))
    return csr_array(cells, (len(times), int(np.square(sizes).sum())))


class _Product(torch.autograd.Function):
    """With a sparse matrix, to any order of derivative."""

    @staticmethod
    def forward(context: Any, matrix: Any, rows: Tensor) -> Tensor:
        context.matrix = matrix
        return torch.from_numpy(matrix @ rows.detach().numpy())

    @staticmethod
    def backward(context: Any, pulled: Tensor) -> Any:
        return None, _times(context.matrix.T, pulled)


def _times(matrix: Any, rows: Tensor) -> Tensor:
    product: Tensor = _Product.apply(matrix, rows)  # type: ignore[no-untyped-call]
    return product


def _sums(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, *rows.shape[1:]).index_add(0, groups, rows)


class Network(nn.Module):
    """Long rows are shortened one by one. Batch normalisation would let users interact."""

    def __init__(self, dim: int, heads: int, layers: int) -> None:
        super().__init__()
        self._heads = heads
        #: The part that all items' vectors share. By its weight, a row tells how much was bought.
        self.shared = nn.Parameter(0.3 * torch.randn(dim))
        self.layers = nn.ModuleList(nn.Linear(dim, dim) for _ in range(layers))
        self.attention, self.weighing = nn.Linear(dim, 3 * dim, False), nn.Linear(dim, 1, False)
        self.output = nn.Linear(dim, 1)
        nn.init.constant_(self.output.bias, _PRIOR)

    def forward(self, table: Tensor, graphs: Graphs) -> Tensor:
        """Each node's vector. The last column of `table` is the items' gate."""
        own = table.index_select(0, torch.from_numpy(graphs.items))
        rows = (own[:, :-1] + self.shared).index_select(0, graphs.row_nodes)
        for layer in self.layers:
            rows = _times(graphs.edges, rows)
            rows = layer(rows * (1 + rows.square().mean(dim=1, keepdim=True)).rsqrt()).relu()
        return torch.lerp(own[:, :-1], self._over_time(rows, graphs), own[:, -1:].sigmoid())

    def _over_time(self, rows: Tensor, graphs: Graphs) -> Tensor:
        """The mean over t of (zₜ · w) zₜ, where zₜ is the causal self-attention at time t."""
        (first, second), width = graphs.pairs, rows.shape[1] // self._heads
        asks, keys, values = self.attention(rows).unflatten(1, (3, self._heads, width)).unbind(1)
        logits = (asks.index_select(0, first) * keys.index_select(0, second)).sum(dim=2)
        odds = (logits / width**0.5).clamp(-_SHARPEST, _SHARPEST).exp()
        along = (values * self.weighing.weight.view(self._heads, width)).sum(dim=2)
        totals = _times(graphs.counts, odds)
        weights = (_times(graphs.counts, odds * along.index_select(0, second)) / totals).sum(dim=1)
        shares = _sums(odds * _times(graphs.counts.T, weights[:, None] / totals), second, len(rows))
        sums = _sums((shares[..., None] * values).flatten(1), graphs.row_nodes, len(graphs.items))
        return sums / graphs.lengths


class BasketEncoder(Encoder):
    _network: Network

    def logits(self, graphs: Graphs) -> Tensor:
        """Those of all items outside a history, and then those of the nodes."""
        vectors = torch.cat([self.table[:, :-1], self._network(self.table, graphs)])
        found: Tensor = self._network.output(vectors)[:, 0]
        return found

    def rival_scores(self, histories: Histories, items: Ints, length: int) -> Tensor:
        graphs = Graphs.of(Contents.of(histories).last(length))
        nodes = graphs.find(np.arange(len(items))[:, None], items)
        at = np.where(nodes < 0, items, len(self.table) + nodes)
        return embedding(torch.from_numpy(at), self.logits(graphs)[:, None])[..., 0]

    def of_histories(self, histories: Histories, length: int) -> Tensor:
        """The mean vector of each history's nodes."""
        graphs = Graphs.of(Contents.of(histories).last(length))
        vectors, queries = self._network(self.table, graphs), torch.from_numpy(graphs.queries)
        sums = _sums(vectors, queries, len(histories))
        return sums / queries.bincount(minlength=len(histories)).clamp(min=1)[:, None]
