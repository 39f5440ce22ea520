"""Fine-tuning on the retained data."""

from dataclasses import dataclass

from bench.core.options import Range, option
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.models.model import Schedule
from bench.unlearning.look import Look
from bench.unlearning.method import EditingMethod, EditOptions


@dataclass(frozen=True)
class FinetuneOptions(EditOptions):
    epochs: int = option(1, "more epochs on the retained data", at_least=1, tune=Range(1, 8))
    rate: float = option(
        0.202, "multiplies their learning rates", above=0, tune=Range(0.2, 20, True)
    )


class Finetune(EditingMethod[FinetuneOptions]):
    """Trains a few more epochs on the retained data.

    They repeat the schedule's last epochs, with the same draws and falling rate, which keeps the
    model far nearer to its twin than fresh draws would.
    """

    name = "finetune"
    label = "Fine-tune"
    look = Look("#882255", ">", "----")
    Options = FinetuneOptions
    step_advice = "Lower {name}.rate."

    def edit(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        total = max(self.iterative.epochs, self.options.epochs)
        schedule = Schedule(total - self.options.epochs, total, total, self.options.rate)
        return self.iterative.train(retained, schedule, fitted)
