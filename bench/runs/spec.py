"""One run's configuration: all that decides its measures, and nothing else."""

from dataclasses import asdict, dataclass, field
from typing import Any

from bench import hashing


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
    #: The options of the five plugins named above, and of `measures`, each under its name.
    options: dict[str, dict[str, Any]] = field(default_factory=dict)

    def section(self, name: str) -> dict[str, Any]:
        return self.options.get(name, {})

    @property
    def digest(self) -> str:
        """Equal for equal configurations, whatever the code or the data's content."""
        return hashing.digest(asdict(self))
