"""Adam over hashed batches."""

import math

import torch
from torch import Tensor

from bench.core.errors import NumericalError
from bench.kernels.adam import MEMORY, MOMENTUM
from bench.models.model import Schedule
from bench.models.pytorch.devices import upload
from bench.models.pytorch.loss import Loss
from bench.models.pytorch.sampling import Sampler


def descend(loss: Loss, theta: Tensor, schedule: Schedule) -> None:
    """Train θ in place. Adam's moments start at zero, so a stage needs nothing but θ.

    The loss is a sum and an epoch has a fixed number of steps, so neither the size nor the
    order of a step depends on how many pairs there are.
    """
    model, data, device = loss.model, loss.graph.data, loss.graph.device
    options = model.options
    sampler = Sampler(data, device)
    active = upload((data.user_degrees > 0).astype("float32"), device)[:, None]
    adam, linear = TorchAdam(theta, options.epsilon), model.linear_term
    share = None if linear is None else upload(linear / options.batches, device)
    for epoch in range(schedule.start, schedule.stop):
        batches = sampler.epoch(model.seed, epoch, options.batches, options.negatives)
        for number, batch in enumerate(batches):
            gradient = loss.gradient(theta, batch)
            if share is not None:
                gradient += share
            loss.split(gradient)[0].mul_(active)
            left = 1 - (epoch + number / options.batches) / schedule.total
            adam.step(gradient, options.learning_rate * schedule.rate * left)
        if not (theta.isfinite().all() and adam.square.isfinite().all()):
            raise NumericalError(
                f"Training {model.name} gave NaN or infinite values in epoch {epoch + 1}. "
                f"Lower {model.name}.learning_rate."
            )


class TorchAdam:
    """Kingma and Ba (2015), one rounding an operation.

    `torch.optim.Adam` fuses products with sums, and may round the values at the end of a
    thread's share differently from the rest.
    """

    def __init__(self, theta: Tensor, epsilon: float) -> None:
        self.theta = theta
        self.epsilon = epsilon
        self.mean, self.square = torch.zeros_like(theta), torch.zeros_like(theta)
        self.steps = 0

    def step(self, gradient: Tensor, rate: float) -> None:
        self.steps += 1
        self.mean.mul_(MOMENTUM).add_(gradient * (1 - MOMENTUM))
        self.square.mul_(MEMORY).add_(gradient.square().mul_(1 - MEMORY))
        scale = self.square.sqrt().div_(math.sqrt(1 - MEMORY**self.steps)).add_(self.epsilon)
        self.theta.sub_((self.mean / scale).mul_(rate / (1 - MOMENTUM**self.steps)))
