"""The gradient of softmax cross-entropy, written out, since it takes most of training's time."""

import math

import torch
from torch import Tensor

from bench.models.pytorch.devices import add_rows

#: Logits that are held at once. On a CPU they should stay in its cache.
_LOGITS = {"cpu": 1 << 20}
_LOGITS_ON_A_GPU = 1 << 27


@torch.no_grad()
def add_softmax_gradient(
    vectors: Tensor, targets: Tensor, table: Tensor, negatives: Tensor | None, of_table: Tensor
) -> Tensor:
    """Add the summed loss's gradient to `of_table`, and return that with respect to `vectors`.

    The softmax is over all of `table`, or over each target and the shared `negatives`, which are
    distinct and uniform, and so are weighted to stand for all other items.
    """
    rivals = table if negatives is None else table.index_select(0, negatives)
    of_rivals = of_table if negatives is None else torch.zeros_like(rivals)
    of_vectors = torch.empty_like(vectors)
    step = max(64, _LOGITS.get(table.device.type, _LOGITS_ON_A_GPU) // len(rivals))
    if negatives is not None:
        columns = torch.full((len(table),), -1, device=table.device)
        columns[negatives] = torch.arange(len(negatives), device=table.device)
    for own, wanted, out in zip(
        *(t.split(step) for t in (vectors, targets, of_vectors)), strict=True
    ):
        logits, right = own @ rivals.T, table.index_select(0, wanted)
        if negatives is None:
            shares, missing = logits.softmax(dim=1), own.new_ones(len(own), 1)
        else:
            hits = torch.nonzero(columns[wanted] >= 0).flatten()
            logits[hits, columns[wanted[hits]]] = -1e30
            top = logits.amax(dim=1, keepdim=True)
            mass = logits.sub_(top).exp_().sum(dim=1, keepdim=True)
            odds = mass.log() + top + math.log(len(table) / len(rivals))
            missing = torch.sigmoid(odds - (own * right).sum(dim=1, keepdim=True))
            shares = logits.mul_(missing / mass)
        torch.addmm(-missing * right, shares, rivals, out=out)
        of_rivals.addmm_(shares.T, own)
        add_rows(of_table, wanted, -missing * own)
    if negatives is not None:
        add_rows(of_table, negatives, of_rivals)
    return of_vectors
