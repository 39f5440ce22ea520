"""A PyTorch model's loss as the methods see it: NumPy outside, the model's device inside."""

from typing import Any

from bench.core.arrays import Floats
from bench.data.interactions import Interactions
from bench.models.objective import Curvature, Objective, Terms
from bench.models.pytorch.devices import computing, download, upload
from bench.models.pytorch.loss import Loss
from bench.models.pytorch.network import Network
from bench.models.pytorch.sampling import Batch, trained_negatives


class TorchObjective(Objective):
    def __init__(self, model: Network[Any], data: Interactions) -> None:
        super().__init__(data)
        self.coupled = model.encodes
        self.triple_reg = model.options.reg if model.is_plain_bpr(data) else None
        self._model = model
        self._device = model.torch_device
        self._loss = Loss(model, data, self._device)

    def trained_terms(self, pairs: Interactions) -> Terms:
        return Terms(pairs.users, pairs.items, trained_negatives(self._model, self.data, pairs))

    def gradient(self, theta: Floats, terms: Terms, label: float = 1.0) -> Floats:
        with computing():
            batch = Batch.of_terms(terms, self._device)
            return download(self._loss.gradient(upload(theta, self._device), batch, label))

    def curvature(
        self, theta: Floats, terms: Terms, weight: float = 1.0, gauss_newton: bool = False
    ) -> Curvature:
        return _TorchCurvature(self._loss, theta, terms, weight, gauss_newton)


class _TorchCurvature(Curvature):
    """θ, the terms and the graph stay on the device; only the direction travels."""

    def __init__(
        self, loss: Loss, theta: Floats, terms: Terms, weight: float, gauss_newton: bool
    ) -> None:
        self._device = loss.graph.device
        self._weight, self._pairs = float(weight), len(terms)
        self._in_tables = (loss.shapes[0][0] + loss.shapes[1][0]) * loss.model.dim
        with computing():
            batch = Batch.of_terms(terms, self._device)
            self._ridge = loss.ridge(batch)
            self._hessian = loss.hessian(upload(theta, self._device), batch, gauss_newton)

    def product(self, direction: Floats) -> Floats:
        with computing():
            v = upload(direction, self._device)
            return download((self._hessian(v) + self._ridge * v) * self._weight)

    def ridge(self) -> Floats:
        """The regulariser's diagonal, plus 1 a pair for the weights beside the tables.

        Solvers precondition with this. Every pair contributes curvature to a shared weight, far
        more than its regulariser does, and a short solve would be spent on those few coordinates.
        """
        ridge = download(self._ridge * self._weight)
        ridge[self._in_tables :] += self._pairs * self._weight
        return ridge
