"""The deletion code that comes with a model from elsewhere."""

import copy
from typing import Any, ClassVar

from bench import Addition, Fitted, Interactions, Look, Method, NoOptions, Request, Unsupported
from bench.models.external.contract import ExternalModel


class Own(Method[NoOptions]):
    """Runs your own deletion code: `command.unlearn`, or `unlearn=` of `bench.audit`."""

    name = "own"
    label = "Your deletion"
    look = Look("#332288", "*", "++..")
    #: Which of the model's procedures it runs.
    procedure: ClassVar[str] = "own"

    def check(self, train: Interactions) -> None:
        if self.procedure not in self._external.procedures:
            raise Unsupported(f"{self.name} needs deletion code, such as command.unlearn")

    def handed(self, fitted: Fitted) -> Fitted:
        state = copy.copy(fitted)
        vars(state)["spare"] = self._external.copied(fitted)
        return state

    def unlearn(self, fitted: Fitted, request: Request, retained: Interactions) -> Fitted:
        if not len(request):
            return fitted
        own = (
            vars(fitted).pop("spare") if "spare" in vars(fitted) else self._external.copied(fitted)
        )
        return self._external.deleted(self.procedure, own, request, retained)

    def learn(self, fitted: Fitted, addition: Addition) -> Fitted:
        return self.fit(addition.after)

    @property
    def _external(self) -> ExternalModel[Any]:
        if not isinstance(self.model, ExternalModel):
            raise Unsupported(
                f"{self.name} needs a model with deletion code, not {self.model.name}"
            )
        return self.model
