"""One user among their items, before and after each method."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bench.core.arrays import Array
from bench.measures.preference import Embedding
from bench.report.caveats import about_reset
from bench.report.figures import panels
from bench.report.figures.panels import Drawing
from bench.report.groups import Scene
from bench.report.style import TWO_COLUMNS
from bench.report.tables import common_seed

# Drawn in this order, so that the user lies on top.
_KINDS: dict[str, dict[str, Any]] = {
    "sampled negative": {"marker": "^", "color": "#999999", "mfc": "none", "markersize": 3},
    "retained positive": {"marker": "s", "color": "#0072B2", "mfc": "none", "markersize": 3},
    "forgotten positive": {"marker": "s", "color": "#000000", "markersize": 3},
    "user": {"marker": "o", "color": "#D7191C", "mec": "white", "markersize": 6.5},
}


def tsne(scene: Scene) -> Drawing | None:
    """Two panels per method, from the largest ratio and one seed."""
    group = scene.groups[-1]
    seed = common_seed(group)
    stored = {
        series: series.runs[seed].details["embedding"]
        for series in group.series
        if seed in series.runs and "embedding" in series.runs[seed].details
    }
    if not stored:
        return None
    present = {kind for embedding in stored.values() for kind in _kinds(embedding)}
    legend = [Line2D([], [], ls="", label=k, **look) for k, look in _KINDS.items() if k in present]
    if any(map(about_reset, stored)):
        legend.insert(0, Line2D([], [], ls="", label="† owed to the reset of the user"))
    across = 2 if len(stored) in (1, 2, 4) else 3
    width = TWO_COLUMNS / across
    figure, axes = panels.grid(
        2 * len(stored), columns=2 * across, height=width / 2 + 0.3, legend=legend[::-1]
    )
    numbers = []
    for place, (series, embedding) in enumerate(stored.items()):
        kinds, places = _kinds(embedding), joint_embedding(embedding)
        stages = {"before": embedding["pnpr_before"], "after": embedding["pnpr_after"]}
        for half, (stage, pnpr) in enumerate(stages.items()):
            panel = axes[2 * place + half]
            _scatter(panel, kinds, places, half)
            panel.set_title(panels.wrapped(f"{series.label}, {stage}", width / 2), pad=2)
            reset = " †" if half and about_reset(series) else ""
            panel.set_xlabel("" if pnpr is None else f"PNPR {pnpr:.2f}{reset}", labelpad=2)
            numbers += [
                panels.point(group, series, stage=stage, kind=kind, x=x, y=y, pnpr=pnpr)
                for kind, (x, y) in zip(kinds, places[half].tolist(), strict=True)
            ]
    users = ", ".join(dict.fromkeys(embedding["user"] for embedding in stored.values()))
    resets = dict.fromkeys(f" † {note}" for series in stored for note in about_reset(series))
    caption = (
        f"t-SNE of user {users} and their items: {scene.title}, {group.ratio}, seed {seed}. "
        "A method's two panels share one embedding; different methods' do not compare. It is an "
        "illustration: the PNPR of the user's forgotten pairs is under each panel."
    )
    return Drawing(figure, caption + "".join(resets), numbers)


def joint_embedding(embedding: Embedding) -> Array:
    """Places of shape (2, vectors, 2): before and after, from one seeded t-SNE."""
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    vectors = np.array([*embedding["before"], *embedding["after"]])
    # A vector that did not change is embedded once, so that it does not seem to move.
    unique, rows = np.unique(vectors, axis=0, return_inverse=True)
    if len(unique) < 3:
        places = np.eye(2)[: len(unique)]
    else:
        perplexity = min(20, (len(unique) - 1) / 2)
        model = TSNE(
            perplexity=perplexity, init="random", method="exact", max_iter=400, random_state=0
        )
        # On a hundred points, threads cost more than they save.
        with threadpool_limits(1):
            places = model.fit_transform(unique / np.abs(unique).max())
    return np.asarray(places[rows.ravel()]).reshape(2, -1, 2)


def _kinds(embedding: Embedding) -> list[str]:
    positives = [
        f"{'forgotten' if lost else 'retained'} positive" for lost in embedding["forgotten"]
    ]
    n_negatives = len(embedding["before"]) - len(positives) - 1
    return ["user", *positives, *["sampled negative"] * n_negatives]


def _scatter(panel: Axes, kinds: list[str], places: Array, half: int) -> None:
    for kind, look in _KINDS.items():
        chosen = places[half][[found == kind for found in kinds]]
        panel.plot(*chosen.T, linestyle="", markeredgewidth=0.5, **look)
    low, high = places.min(axis=(0, 1)), places.max(axis=(0, 1))
    room = 0.08 * (high - low) + 1e-6
    xlim, ylim = zip(low - room, high + room, strict=True)
    panel.set(xticks=[], yticks=[], xlim=xlim, ylim=ylim)
    panel.spines[:].set(visible=True, color="#BBBBBB")
