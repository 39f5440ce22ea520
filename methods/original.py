"""The baseline for doing nothing."""

from bench.core.options import NoOptions
from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.models.fitted import Fitted
from bench.unlearning.look import Look
from bench.unlearning.method import Method


class Original(Method[NoOptions]):
    """Ignores the request."""

    name = "original"
    label = "Original"
    look = Look("#777777", "x", "", ":")
    role = "original"
    needs_training = False

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        return fitted
