import pytest

from bench.measures.catalogue import MEASURES
from bench.report.groups import group_records, scenes_of
from bench.report.table import to_markdown
from bench.report.tables import scene_tables
from bench.report.verdicts import best, pareto_front, verdict


def said(records):
    (group,) = group_records(records)
    return verdict(group, group.series[-1])


def test_the_verdict_of_an_honest_method(sweep, record):
    fixed = {"influence_removed": 0.54, "speedup": 11.2}
    assert said([*sweep(), *(record("ubpr", seed, measures=fixed) for seed in range(3))]) == (
        "removes 54% of the influence, 11× faster than Retrain, ranking quality unchanged"
    )


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("sisa", "forgets exactly, 1.2× faster than Retrain, NDCG@10 -20.0%"),
        ("receraser", "forgets exactly given its plan, 1.7× slower"),
        ("ubpr_paper", "removes 10% of the influence"),
        ("neggrad", "over-forgets and moves retained neighbours away"),
        ("idle", "forgets nothing measurable"),
        ("sly", "but not their neighbours"),
        ("demote", "known to forget nothing"),
        ("reseed", "baseline"),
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
    records = [*sweep("ubpr"), record("scif", measures={"influence_removed": 1.9})]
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
    assert said(records).endswith(words)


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
