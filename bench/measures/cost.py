"""Time, storage and memory."""

from bench.core.options import NoOptions
from bench.measures.family import Best, Measure, MeasuredRun, MeasureFamily
from bench.measures.findings import Findings

_NO_FIT = "the vectors were trained elsewhere, so there is no twin"
_NOTHING = "nothing is done"


def _reading(name: str, label: str, meaning: str, best: Best = "lower") -> Measure:
    return Measure(name, label, "cost", best, meaning, machine=True)


class TrainingTime(MeasureFamily[NoOptions]):
    """Apart from the other costs, since it needs no Retrain to compare with."""

    name = "training"
    position = 99
    measures = (
        _reading("fit_seconds", "Fit (s)", "Time to fit on all training data, with any plan."),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        found.set("fit_seconds", run.fit_seconds, _NO_FIT)


class Cost(MeasureFamily[NoOptions]):
    """The clock's readings, and the size of the state."""

    name = "cost"
    position = 100
    measures = (
        _reading("unlearn_seconds", "Unlearn (s)", "Time of `unlearn`; in a queue, the mean."),
        _reading(
            "serve_seconds",
            "Serve (s)",
            "Time from a request to a first recommendation, with the data and its indexes ready "
            "for the next request.",
        ),
        _reading(
            "retrain_seconds",
            "Retrain (s)",
            "Time to fit the plain model on the retained data, with the same machine and threads.",
        ),
        _reading("speedup", "Speed-up", "Retrain's time over the time of `unlearn`.", "higher"),
        _reading(
            "parallel_seconds",
            "Parallel (s)",
            "Time of `unlearn` if every shard had a machine of its own.",
        ),
        Measure(
            "stored_bytes",
            "Stored (bytes)",
            "cost",
            "lower",
            "All that must be kept to serve and to unlearn, the training data aside.",
        ),
        _reading("peak_rss_bytes", "Peak memory (bytes)", "Most resident memory during the run."),
    )

    def measure(self, run: MeasuredRun, found: Findings) -> None:
        seconds = run.timings()
        found.set("unlearn_seconds", seconds.unlearn, _NOTHING)
        found.set("serve_seconds", seconds.serve, _NOTHING)
        found.set("retrain_seconds", seconds.retrain, _NO_FIT)
        speedup = seconds.retrain / seconds.unlearn if seconds.retrain and seconds.unlearn else None
        found.set("speedup", speedup, _NOTHING if seconds.retrain else _NO_FIT)
        if untimed := found.details.get("audit", {}).get("untimed"):
            for name in ("unlearn_seconds", "serve_seconds", "speedup"):
                found.set(name, None, untimed)
        found.set("parallel_seconds", seconds.parallel, "the method has no shards")
        size = None if run.unlearned_state.opaque else run.unlearned.nbytes
        found.set("stored_bytes", size, "the model is an object that cannot be looked into")
        found.set("peak_rss_bytes", run.peak_memory(), "this system does not tell")
