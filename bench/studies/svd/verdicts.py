"""What the paper reports beside what was measured. Every verdict follows from the numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.studies.svd.figures import LABELS
from bench.studies.svd.trials import UPDATES, Results


@dataclass(frozen=True)
class Verdict:
    dataset: str
    subject: str
    published: str
    ours: str
    #: When ours counts as matching.
    rule: str
    matches: bool


def figure_verdicts(results: Results) -> Iterator[Verdict]:
    """On the paper's best rank and its MAEs."""
    for name, source in results.settings.datasets.items():
        plan, published = results.plan(name), source.published
        by_rank = {k: results.mean(name, trial, "mae") for k, trial in plan.by_rank().items()}
        best = min(by_rank, key=by_rank.__getitem__)
        ranks = str(source.rank), str(best)
        yield Verdict(source.label, "Best rank k", *ranks, "equal", best == source.rank)
        base, paper_base, limits = by_rank[source.rank], published["none"], source.tolerance
        yield Verdict(
            source.label,
            f"{LABELS['none']}: MAE",
            f"{paper_base:.4f}",
            f"{base:.4f}",
            f"within {limits['none']:g}",
            abs(base - paper_base) <= limits["none"],
        )
        for update in UPDATES:
            paper, ours = published[update], results.mean(name, plan.usual(update), "mae")
            yield Verdict(
                source.label,
                f"{LABELS[update]}: MAE (change from the full SVD's)",
                f"{paper:.4f} ({paper - paper_base:+z.4f})",
                f"{ours:.4f} ({ours - base:+z.4f})",
                f"within {limits['update']:g} ({limits['change']:g})",
                abs(ours - paper) <= limits["update"]
                and abs((ours - base) - (paper - paper_base)) <= limits["change"],
            )


def claim_verdicts(results: Results) -> Iterator[Verdict]:
    """On what the paper says in words."""
    for name, source in results.settings.datasets.items():
        plan, flat = results.plan(name), results.settings.flat
        rows, columns = (results.mean(name, plan.usual(u), "privacy_level") for u in UPDATES)
        yield Verdict(
            source.label,
            "Privacy level",
            "higher for rows than for columns",
            f"{rows:.3f} and {columns:.3f}",
            "the first is higher",
            rows > columns,
        )
        for update in UPDATES:
            maes = [results.mean(name, t, "mae") for t in plan.by_batch_share(update).values()]
            yield Verdict(
                source.label,
                f"{LABELS[update]}: MAE against ρ₂",
                "flat",
                f"{min(maes):.4f} to {max(maes):.4f}",
                f"spans under {flat:.1%}",
                max(maes) - min(maes) < flat * min(maes),
            )
            yield from _noise_verdicts(results, name, update)


def _noise_verdicts(results: Results, name: str, update: str) -> Iterator[Verdict]:
    trials = results.plan(name).by_noise(update)
    most, least = max(trials), min(trials)
    mostly_mean = max(trials, key=lambda noise: noise[0] - noise[1])
    mostly_spread = max(trials, key=lambda noise: noise[1] - noise[0])
    for claim, above, below in (
        ("raises MAE and privacy", most, least),
        ("its mean matters more than its deviation", mostly_mean, mostly_spread),
    ):
        mae, level = (
            results.mean(name, trials[above], measure) - results.mean(name, trials[below], measure)
            for measure in ("mae", "privacy_level")
        )
        yield Verdict(
            results.settings.datasets[name].label,
            f"{LABELS[update]}: noise",
            claim,
            f"MAE {mae:+z.4f}, level {level:+z.3f}",
            f"both are higher at ({above[0]:g}, {above[1]:g}) than at ({below[0]:g}, {below[1]:g})",
            mae > 0 and level > 0,
        )
