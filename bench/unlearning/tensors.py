"""A fitted model as PyTorch tensors, for methods that bring a loss of their own."""

from typing import Any

import torch
from torch import Tensor, nn

from bench.core.arrays import Floats, Ints
from bench.core.errors import Unsupported
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.models.fitted import Factors, Fitted
from bench.models.model import IterativeModel, Model
from bench.models.pytorch.devices import computing, download, upload
from bench.models.pytorch.loss import Loss, flat, pull
from bench.models.pytorch.model import TorchModel, TorchOptions
from bench.models.sequence.base import NetworkModel

_embedding = nn.functional.embedding  # Unlike indexing, it sums its gradient in one fixed order.


class Differentiable(nn.Module):
    """A copy of a model's parameters, with scores that autograd can follow.

    Make it with `differentiable`. `parameters()` gives an optimiser the user table `users`, the
    item table `items`, and any other `weights`, all float32 and on the model's device.
    """

    def __init__(self, model: IterativeModel[Any], fitted: Fitted, data: Interactions) -> None:
        super().__init__()
        self._model, self._data = model, data
        self.users, self.items, *others = self._parameters_of(fitted)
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
        chosen = map(_embedding, torch.broadcast_tensors(*self._rows(users, items)), self.vectors())
        return self._loss.model.checked_score(next(chosen), next(chosen), self.weights)

    def rival_scores(self, users: Ints, items: Ints) -> Tensor:
        """Scores of the shape of `items`, (pairs, 1 + k): each pair's item, then its rivals."""
        return self.forward(users[:, None], items)

    def representations(self, users: Ints, items: Ints) -> Tensor:
        """The vector that scores each pair: its user's, or the encoding of the events before it."""
        return _embedding(self._rows(users)[0], self.vectors()[0])

    def gradient(self, loss: Tensor) -> Floats:
        """The gradient of a scalar, laid out like the model's flat vector θ."""
        with computing():
            return download(flat(pull([loss], self._parts)))

    def load(self, theta: Floats) -> None:
        """Set the parameters to a flat vector θ."""
        values = torch.from_numpy(theta).split([part.numel() for part in self._parts])
        with torch.no_grad():
            for part, value in zip(self._parts, values, strict=True):
                part.copy_(value.view_as(part))

    def fitted(self) -> Fitted:
        """The state with the parameters as they are now. Later updates do not change it."""
        return self._model.with_parameters(download(flat(self._parts)), self._data)

    @property
    def _parts(self) -> list[Tensor]:
        return [self.users, self.items, *self._others]

    def _rows(self, *rows: Ints | Tensor) -> list[Tensor]:
        device = self.items.device
        return [r.to(device) if isinstance(r, Tensor) else upload(r, device) for r in rows]

    def _parameters_of(self, fitted: Fitted) -> list[nn.Parameter]:
        model = self._model
        # A compiled factorisation scores as a `TorchModel` does that replaces nothing.
        network = model if isinstance(model, TorchModel) else TorchModel(TorchOptions(model.dim))
        self._loss = Loss(network, self._data, network.torch_device)
        theta = upload(model.parameters(fitted), network.torch_device)
        return [nn.Parameter(part.clone()) for part in self._loss.split(theta)]


class _OfSequences(Differentiable):
    """Its user table has no rows, and it scores a pair given the events before it."""

    _model: NetworkModel[Any]

    def __init__(self, model: NetworkModel[Any], fitted: Fitted, inputs: Inputs) -> None:
        super().__init__(model, fitted, inputs.retained)
        self._inputs = inputs

    @property
    def weights(self) -> dict[str, Tensor]:
        return self._encoder.weights

    def vectors(self) -> tuple[Tensor, Tensor]:
        raise Unsupported(f"{self._model.name} has no vector per user; use rival_scores")

    def rival_scores(self, users: Ints, items: Ints) -> Tensor:
        histories = self._inputs.of_pairs(users, items[:, 0], self._model.history)
        return self._encoder.rival_scores(histories, items, self._model.options.length)

    def representations(self, users: Ints, items: Ints) -> Tensor:
        histories = self._inputs.of_pairs(users, items, self._model.history)
        return self._encoder.of_histories(histories, self._model.options.length)

    def _parameters_of(self, fitted: Fitted) -> list[nn.Parameter]:
        self._encoder = self._model.encoder(self._model.parameters(fitted))
        table = self._encoder.table
        return [nn.Parameter(table.new_empty(0, table.shape[1])), *self._encoder.parameters]


def differentiable(
    model: Model[Any], fitted: Fitted, data: Interactions, before: Interactions | None = None
) -> Differentiable:
    """The parameters of `fitted` as a PyTorch module; its `fitted()` turns them back into a state.

    `data` holds the pairs that a graph model propagates over, and a sequence model's histories:
    `request.train` to score as before a request, and the retained pairs to score as after it. In
    the second case, pass `request.train` as `before`, which places forgotten pairs in time.

    Raises `Unsupported` unless `model` is a `TorchModel`, a `SequenceModel`, `dnntsp`, or an
    `IterativeModel` whose scores are the dot products of its two tables, such as `bpr` and `wmf`.
    """
    if isinstance(model, NetworkModel):
        return _OfSequences(model, fitted, Inputs(data, before))
    plain = model.two_tables and isinstance(fitted, Factors) and fitted.dot_scores
    if not isinstance(model, IterativeModel) or not (plain or isinstance(model, TorchModel)):
        raise Unsupported(f"{model.name} gives no differentiable scores")
    return Differentiable(model, fitted, data)
