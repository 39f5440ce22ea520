"""Adam over batches of whole users, in which every event predicts the next."""

from typing import Any

import numpy as np
import torch

from bench.core import hashing
from bench.core.arrays import Floats
from bench.core.errors import NumericalError
from bench.data.events import Events
from bench.data.interactions import Interactions
from bench.models.model import Model, Schedule
from bench.models.pytorch.devices import upload
from bench.models.pytorch.training import TorchAdam
from bench.models.sequence.encoder import Encoder
from bench.models.sequence.softmax import add_softmax_gradient
from bench.models.sequence.windows import training_windows


def descend(
    model: Model[Any],
    encoder: Encoder,
    data: Interactions,
    schedule: Schedule,
    linear: Floats | None = None,
) -> None:
    """Train the encoder's θ in place, with any `linear` term in the loss.

    A user's batch, an event's dropout and a step's negatives are hashes that no other data enters.
    The loss is a sum and an epoch has a fixed number of steps, so a deletion rescales nothing.
    """
    options, events, device = model.options, Events.of(data), encoder.device
    windows = training_windows(events.users, options.length)
    users, items = model.subjects(data.user_ids, events.users), model.subjects(data.item_ids)
    adam, gradient = TorchAdam(encoder.theta, options.epsilon), torch.zeros_like(encoder.theta)
    for parameter, view in zip(encoder.parameters, views := encoder.split(gradient), strict=True):
        parameter.grad = view
    share = None if linear is None else upload(linear / options.batches, device)
    for epoch in range(schedule.start, schedule.stop):
        batch_key, dropout_key, negatives_key = (
            hashing.key(model.seed, "sequence", purpose, epoch)
            for purpose in ("batch", "dropout", "negatives")
        )
        batches = hashing.integers(batch_key, options.batches, users[windows.starts])
        bits = hashing.draw(dropout_key, users, items[events.items], events.later)
        for number in range(options.batches):
            gradient.zero_()
            negatives = None
            if data.n_items >= 2 * options.negatives:
                draws = hashing.draw(negatives_key, number, items)
                lowest = np.argpartition(draws, options.negatives)[: options.negatives]
                negatives = upload(np.sort(lowest), device)
            own = windows.take(batches == number)
            for at, vectors in encoder.each_event(events.items, own, bits):
                targets = upload(events.items[at + 1], device)
                pull = add_softmax_gradient(vectors, targets, encoder.table, negatives, views[0])
                vectors.backward(pull)
            if share is not None:
                gradient += share
            left = 1 - (epoch + number / options.batches) / schedule.total
            rate = options.learning_rate * schedule.rate * left
            if options.weight_decay:
                encoder.theta.mul_(1 - rate * options.weight_decay)
            adam.step(gradient, rate)
        if not encoder.theta.isfinite().all():
            raise NumericalError(
                f"Training {model.name} gave NaN or infinite values in epoch {epoch + 1}. "
                f"Lower {model.name}.learning_rate."
            )
