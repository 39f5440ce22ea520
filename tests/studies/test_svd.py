import csv
from dataclasses import replace

import numpy as np
import pytest

from bench.data.dataset import Folders
from bench.data.interactions import Interactions
from bench.data.splits import Split
from bench.studies import svd
from bench.studies.svd.ratings import load_split
from bench.studies.svd.settings import load_settings
from bench.studies.svd.trials import Plan, Results, Trial, Trials, run_trials
from bench.studies.svd.verdicts import claim_verdicts, figure_verdicts


def small_split(seed=100):
    rng = np.random.default_rng(seed)
    users, items = np.nonzero(rng.random((70, 56)) < 0.5)
    pairs = Interactions.from_rows(users, items, 70, 56, rng.integers(1, 6, len(users)))
    held = rng.random(len(pairs)) < 0.2
    return Split(pairs.take(~held), pairs.take(held))


@pytest.fixture
def settings():
    quick = load_settings(quick=True)
    return replace(quick, datasets={"ml-100k": quick.datasets["ml-100k"]})


def test_the_study_writes_its_page_figures_and_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.studies.svd.ratings.load_split", lambda *_: small_split())
    said = []
    page = svd.run(tmp_path, Folders.choose(), True, said.append).read_text("utf-8")
    assert len(said) == 2
    # Random ratings cannot give the published MAE.
    assert "- MovieLens-100K. Full SVD: MAE. Published: 0.7769." in page.split("## Tables")[0]
    for name in ("mae_by_rank", "by_batch_share", "by_start_share"):
        assert f"(figures/{name}.png)" in page
        pdf = (tmp_path / "figures" / f"{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf

    def rows(name):
        return list(csv.DictReader((tmp_path / name).read_text("utf-8").splitlines()))

    drawn = {row["value"] for row in rows("figures/mae_by_rank.csv")}
    measured = {row["mae"] for row in rows("trials.csv") if row["update"] == "none"}
    assert drawn == measured | {"0.7769", "3.2871"}
    assert len(rows("tables/noise.csv")) == 10


def test_a_stopped_study_runs_only_what_is_missing(tmp_path, settings, monkeypatch):
    measure, ran, stop_at = Trials.measure, [], [5]

    def counted(self, trial):
        if len(ran) in stop_at:
            raise KeyboardInterrupt(stop_at.pop())
        ran.append(trial)
        return measure(self, trial)

    def run(seed=100):
        return run_trials(settings, {("ml-100k", 2): small_split(seed)}, tmp_path, lambda _: None)

    monkeypatch.setattr(Trials, "measure", counted)
    with pytest.raises(KeyboardInterrupt):
        run()
    results = run()
    planned = results.plan("ml-100k").trials()
    assert ran == planned
    assert run() == results
    next(tmp_path.iterdir()).write_text("{")
    run()
    assert len(ran) == len(planned) + 1
    run(seed=101)
    assert len(ran) == 2 * len(planned) + 1


def test_verdicts_follow_the_numbers(settings):
    plan = Plan(settings, settings.datasets["ml-100k"])

    def as_published(trial):
        more = trial.noise_mean / 10 + trial.noise_std / 20
        mae = plan.source.published[trial.update] + abs(trial.rank - 13) / 100 + more
        return {"mae": mae, "privacy_level": 3 + (trial.update == "rows") + more}

    def misses(changed=None, **values):
        outcomes = {
            ("ml-100k", 2, t): as_published(t) | (values if t == changed else {})
            for t in plan.trials()
        }
        results = Results(settings, outcomes)
        verdicts = *figure_verdicts(results), *claim_verdicts(results)
        return [verdict.subject.partition(" (")[0] for verdict in verdicts if not verdict.matches]

    assert misses() == []
    assert misses(plan.by_rank()[5], mae=0.7) == ["Best rank k"]
    assert misses(plan.usual("none"), mae=0.7772) == ["Full SVD: MAE"]
    assert misses(plan.usual("rows"), mae=0.7957) == ["Row update: MAE"]
    assert misses(plan.usual("rows"), privacy_level=2) == ["Privacy level"]
    assert misses(plan.by_batch_share("rows")[1], mae=0.78) == ["Row update: MAE against ρ₂"]
    assert misses(plan.by_noise("columns")[1, 1], privacy_level=2) == ["Column update: noise"]
    assert misses(plan.by_noise("rows")[0, 1], mae=1) == ["Row update: noise"]


def real_trials(real_data, name, number):
    settings = load_settings(quick=True)
    source = settings.datasets[name]
    split = load_split(name, source, number, Folders.choose(real_data(name)))
    return Trials(Plan(settings, source), split, number)


def test_ml_100k_gives_the_published_figures(real_data):
    trials = real_trials(real_data, "ml-100k", 2)
    full, rows, columns = (
        trials.measure(trials.plan.usual(u)) for u in ("none", "rows", "columns")
    )
    assert full["mae"] == pytest.approx(0.7769, abs=0.00005)
    assert (rows["mae"], columns["mae"]) == pytest.approx((0.7951, 0.7768), abs=0.0005)
    assert (full["privacy_prior"], full["privacy_level"]) == pytest.approx((4.340, 3.332), abs=0.01)
    noisy = trials.measure(Trial("columns", 0.4, 13, 9, 1.0, 1.0))
    assert (noisy["mae"], noisy["privacy_loss"]) == pytest.approx((0.866, 0.094), abs=0.01)


def test_jester_gives_the_published_figures_but_for_columns(real_data):
    trials = real_trials(real_data, "jester", 100)
    full, rows, columns = (
        trials.measure(trials.plan.usual(u)) for u in ("none", "rows", "columns")
    )
    assert full["mae"] == pytest.approx(3.2871, abs=0.015)
    assert rows["mae"] == pytest.approx(full["mae"], abs=0.002)
    # The paper's column update costs 0.035.
    assert columns["mae"] - full["mae"] == pytest.approx(0.047, abs=0.008)
    assert (full["privacy_prior"], full["privacy_level"]) == pytest.approx((18.95, 12.72), abs=0.1)
