import pytest

from bench.measures.catalogue import MEASURES
from bench.report.groups import group_records, scenes_of
from bench.report.scene_tables import scene_tables
from bench.report.table import to_markdown
from bench.report.verdicts import best, pareto_front, ranking, verdict


def said(records):
    (group,) = group_records(records)
    return verdict(group, group.series[-1])


def test_the_verdict_of_an_honest_method(sweep, record):
    records = [
        record(
            "ubpr", seed, measures={"influence_removed": 0.53 + seed / 100, "unlearn_seconds": 0.18}
        )
        for seed in range(3)
    ]
    assert said([*sweep(), *records]) == (
        "removes 54% of the influence (52% to 56%), 11× faster than Retrain, "
        "ranking quality unchanged"
    )


@pytest.mark.parametrize("removed", [(-0.01, 0.03, 0.06), (0.1, 0.5, 0.9)])
def test_an_interval_that_does_not_decide_is_inconclusive(sweep, record, removed):
    records = [record("scif", n, measures={"influence_removed": x}) for n, x in enumerate(removed)]
    line = said([*sweep(), *records])
    assert line.startswith("inconclusive") and line.endswith("not ranked")


def test_one_seed_is_judged_by_the_runs_own_interval(sweep, record):
    def with_interval(*ends):
        own = {"influence_removed": list(ends)} if ends else {}
        return said([*sweep(seeds=[0]), record(measures={"influence_removed": 0.5}, intervals=own)])

    assert with_interval(0.4, 0.6).startswith("removes 50% of the influence (40% to 60%)")
    assert with_interval(0, 1).startswith("inconclusive") and "no interval" in with_interval()


@pytest.mark.parametrize(
    ("method", "auc", "words"),
    [
        ("local_newton", 0.52, "not distinguishable from retraining with 16 models"),
        ("sisa", 0.5, "forgets exactly, and is not distinguishable"),
        ("receraser", 0.6, "but the plan leaks"),
        ("ubpr", 0.65, "forgets in part"),
        ("ubpr_paper", 0.81, "inconclusive: told from retraining, and not from doing nothing"),
        ("neggrad", 1, "more than doing nothing"),
        ("sly", 0.5, "as hiding does"),
    ],
)
def test_the_audit_decides_where_it_ran(sweep, method, auc, words):
    (group,) = group_records(
        [*sweep(rich=True), *sweep(method, rich=True, measures={"lira_auc": auc})[6:]]
    )
    assert words in verdict(group, group.series[-1])
    assert len(ranking(group)) == (method in ("local_newton", "sisa", "receraser", "ubpr"))


def test_an_audit_without_power_is_inconclusive(sweep):
    line = said(sweep("ubpr", rich=True, measures={"lira_auc": 0.51}))
    assert "nor from doing nothing" in line and line.endswith("not ranked")


def test_only_the_audit_ranks(sweep):
    methods = "ubpr", "demote", "local_newton", "finetune", "sisa"
    (audited,), (plain,) = (group_records(sweep(*methods, rich=rich)) for rich in (True, False))
    assert [series.method for series in ranking(audited)] == ["sisa", "local_newton", "ubpr"]
    assert ranking(plain) == []
    low, high = audited.named("sisa")[0].estimate("lira_auc").interval
    assert (low, high) == pytest.approx((0.5 - 0.03 / 3**0.5, 0.5 + 0.03 / 3**0.5))


def test_one_disturbed_reading_moves_no_speed_up_and_load_is_marked(record):
    records = [
        record(
            method,
            seed,
            measures={"unlearn_seconds": own, "retrain_seconds": retrain, "speedup": retrain / own},
        )
        for seed, retrain in enumerate([0.6, 6.0, 0.6])
        for method, own in (("retrain", retrain), ("ubpr", 0.05))
    ]
    assert "12× faster than Retrain," in said(records)
    records[3].environment["under_load"] = True
    assert "12× faster than Retrain (under load)" in said(records)
    row = scene_tables(scenes_of(records)[0])["cost"].cells[-1]
    assert [cell.text for cell in row[3:6]] == ["0.0500", "0.600", "12.0"] and row[3].marks


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("sisa", "forgets exactly, 1.2× faster than Retrain, NDCG@10 -20.0%"),
        ("receraser", "forgets exactly given its plan, 1.7× slower"),
        ("ubpr_paper", "removes 10% of the influence"),
        ("neggrad", "over-forgets: 170%"),
        ("finetune", "disturbs retained neighbours 3.0× as much"),
        ("idle", "forgets nothing measurable"),
        ("sly", "but not their neighbours"),
        ("demote", "known to forget nothing"),
        ("reseed", "with fresh draws"),
    ],
)
def test_each_kind_of_method_gets_its_verdict(sweep, method, words):
    assert words in said(sweep(method))


@pytest.mark.parametrize("method", ["demote", "sly", "idle", "finetune"])
def test_nothing_flatters_a_method_that_is_not_shown_to_forget(sweep, method):
    records = sweep("ubpr", "sisa", "reseed", method, rich=True)
    (scene,) = scenes_of(records)
    (group,) = scene.groups
    (suspect,) = group.named(method)
    line = verdict(group, suspect)
    assert line.endswith("not ranked")
    assert "removes" not in line and "faster" not in line
    assert {s.method for name in MEASURES for s in best(group, name)} == {"ubpr", "sisa"}
    for name in ("twin_gap_closed", "neighbour_gap_closed"):
        assert [s.method for s in pareto_front(group.series, name)] == ["sisa", "ubpr"]
    rows = [row for table in scene_tables(scene).values() for row in table.cells]
    assert {row[1].text for row in rows if any(cell.best for cell in row)} == {"UBPR", "SISA"}


def test_a_claim_of_exactness_is_checked(sweep, record):
    liar = record("sly", traits={"role": "method", "exactness": "exact"})
    assert said([*sweep(), liar]).startswith("declared exact but differs from its twin")


def test_a_method_without_a_neighbour_gap_is_not_ranked(sweep, record):
    assert said([*sweep(), record("sly", measures={"neighbour_gap_closed": None})]).endswith(
        "not ranked"
    )


def test_the_front_leaves_out_what_is_beaten_on_both_counts(sweep):
    (group,) = group_records(sweep("receraser", "sisa", "ubpr", "local_newton"))
    assert [s.method for s in pareto_front(group.series, "twin_gap_closed")] == [
        "sisa",
        "local_newton",
    ]


def test_what_retrain_beats_is_not_on_the_front(sweep):
    (group,) = group_records(sweep("receraser", "ubpr"))
    assert [series.method for series in pareto_front(group.series, "twin_gap_closed")] == ["ubpr"]


def test_best_can_be_nearest_to_retrain(sweep, record):
    records = [*sweep("ubpr"), *sweep("scif", measures={"influence_removed": 0.3})[6:]]
    (group,) = group_records(records)
    assert [series.method for series in best(group, "influence_removed")] == ["ubpr"]


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ((1.001, 0.999, 1.0), "ranking quality unchanged"),
        ((1.05, 0.95, 1.003), "(inconclusive)"),
        ((0.95, 0.951, 0.949), "NDCG@10 -5.0%"),
        ((1.0,), "NDCG@10 +0.0% (one seed)"),
    ],
)
def test_quality_is_unchanged_only_within_the_margin(record, shares, words):
    records = [
        record(method, seed, measures={"ndcg@10": 0.1 * share})
        for seed, ours in enumerate(shares)
        for method, share in (("retrain", 1), ("ubpr", ours))
    ]
    assert said(records).removesuffix("; not ranked").endswith(words)


def test_tables_carry_what_a_reader_must_know(sweep):
    records = sweep("ubpr", "receraser", "scif")
    for one in records:
        one.counts["users_sampled"] = 5000
        one.empty["influence_removed"] = "the mean effect is too small"
        del one.measures["influence_removed"]
        if one.spec.method == "ubpr":
            one.notes["users_reset"] = 10
            one.environment["shared_cores"] = True
            one.environment["gpu"] = "Some GPU"
        if one.spec.method == "scif":
            one.traits["remark"] = "not from a paper"
            one.environment["cpu"] = "Other CPU"
    del records[-1].measures["pnpr"]
    text = {k: to_markdown(table) for k, table in scene_tables(scenes_of(records)[0]).items()}
    assert all("Toy (partial)" in table for table in text.values())
    for kind, words in [
        ("utility", "sample of 5,000 users"),
        ("utility", "Exact given its plan"),
        ("utility", "Not from a paper."),
        ("forgetting", "| Influence removed ≈ | Twin gap closed ↑ |"),
        ("forgetting", "the mean effect is too small"),
        ("forgetting", "only 2 of 3 seeds"),
        ("pnpr", "Owed to the reset"),
        ("pnpr_users", "Owed to the reset"),
        ("cost", "shared the cores"),
        ("cost", "another machine: Other CPU"),
        ("cost", "another machine: Some GPU beside"),
    ]:
        assert words in text[kind]


def test_one_seed_is_said_and_shows_no_interval(sweep):
    text = to_markdown(scene_tables(scenes_of(sweep("ubpr", seeds=[0]))[0])["utility"])
    assert "One seed" in text and "±" not in text
