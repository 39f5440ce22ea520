"""One user among their items, before and after each method.

The user is at the centre. An item's distance follows the model's score, and its direction comes
from t-SNE of the item vectors before the request. Plain t-SNE keeps an item among its neighbours
when its score falls, so it cannot tell retraining from doing nothing.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bench.core import hashing
from bench.core.arrays import Array
from bench.measures.preference import Embedding
from bench.report.caveats import about_reset
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Scene, Series, split_by
from bench.report.scene_tables import common_seed

_FORGOTTEN = "forgotten positive"
# Drawn in this order, so that the user lies on top.
_KINDS: dict[str, dict[str, Any]] = {
    "sampled negative": {"marker": "^", "color": "#999999", "mfc": "none", "markersize": 3},
    "retained positive": {"marker": "s", "color": "#0072B2", "mfc": "none", "markersize": 3},
    _FORGOTTEN: {"marker": "s", "color": "#000000", "markersize": 3.5},
    "user": {"marker": "o", "color": "#D7191C", "mec": "white", "markersize": 6.5},
}
_ARROW = "#D55E00"
#: The length of Retrain's longest arrow, and of any, where the farthest item lies at 1.
_USUAL_ARROW, _LONGEST_ARROW = 0.45, 0.9
_NEAREST = 0.12


def tsne(scene: Scene) -> Drawing | None:
    """A panel for each starting model and for each method, from the largest ratio and one seed."""
    group = scene.groups[-1]
    seed = common_seed(group)
    stored: dict[Series, Embedding] = {
        series: series.runs[seed].details["embedding"]
        for series in group.series
        if seed in series.runs and "embedding" in series.runs[seed].details
    }
    if not stored:
        return None
    starts = split_by(stored, lambda series: hashing.digest(stored[series]["before"]))
    present = {kind for embedding in stored.values() for kind in _kinds(embedding)}
    legend = [Line2D([], [], ls="", label=k, **look) for k, look in _KINDS.items() if k in present]
    arrow: dict[str, Any] = {"color": _ARROW, "linestyle": "", "markersize": 10}
    legend = [
        *legend[::-1],
        Line2D([], [], label="change in its score", marker=r"$\rightarrow$", **arrow),
    ]
    if any(map(about_reset, stored)):
        legend.append(Line2D([], [], ls="", label="† owed to the reset of the user"))
    n_panels = len(starts) + sum(series.role.acts for series in stored)
    figure, axes = panels.grid(n_panels, columns=4, least=1.3, height=1.95, legend=legend)
    free, numbers = iter(axes), []
    for same in starts:
        first = stored[same[0]]
        kinds, (before, *afters) = _kinds(first), joint_embedding(*(stored[one] for one in same))
        name = "Before" if same is starts[0] else f"{same[0].label}, before"
        _scatter(next(free), name, kinds, before, _pnpr(first["pnpr_before"]))
        lost = np.array(kinds) == _FORGOTTEN
        falls = {one: -np.diff(_scores(stored[one]), axis=0)[0, lost[1:]] for one in same}
        twins = [one for one in same if one.role.retrained] or same
        usual = max(np.abs(falls[one]).max(initial=0) for one in twins) or 1
        for series, after in zip(same, afters, strict=True):
            pnpr = stored[series]["pnpr_after"]
            if series.role.acts:
                note = _pnpr(pnpr) + " †" * bool(about_reset(series))
                _scatter(panel := next(free), f"{series.label}, after", kinds, after, note)
                _arrows(panel, before[lost], falls[series] / usual)
            stages = ("before", before, first["pnpr_before"]), ("after", after, pnpr)
            numbers += [
                panels.point(group, series, stage=stage, kind=kind, x=x, y=y, pnpr=ratio)
                for stage, places, ratio in stages
                for kind, (x, y) in zip(kinds, places.tolist(), strict=True)
            ]
    users = ", ".join(dict.fromkeys(embedding["user"] for embedding in stored.values()))
    resets = dict.fromkeys(f" † {note}" for series in stored for note in about_reset(series))
    caption = (
        f"User {users} and their items: {scene.title}, {group.ratio}, seed {seed}. The higher an "
        "item's score, the nearer it lies to the user; its direction is from t-SNE of the item "
        "vectors. Arrows magnify the change in the forgotten items' scores, and point away from "
        "the user for a fall. Methods that start from one model share its layout and its arrows' "
        "scale. Under each panel is the PNPR of the user's forgotten pairs."
    )
    return Drawing(figure, caption + "".join(resets), numbers)


def joint_embedding(embedding: Embedding, *others: Embedding) -> Array:
    """Places of shape (2 + len(others), vectors, 2): before, and after each method.

    All must have the same vectors before. An item's distance is the rank that its score would
    have had before, so that the items are spread evenly.
    """
    scores = np.array([_scores(embedding)[0], *(_scores(one)[1] for one in (embedding, *others))])
    marks = np.unique([*scores[0], scores.min(), scores.max()])
    radii = np.interp(scores, marks, np.linspace(1, _NEAREST, len(marks)))
    angles = _angles(np.array(embedding["before"])[1:])
    places = radii[:, :, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.pad(places, ((0, 0), (1, 0), (0, 0)))


def _scores(embedding: Embedding) -> Array:
    """Before and after, less the unseen items' mean, since a common shift changes no ranking."""
    stages = np.array(embedding["before"]), np.array(embedding["after"])
    scores = np.array(embedding.get("scores") or [one[1:] @ one[0] for one in stages])
    unseen = scores[:, len(embedding["forgotten"]) :]
    return np.asarray(scores - unseen.mean(axis=1, keepdims=True) if unseen.size else scores)


def _angles(items: Array) -> Array:
    """Evenly spaced, in the order in which the items lie around the centre of their t-SNE."""
    order = np.arange(len(items))
    if len(np.unique(items, axis=0)) > 3:
        from sklearn.manifold import TSNE
        from threadpoolctl import threadpool_limits

        perplexity = min(15, (len(items) - 1) / 2)
        model = TSNE(
            perplexity=perplexity, init="random", method="exact", max_iter=300, random_state=0
        )
        # On so few points, threads cost more than they save.
        with threadpool_limits(1):
            places = model.fit_transform(items / np.abs(items).max())
        x, y = (places - places.mean(axis=0)).T
        order = np.argsort(np.argsort(np.arctan2(y, x), kind="stable"))
    return np.asarray(2 * np.pi * order / len(items))


def _kinds(embedding: Embedding) -> list[str]:
    positives = [_FORGOTTEN if lost else "retained positive" for lost in embedding["forgotten"]]
    n_negatives = len(embedding["before"]) - len(positives) - 1
    return ["user", *positives, *["sampled negative"] * n_negatives]


def _pnpr(value: float | None) -> str:
    return "" if value is None else f"PNPR {value:.2f}"


def _scatter(panel: Axes, title: str, kinds: list[str], places: Array, note: str) -> None:
    for kind, look in _KINDS.items():
        panel.plot(*places[np.array(kinds) == kind].T, linestyle="", markeredgewidth=0.5, **look)
    panel.set(xticks=[], yticks=[], xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
    panel.set_xlabel(note, labelpad=2)
    panel.spines[:].set(visible=True, color="#BBBBBB")
    panels.title(panel, title)


def _arrows(panel: Axes, starts: Array, falls: Array) -> None:
    """Away from the user for a score that fell. One deletion moves an item too little to see."""
    lengths = np.clip(_USUAL_ARROW * falls, -_LONGEST_ARROW, _LONGEST_ARROW)
    steps = starts * (lengths / np.linalg.norm(starts, axis=1))[:, None]
    if len(starts):
        size: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.014}
        panel.quiver(*starts.T, *steps.T, color=_ARROW, minlength=0, **size)
