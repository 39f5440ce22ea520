"""Which methods run on which models, as their own checks say."""

from bench.core.errors import InputError, Unsupported
from bench.runs.config import Config
from bench.runs.scenario import Workbench

_DATA = {"synthetic.users": 200, "synthetic.items": 200, "synthetic.interactions": 4000}


def compatibility(workbench: Workbench) -> dict[str, dict[str, str]]:
    """For each method and each model, why they do not go together, or "" if they do.

    A reason says "it" for the method, and "the model" for the model.
    """
    registry = workbench.registry
    models = [entry.name for entry in registry.entries("model")]
    return {
        entry.name: {model: _obstacle(workbench, entry.name, model) for model in models}
        for entry in registry.entries("method")
    }


def _obstacle(workbench: Workbench, method: str, model: str) -> str:
    config = Config(_DATA | {"method": method, "model": model}, workbench.registry)
    try:
        spec = config.spec("leave_last")
        if spec.model != model:
            return f"it always runs on {spec.model}"
        # The model's own check is left out: it asks for its kind of data, or for its library.
        workbench.method(spec).check(workbench.scenario(spec).train)
    except (Unsupported, InputError) as error:
        reason = str(error).removesuffix(f", not {model}")
        words = {method: "it", model: "the model"}
        return " ".join(words.get(word, word) for word in reason.split())
    return ""
