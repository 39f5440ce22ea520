"""Every measure, once: its column, what is best, and what it means.

Tables, verdicts and the regression check all read this.
"""

from dataclasses import dataclass
from typing import Literal

KS = (1, 5, 10, 20, 25, 30, 40, 50, 60, 80, 100)
SAMPLED_NEGATIVES = 99

#: `twin` is nearest to the value of the Retrain row.
Best = Literal["higher", "lower", "twin"]
Group = Literal["utility", "forgetting", "cost"]


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    group: Group
    best: Best
    meaning: str
    #: Depends on the machine and its load, so it is not repeatable.
    machine: bool = False


_RANKING = {
    "hr": ("HR", "Share of users with a test item in their top K of the whole catalogue."),
    "recall": ("Recall", "Share of a user's test items in their top K of the whole catalogue."),
    "ndcg": ("NDCG", "Discounted gain of the test items in the top K, over the best possible."),
    "sampled_hr": ("Sampled HR", "HR of a test item among 99 items the user never touched."),
    "sampled_ndcg": ("Sampled NDCG", "NDCG of a test item among 99 items the user never touched."),
}
_UTILITY: list[tuple[str, str, Best, str]] = [
    *(
        (f"{name}@{k}", f"{label}@{k}", "higher", meaning)
        for name, (label, meaning) in _RANKING.items()
        for k in KS
    ),
    ("activity_gap", "Activity gap", "twin",
     "NDCG@10 of the most active 5% of users minus that of the rest."),
    ("mae", "MAE", "lower", "Mean absolute error of the predicted test ratings."),
    ("rmse", "RMSE", "lower", "Root mean square error of the predicted test ratings."),
    ("privacy_level", "Privacy level", "higher",
     "How wide a range a training rating can still lie in, given the model's value for it."),
    ("privacy_loss", "Privacy loss", "lower",
     "Share of that range which the model's value gives away. No measure of forgetting."),
]  # fmt: skip
_FORGETTING: list[tuple[str, str, Best, str]] = [
    ("influence_removed", "Influence removed", "twin",
     "Share of the forgotten pairs' mean lift over the twin that is gone: 0 if nothing was done, "
     "1 if exact. Above 1 is over-forgetting, which also gives the pairs away."),
    ("twin_gap_closed", "Twin gap closed", "higher",
     "How much nearer to the twin's the forgotten pairs' scores came, pair by pair: 0 if nothing "
     "was done, 1 if exact. It measures fidelity and is no proof of privacy."),
    ("neighbour_gap_closed", "Neighbour gap closed", "higher",
     "The same over retained pairs that share a user or an item with a forgotten one. Hiding the "
     "forgotten pairs leaves it at 0; below 0 is collateral damage."),
    ("pnpr", "PNPR", "twin",
     "Positive-negative preference ratio of the forgotten pairs: above 1 while they are preferred "
     "to unseen items. Retrain's is 1 only when whole users go."),
    ("pair_auc", "Pair AUC", "twin",
     "How often a forgotten pair outscores an unseen item of the same user."),
    ("forgotten_in_top10", "Forgotten in top 10", "twin",
     "Share of the forgotten pairs in their user's top 10, with only retained pairs masked."),
    ("mia_auc", "Attack AUC", "twin",
     "How well an attacker with shadow models tells the unlearned model from its twin on the "
     "forgotten pairs; 0.5 is chance."),
    ("mia_tpr_at_1pct", "Attack TPR at 1%", "twin",
     "Share of the forgotten pairs that the attacker finds at 1% false alarms; 0.01 is chance."),
    ("target_rank", "Target rank", "twin", "Median rank of the pushed items over real users."),
    ("target_exposure", "Target exposure", "twin",
     "Share of users with a pushed or sensitive item in their top 10."),
]  # fmt: skip
_COST: list[tuple[str, str, Best, str]] = [
    ("fit_seconds", "Fit (s)", "lower", "Time to fit on all training data, with any plan."),
    ("unlearn_seconds", "Unlearn (s)", "lower", "Time to serve a request; in a queue, the mean."),
    ("retrain_seconds", "Retrain (s)", "lower",
     "Time to fit the plain model on the retained data, with the same machine and threads."),
    ("speedup", "Speed-up", "higher", "Retrain's time over the time to serve a request."),
    ("parallel_seconds", "Parallel (s)", "lower",
     "Time to serve a request if every shard had a machine of its own."),
    ("stored_bytes", "Stored (bytes)", "lower",
     "All that must be kept to serve and to unlearn, the training data aside."),
    ("peak_rss_bytes", "Peak memory (bytes)", "lower", "Most resident memory during the run."),
]  # fmt: skip
_GROUPS: dict[Group, list[tuple[str, str, Best, str]]] = {
    "utility": _UTILITY,
    "forgetting": _FORGETTING,
    "cost": _COST,
}

#: In the order of the columns of `results.csv`.
MEASURES: dict[str, Measure] = {
    name: Measure(name, label, group, best, meaning, group == "cost" and name != "stored_bytes")
    for group, rows in _GROUPS.items()
    for name, label, best, meaning in rows
}
