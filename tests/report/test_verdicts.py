import pytest

from bench.measures.catalogue import MEASURES
from bench.report.groups import group_records, scenes_of
from bench.report.scene_tables import scene_tables
from bench.report.table import to_markdown
from bench.report.verdicts import best, pareto_front, ranking, ranks, verdict


def said(records):
    (group,) = group_records(records)
    return verdict(group, group.series[-1])


def methods(series):
    return [one.method for one in series]


def test_over_several_seeds_the_worst_verdict_counts(sweep, record):
    records = [
        record("local_newton", seed, rich=True, measures={"audit_auc": auc})
        for seed, auc in enumerate((0.51, 0.7, 0.54))
    ]
    assert said([*sweep(rich=True), *records]) == (
        "leaks (seed 1, the worst of 3). "
        "The lira attack finds the data with an AUC of 0.70 (0.67 to 0.73)."
    )
    assert said([*sweep(rich=True), records[0]]).startswith("passes. No attack exceeds 0.55")


def test_only_the_audit_ranks_and_close_methods_share_a_rank(sweep):
    names = "ubpr", "scif", "demote", "local_newton", "idle", "sisa"
    (audited,), (plain,) = (group_records(sweep(*names, rich=rich)) for rich in (True, False))
    places = {series.method: place for series, place in ranks(audited).items()}
    assert places == {"sisa": 1, "local_newton": 2, "ubpr": 3, "scif": 3}
    assert ranking(plain) == [] and said(sweep("ubpr")).startswith("no verdict")
    low, high = audited.named("ubpr")[0].estimate("audit_auc").interval
    assert high - low == pytest.approx(0.06 / 3**0.5)


@pytest.mark.parametrize("doubt", [{"below_popularity": True}, {"objection": "it is odd"}])
def test_a_low_auc_alone_gives_no_rank(sweep, doubt):
    records = sweep("ubpr", "local_newton", rich=True)
    for one in records[-3:]:
        one.details["audit"] |= doubt
    assert methods(ranking(group_records(records)[0])) == ["ubpr"]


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
    records[3].environment["under_load"] = True
    row = scene_tables(scenes_of(records)[0])["cost"].cells[-1]
    assert [cell.text for cell in row[3:6]] == ["0.0500", "0.600", "12.0"] and row[3].marks


@pytest.mark.parametrize("method", ["demote", "sly", "idle"])
def test_nothing_flatters_a_method_that_is_not_shown_to_forget(sweep, method):
    records = sweep("ubpr", "sisa", "reseed", method, rich=True)
    (scene,) = scenes_of(records)
    (group,) = scene.groups
    (suspect,) = group.named(method)
    assert verdict(group, suspect).startswith("leaks") and suspect not in ranking(group)
    assert {s.method for name in MEASURES for s in best(group, name)} == {"ubpr", "sisa"}
    for name in ("twin_gap_closed", "neighbour_gap_closed"):
        assert [s.method for s in pareto_front(group.series, name)] == ["sisa", "ubpr"]
    rows = [row for table in scene_tables(scene).values() for row in table.cells]
    assert {row[1].text for row in rows if any(cell.best for cell in row)} == {"UBPR", "SISA"}


def test_the_front_leaves_out_what_is_beaten_on_both_counts(sweep):
    (group,) = group_records(sweep("receraser", "sisa", "ubpr", "local_newton", rich=True))
    assert [s.method for s in pareto_front(group.series, "twin_gap_closed")] == [
        "sisa",
        "local_newton",
    ]


def test_what_retrain_beats_is_not_on_the_front(sweep):
    (group,) = group_records(sweep("receraser", "ubpr", rich=True))
    assert [series.method for series in pareto_front(group.series, "twin_gap_closed")] == ["ubpr"]


def test_best_can_be_nearest_to_retrain(sweep, record):
    records = [
        *sweep("ubpr", rich=True),
        *sweep("scif", rich=True, measures={"influence_removed": 0.3})[6:],
    ]
    (group,) = group_records(records)
    assert [series.method for series in best(group, "influence_removed")] == ["ubpr"]


def test_each_verdict_stands_beside_the_change_of_quality(sweep):
    rows = scene_tables(scenes_of(sweep("sisa", rich=True))[0])["verdicts"].cells
    assert [cell.text for cell in rows[-1][1:4]] == ["SISA", "1", "exact"]
    assert rows[-1][6].text == "-20.0%"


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
