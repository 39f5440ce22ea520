"""The yardstick for doing nothing."""

from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.method import Method
from bench.models.fitted import Fitted
from bench.options import NoOptions


class Original(Method[NoOptions]):
    """Ignores the request."""

    name = "original"
    label = "Original"
    role = "original"

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        return fitted
