"""The study's settings and the published figures, from conf/study/svd.yaml."""

from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from omegaconf import OmegaConf


@dataclass
class Source:
    """How one data set is used, and what the paper reports on it."""

    label: str
    scale: list[float]
    #: `fold` numbers the data set's own folds; `random` numbers seeds.
    split: str
    splits: list[int]
    repeats: int
    published: dict[str, float]
    tolerance: dict[str, float]
    other_splits: list[int] = field(default_factory=list)
    test_share: float = 0.2

    @property
    def rank(self) -> int:
        return int(self.published["rank"])


@dataclass
class Settings:
    start_share: float
    start_shares: list[float]
    batches: int
    batch_counts: list[int]
    ranks: list[int]
    noise: list[list[float]]
    noise_batches: int
    flat: float
    datasets: dict[str, Source]
    quick: bool = False


def load_settings(quick: bool) -> Settings:
    text = (resources.files("bench.conf") / "study" / "svd.yaml").read_text("utf-8")
    given: Any = OmegaConf.create(text)
    fewer = given.pop("quick")
    merged = OmegaConf.merge(Settings, given, fewer if quick else {}, {"quick": quick})
    settings = OmegaConf.to_object(merged)
    assert isinstance(settings, Settings)
    return settings
