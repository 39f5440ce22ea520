"""A fitted model as PyTorch tensors, for methods that bring a loss of their own."""

from typing import Any

import torch
from torch import Tensor, nn

from bench.core.arrays import Ints
from bench.core.errors import Unsupported
from bench.data.interactions import Interactions
from bench.models.fitted import Factors, Fitted
from bench.models.model import IterativeModel, Model
from bench.models.pytorch.devices import download, upload
from bench.models.pytorch.loss import Loss
from bench.models.pytorch.model import TorchModel, TorchOptions


class Differentiable(nn.Module):
    """A copy of a model's parameters, with scores that autograd can follow.

    Make it with `differentiable`. `parameters()` gives an optimiser the user table `users`, the
    item table `items`, and any other `weights`, all float32 and on the model's device.
    """

    def __init__(self, model: IterativeModel[Any], fitted: Fitted, data: Interactions) -> None:
        super().__init__()
        self._model, self._data = model, data
        # A compiled factorisation scores as a `TorchModel` does that replaces nothing.
        network = model if isinstance(model, TorchModel) else TorchModel(TorchOptions(model.dim))
        self._loss = Loss(network, data, network.torch_device)
        theta = upload(model.parameters(fitted), network.torch_device)
        self.users, self.items, *others = (nn.Parameter(p.clone()) for p in self._loss.split(theta))
        self._others = nn.ParameterList(others)

    @property
    def weights(self) -> dict[str, Tensor]:
        """The parameters beside the two tables, by the names in `TorchModel.weights`."""
        return dict(zip(self._loss.weights, self._others, strict=True))

    def vectors(self) -> tuple[Tensor, Tensor]:
        """The vectors that are scored, for all users and items. A graph model propagates anew."""
        return self._loss.model.encode(self.users, self.items, self.weights, self._loss.graph)

    def forward(self, users: Ints | Tensor, items: Ints | Tensor) -> Tensor:
        """The scores of these user and item rows, which broadcast against each other."""
        device = self.users.device
        rows = (
            r.to(device) if isinstance(r, Tensor) else upload(r, device) for r in (users, items)
        )
        # Unlike indexing, an embedding sums its gradient in one fixed order.
        chosen = map(nn.functional.embedding, torch.broadcast_tensors(*rows), self.vectors())
        return self._loss.model.checked_score(next(chosen), next(chosen), self.weights)

    def fitted(self) -> Fitted:
        """The state with the parameters as they are now. Later updates do not change it."""
        parts = (self.users, self.items, *self._others)
        theta = torch.cat([part.detach().flatten() for part in parts])
        return self._model.with_parameters(download(theta), self._data)


def differentiable(model: Model[Any], fitted: Fitted, data: Interactions) -> Differentiable:
    """The parameters of `fitted` as a PyTorch module; its `fitted()` turns them back into a state.

    `data` holds the pairs that a graph model propagates over: `request.train` to score as before
    a request, and the retained pairs to score as after it.

    Raises `Unsupported` unless `model` is a `TorchModel`, or an `IterativeModel` whose scores are
    the dot products of its two tables, such as `bpr` and `wmf`.
    """
    if not isinstance(model, IterativeModel) or not (
        isinstance(model, TorchModel) or _is_factorisation(model, fitted)
    ):
        raise Unsupported(f"{model.name} gives no differentiable scores")
    return Differentiable(model, fitted, data)


def _is_factorisation(model: IterativeModel[Any], fitted: Fitted) -> bool:
    kind = type(model)
    return (
        type(fitted).scores is Factors.scores
        and kind.parameters is IterativeModel.parameters
        and kind.with_parameters is IterativeModel.with_parameters
    )
