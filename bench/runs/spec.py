"""One run's configuration: all that decides its measures, and nothing else."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from bench.core import hashing

#: The keys and options that records of format 1 lack, each with the value that such a run had.
#: At that value they are no part of a run's digest, so an old folder's runs keep their identity.
_ADDED_KEYS = {"draws": "rows", "tuned": False}
_ADDED_OPTIONS: dict[str, dict[str, Any]] = {
    "measures": {
        "models": 16,
        "noise_ratio": True,
        "name_users": False,
        "only": [],
        "mask_seen": None,
    },
    "file": {"ordered": False, "where": [], "sequences": None},
    "synthetic": {"ordered": False},
    "ubpr": {"retries": 8, "damping_pairs": None},
    "ubpr_paper": {"retries": 0, "damping_pairs": None},
    "svd": {"unrated": "mean"},
}


@dataclass(frozen=True)
class RunSpec:
    """Names are the plugins' own spellings, and every default is filled in."""

    dataset: str
    model: str
    method: str
    split: str
    evaluate_on: str
    forget: str
    #: None where the request takes no ratio.
    forget_ratio: float | None
    requests: int
    seed: int
    audit: str
    device: str
    #: The options of the plugins above, of `measures` and of added measures, under their names.
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    draws: str = "rows"
    #: Whether tuned settings were asked for. The record's `traits` say whether there were any.
    tuned: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "RunSpec":
        """A stored specification of any format."""
        options = {
            name: values | _without(_ADDED_OPTIONS.get(name, {}), values)
            for name, values in stored["options"].items()
        }
        return replace(cls(**stored), options=options)

    def section(self, name: str) -> dict[str, Any]:
        return self.options.get(name, {})

    @property
    def digest(self) -> str:
        """Equal for equal configurations, whatever the code or the data's content."""
        options = {
            name: _changed(values, _ADDED_OPTIONS.get(name, {}))
            for name, values in self.options.items()
        }
        return hashing.digest(_changed(asdict(self), _ADDED_KEYS) | {"options": options})


def describe(spec: RunSpec) -> str:
    """A run in a few words."""
    ratio = "" if spec.forget_ratio is None else f" {100 * spec.forget_ratio:g}%"
    return f"{spec.method} on {spec.model}, {spec.dataset}, {spec.forget}{ratio}, seed {spec.seed}"


def _without(values: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in others}


def _changed(values: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    return {k: value for k, value in values.items() if k not in usual or value != usual[k]}
