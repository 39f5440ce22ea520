"""The training matrix and its change under a request, as operators that are never made dense."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import csc_array, csr_array

from bench.core.arrays import Array, Floats
from bench.data.interactions import Interactions
from bench.data.request import Request

Sparse: TypeAlias = "csr_array[Any] | csc_array[Any]"
#: What fills an item that has no rating: the mean of all ratings, or 0.
Unrated: TypeAlias = Literal["mean", "zero"]


@dataclass(frozen=True)
class Matrix:
    """`sparse` + `left` `right`ᵀ, of shapes (m, n), (m, r) and (n, r); r may be 0."""

    sparse: Sparse
    left: Floats
    right: Floats

    @classmethod
    def filled(cls, sparse: Sparse, row: Floats | None) -> "Matrix":
        """`sparse`, with `row` added to each of its rows."""
        m, n = sparse.shape
        right = np.empty((n, 0)) if row is None else row[:, None]
        return cls(sparse, np.ones((m, right.shape[1])), right)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def transposed(self) -> "Matrix":
        return Matrix(self.sparse.T, self.right, self.left)

    def times(self, block: Floats) -> Floats:
        """The product with a vector, or with a block of them."""
        if not self.left.shape[1]:
            return np.asarray(self.sparse @ block)
        product: Floats = self.left @ (self.right.T @ block)
        if isinstance(self.sparse, csr_array) and 4 * self.sparse.nnz < len(product):
            touched = np.flatnonzero(np.diff(self.sparse.indptr))
            product[touched] += self.sparse[touched] @ block
        else:
            product += self.sparse @ block
        return product

    def plus_low_rank(self, left: Floats, right: Floats) -> "Matrix":
        if self.left.shape[1]:
            left, right = np.hstack([left, self.left]), np.hstack([right, self.right])
        return Matrix(self.sparse, left, right)

    def condensed(self) -> "Matrix":
        """A matrix with the same MᵀM, where r rows stand for all that have no sparse entry."""
        (m, n), r = self.shape, self.left.shape[1]
        sparse = self.sparse.tocsr()
        touched = np.flatnonzero(np.diff(sparse.indptr))
        if 2 * (len(touched) + r) > m:
            return self
        rows = self.left[touched]
        squares, directions = np.linalg.eigh(self.left.T @ self.left - rows.T @ rows)
        others = (directions * np.sqrt(np.maximum(squares, 0))).T
        starts = np.append(sparse.indptr[touched], np.repeat(sparse.indptr[-1], r + 1))
        short = csr_array((sparse.data, sparse.indices, starts), shape=(len(touched) + r, n))
        return Matrix(short, np.vstack([rows, others]), self.right)


def sparse_matrix(pairs: Interactions, values: Floats) -> "csr_array[Any]":
    """One value per pair. Unlike `Interactions.matrix`, it shares the pairs' memory."""
    # SciPy would widen, and so copy, the item rows to the type of the starts.
    starts = pairs.user_starts.astype(np.int32 if len(pairs) < 2**31 else np.int64)
    return csr_array((values, pairs.items, starts), shape=(pairs.n_users, pairs.n_items))


def item_means(data: Interactions, unrated: Unrated = "mean") -> Floats:
    """Each item's mean rating. `unrated` says what an item without ratings gets."""
    counts = np.bincount(data.items, minlength=data.n_items)
    return _means(np.bincount(data.items, _ratings(data), data.n_items), counts, unrated)


def training_matrix(data: Interactions, means: Floats | None) -> Matrix:
    """Without `means`, ones and zeros. With them, the ratings, and an item's mean elsewhere."""
    values = np.ones(len(data)) if means is None else _ratings(data) - means[data.items]
    return Matrix.filled(sparse_matrix(data, values), means)


def corrected_means(request: Request, means: Floats, unrated: Unrated = "mean") -> Floats:
    """`item_means` of the retained data, from those before the request and its ratings alone."""
    gone, counts = request.pairs, request.train.item_degrees
    sums = means * counts - np.bincount(gone.items, _ratings(gone), gone.n_items)
    return _means(sums, counts - np.bincount(gone.items, minlength=gone.n_items), unrated)


def change(request: Request, means: Floats | None, unrated: Unrated = "mean") -> Matrix:
    """The training matrix after the request minus the one before, whose fill is `means`."""
    gone, train = request.pairs, request.train
    if means is None:
        return Matrix.filled(sparse_matrix(gone, np.full(len(gone), -1.0)), None)
    shift = corrected_means(request, means, unrated) - means
    # The whole column of a touched item shifts with its mean, so its ratings shift back.
    touched = np.unique(gone.items)
    raters = train.of_items(touched)
    counts = np.zeros(train.n_items, np.int64)
    counts[touched] = train.item_degrees[touched]
    values = np.repeat(-shift, counts)
    forgotten = np.zeros(len(train), bool)
    forgotten[request.positions] = True
    at = np.flatnonzero(forgotten[raters])
    values[at] = means[train.items[raters[at]]] - _ratings(train)[raters[at]]
    columns = (values, train.users[raters], np.append(0, np.cumsum(counts)))
    return Matrix.filled(csc_array(columns, shape=(train.n_users, train.n_items)).tocsr(), shift)


def _means(sums: Array, counts: Array, unrated: Unrated) -> Floats:
    rated = counts > 0
    overall = sums[rated].sum() / max(1, counts.sum()) if unrated == "mean" else 0.0
    means: Floats = np.where(rated, sums / np.maximum(counts, 1), overall)
    return means


def _ratings(data: Interactions) -> Floats:
    if data.ratings is None:
        raise ValueError("Item means need data with ratings.")
    return data.ratings
