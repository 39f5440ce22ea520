"""What a run faces, whatever its method: data, split and request."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bench.auditing.attack import Attack
from bench.auditing.design import Design
from bench.core.errors import InputError, unknown
from bench.core.hashing import digest
from bench.core.options import build
from bench.data.dataset import Data, Folders
from bench.data.histories import Inputs
from bench.data.interactions import Interactions
from bench.data.lookup import id_texts
from bench.data.request import Request, Selection
from bench.data.splits import Split
from bench.data.stream import Stream, Turn, turns_of, with_arrivals
from bench.measures.audit import Verdict
from bench.measures.catalogue import FAMILIES
from bench.measures.family import MeasureFamily
from bench.measures.findings import MeasureOptions
from bench.plugins.registry import Kind, Registry
from bench.runs.config import MEASURES
from bench.runs.spec import RunSpec
from bench.unlearning.method import Method


@dataclass(frozen=True)
class Scenario:
    data: Data
    selection: Selection
    seed: int
    options: MeasureOptions
    #: Whether the ids are those of the user's own people, or of real requesters.
    names_people: bool = False
    requests: int = 1

    @property
    def train(self) -> Interactions:
        return self.selection.split.train

    @property
    def test(self) -> Interactions:
        return self.selection.split.test

    @cached_property
    def request(self) -> Request:
        """All that is forgotten, as one request."""
        return self.stream.request(self.train, self.selection.positions)

    @cached_property
    def retained(self) -> Interactions:
        return self.request.retained()

    @cached_property
    def inputs(self) -> Inputs:
        """The histories that all of its models are given."""
        return Inputs(self.retained, self.train, self.selection.split.sessions)

    @cached_property
    def digest(self) -> str:
        chosen = (np.asarray(a, np.int64) for a in (self.selection.positions, self.selection.units))
        parts = self.selection.split.sessions, self.selection.events
        more: list[Any] = [part.digest for part in parts if part is not None]
        more += [] if self.selection.arrivals is None else [self.selection.arrivals]
        return digest(self.train.digest, self.test.digest, *chosen, *more)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.selection, self.requests, self.seed)

    @cached_property
    def stream(self) -> Stream:
        return Stream.of(self.selection, self.requests)

    @cached_property
    def start(self) -> Interactions:
        """The data that the first model is fitted on."""
        return self.stream.data(self.selection.positions[:0], 0)

    def queue(self, stops: Sequence[int] | None = None) -> Iterator[Turn]:
        if self.requests == 1 and self.selection.arrivals is None:
            return iter([Turn(1, None, self.request, self.retained)])
        return self.stream.queue(self.start, stops=stops)

    def until(self, done: int) -> "Scenario":
        """What has arrived, and what has been asked for, once `done` requests are served."""
        if done == self.requests:
            return self
        whole, stream = self.selection, self.stream
        served = turns_of(whole.n_units, self.requests)[whole.units] <= done
        train, positions = stream.data(whole.positions[:0], done), whole.positions[served]
        so_far = replace(
            whole,
            split=replace(whole.split, train=train),
            positions=train.find(self.train.users[positions], self.train.items[positions]),
            units=whole.units[served],
            events=whole.events and whole.events.take(stream.turns <= done),
            arrivals=None,
        )
        return replace(self, selection=so_far)


class Workbench:
    """Builds the parts of runs, and keeps the latest of each for the next run."""

    def __init__(self, registry: Registry, folders: Folders) -> None:
        self.registry, self.folders = registry, folders
        #: Stands for the sweep where a run's environment names none.
        self.token = uuid.uuid4().hex
        self._latest: dict[str, tuple[str, Any]] = {}

    def clear(self) -> None:
        self._latest.clear()

    def data(self, name: str, options: dict[str, Any]) -> Data:
        if not self._holds("data", key := digest(name, options)):
            loaded = self._plugin("dataset", name, options).load(self.folders)
            self._latest["data"] = key, loaded
        data: Data = self._latest["data"][1]
        return data

    def scenario(self, spec: RunSpec) -> Scenario:
        data = self.data(spec.dataset, spec.section(spec.dataset))
        _, split_key, request_key = scenario_keys(spec)
        if not self._holds("split", split_key):
            splitter = self._plugin("split", spec.split, spec.section(spec.split))
            made = splitter.split(data, spec.seed, spec.evaluate_on == "valid")
            self._latest["split"] = split_key, made
        if not self._holds("scenario", request_key):
            self._latest["scenario"] = (
                request_key,
                self._select(spec, data, self._latest["split"][1]),
            )
        scenario: Scenario = self._latest["scenario"][1]
        return scenario

    def method(self, spec: RunSpec) -> Method[Any]:
        model = self.registry.load("model", spec.model)
        recipe = model(build(model.Options, spec.section(spec.model)), spec.seed, spec.device)
        kind = self.registry.load("method", spec.method)
        options = build(kind.Options, spec.section(spec.method))
        method: Method[Any] = kind(recipe.drawing(spec.draws), options)
        return method

    def families(self, spec: RunSpec) -> list[MeasureFamily[Any]]:
        """The families of measures that a run computes."""
        kinds = self.registry.families()
        if only := spec.section(MEASURES).get("only"):
            homes = {one.name: kind for kind in kinds for one in kind.measures}
            homes |= dict.fromkeys(("verdict", "audit_attack"), Verdict)
            if strange := [name for name in only if name not in homes]:
                raise unknown("measure in measures.only", strange[0], homes)
            kinds = [kind for kind in kinds if kind in map(homes.get, only)]
        return [
            kind(
                build(
                    kind.Options, {} if kind in FAMILIES or kind.attack else spec.section(kind.name)
                )
            )
            for kind in kinds
        ]

    def attacks(self, spec: RunSpec) -> list[Attack[Any]]:
        """The attacks that a run's families read."""
        families = [type(family) for family in self.families(spec)]
        kinds = (
            one.attack for one in (self.registry.families() if Verdict in families else families)
        )
        return [
            kind(build(kind.Options, spec.section(kind.name), kind.name))
            for kind in kinds
            if kind and (spec.audit == "full" or not kind.slow)
        ]

    def _select(self, spec: RunSpec, data: Data, split: Split) -> Scenario:
        kind = self._plugin("forget", spec.forget, spec.section(spec.forget))
        selection: Selection = kind.select(data, split, spec.forget_ratio or 0.0, spec.seed)
        asked = f"forget={spec.forget}" + (f" forget_ratio={spec.forget_ratio}" * kind.uses_ratio)
        if not len(selection.positions):
            raise InputError(f"{asked} finds nothing to forget in the training data.")
        if len(selection.positions) == len(selection.split.train):
            raise InputError(f"{asked} leaves no training data.")
        if spec.requests > selection.n_units:
            raise InputError(
                f"requests={spec.requests} is more than the {selection.n_units} units that {asked} "
                "forgets. Lower requests, or forget more."
            )
        if spec.arrivals:
            selection = with_arrivals(selection, spec.arrivals, spec.requests)
        options = build(MeasureOptions, spec.section(MEASURES))
        if options.tsne_user is not None:
            (user,) = id_texts([options.tsne_user], "measures.tsne_user", split.train.user_ids)
            options = replace(options, tsne_user=user)
        if options.tsne_user is not None and options.tsne_user not in split.train.user_ids:
            raise InputError(f"measures.tsne_user: the data has no user {options.tsne_user!r}.")
        public = kind.uses_ratio and self.registry.load("dataset", spec.dataset).public
        return Scenario(data, selection, spec.seed, options, not public, spec.requests)

    def _holds(self, part: str, key: str) -> bool:
        """Whether the kept part is the wanted one. If not, it and what was built on it go."""
        if part in self._latest and self._latest[part][0] == key:
            return True
        parts = ("data", "split", "scenario")
        for stale in parts[parts.index(part) :]:
            self._latest.pop(stale, None)
        return False

    def _plugin(self, kind: Kind, name: str, options: dict[str, Any]) -> Any:
        plugin = self.registry.load(kind, name)
        return plugin(build(plugin.Options, options, name))


def scenario_keys(spec: RunSpec) -> tuple[str, str, str]:
    """Equal for runs that share their data, their split, and their request."""
    data = digest(spec.dataset, spec.section(spec.dataset))
    split = digest(data, spec.split, spec.section(spec.split), spec.seed, spec.evaluate_on)
    request = [spec.forget, spec.section(spec.forget), spec.forget_ratio, spec.requests]
    return data, split, digest(split, request, spec.arrivals, spec.section(MEASURES))
