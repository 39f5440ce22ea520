import csv
import subprocess

import numpy as np
import pytest
from PIL import Image

from bench.report import style
from bench.report.figures.bars import runtime
from bench.report.figures.curves import at_k
from bench.report.figures.tradeoff import tradeoff
from bench.report.figures.tsne import joint_embedding, tsne
from bench.report.groups import group_records, scenes_of

BUILT_IN = (
    *("original", "retrain", "reseed", "demote", "sisa", "receraser", "ultrare", "ubpr"),
    *("ubpr_paper", "svd_perturb", "finetune", "neggrad", "scif", "ifru", "local_newton"),
)
SCENE = "toy_bpr_interactions"


def numbers(report, name):
    with (report / "figures" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_figure_comes_in_three_forms_at_a_column_width(full_report):
    pictures = sorted((full_report / "figures").glob("*.png"))
    assert [picture.stem.removesuffix("_0p1pct") for picture in pictures] == [
        "audit_roc_bpr_interactions",
        f"choice_{SCENE}",
        "ndcg_at_k_bpr_interactions",
        "ndcg_at_k_difference_bpr_interactions",
        f"queue_{SCENE}",
        *(f"{kind}_{SCENE}" for kind in ("runtime", "storage", "tradeoff", "tsne")),
    ]
    for picture in pictures:
        with Image.open(picture) as image:
            assert image.width / style.DPI in (style.ONE_COLUMN, style.TWO_COLUMNS)
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert numbers(full_report, picture.stem)


def test_fonts_are_embedded_and_none_is_type_3(program, full_report):
    pdfs = list((full_report / "figures").glob("*.pdf"))
    assert len(pdfs) > 5
    for pdf in pdfs:
        fonts = subprocess.check_output([program("pdffonts"), pdf], text=True).splitlines()[2:]
        assert fonts
        assert all("TrueType" in font and font.split()[-5] == "yes" for font in fonts), fonts


def test_the_numbers_beside_a_figure_are_the_records(full_report, record):
    ours, theirs = (
        np.array([record(m, seed, rich=True).measures["ndcg@20"] for seed in (0, 1)])
        for m in ("ubpr", "retrain")
    )
    for name, expected in (("", ours), ("difference_", ours - theirs)):
        rows = numbers(full_report, f"ndcg_at_k_{name}bpr_interactions")
        (row,) = [row for row in rows if (row["method"], row["k"]) == ("UBPR", "20")]
        assert float(row["mean"]) == pytest.approx(expected.mean())
        assert float(row["high"]) - expected.mean() == pytest.approx(
            6.3531 * np.ptp(expected), 1e-4
        )
    assert "parallel_seconds" in {
        row["measure"] for row in numbers(full_report, f"runtime_{SCENE}")
    }
    front = {
        r["method"] for r in numbers(full_report, f"choice_{SCENE}") if r["on_front"] == "True"
    }
    assert "UBPR" in front and "Demote" not in front


def test_methods_differ_without_colour_and_plugins_keep_their_look():
    looks = [style.look(name) for name in BUILT_IN]
    for trait in ("colour", "marker", "hatch"):
        assert len({getattr(look, trait) for look in looks}) == len(looks)
    assert (style.look("ubpr").colour, style.look("retrain").colour) == ("#E69F00", "#009E73")
    plugin, variant = style.look("mine"), style.look("mine", 1)
    assert plugin.marker not in {look.marker for look in looks}
    assert plugin != variant and (plugin.colour, plugin.marker) == (variant.colour, variant.marker)


@pytest.mark.parametrize("draw", [lambda scene: at_k(scene.groups, "hr"), tradeoff])
def test_fifteen_methods_fit_with_nothing_cut_off(sweep, draw):
    (scene,) = scenes_of(sweep(*BUILT_IN[2:]))
    with style.paper_style():
        figure = draw(scene).figure
        figure.draw_without_rendering()
        legend = figure.legends[0].get_window_extent()
        assert legend.x0 >= 0 and legend.x1 <= figure.bbox.x1
        for panel in figure.axes:
            assert panel.get_tightbbox().y0 >= legend.y1
            assert panel.bbox.height > style.DPI


def test_tsne_shares_one_layout_and_moves_only_the_item_whose_score_fell(record):
    idle = record("original", rich=True).details["embedding"]
    lowered = np.array(idle["before"])
    lowered[1] -= lowered[0]
    before, unchanged, after = joint_embedding(idle, idle | {"after": lowered.tolist()})
    np.testing.assert_array_equal(before, unchanged)
    np.testing.assert_array_equal(np.delete(before, 1, 0), np.delete(after, 1, 0))
    assert np.linalg.norm(after[1]) > np.linalg.norm(before[1]) + 0.1
    scores = np.array(idle["before"][1:]) @ idle["before"][0]
    assert (np.argsort(-scores) == np.argsort(np.linalg.norm(before[1:], axis=1))).all()


def test_methods_with_one_start_share_a_panel_before(sweep):
    records = sweep("ubpr", "sisa", seeds=(0,), rich=True)
    for one in records[1:3]:
        one.details["embedding"]["before"] = records[0].details["embedding"]["before"]
    with style.paper_style():
        titles = [panel.get_title() for panel in tsne(*scenes_of(records)).figure.axes]
    assert [title.count("efore") for title in titles] == [1, 0, 0, 1, 0]


def test_curves_have_data_sets_down_and_ratios_across(sweep):
    settings = [("toy", 0.01), ("toy", 0.001), ("other", 0.01)]
    records = [r for name, ratio in settings for r in sweep(dataset=name, forget_ratio=ratio)]
    with style.paper_style():
        small, large, other = at_k(group_records(records), "ndcg").figure.axes
    assert [panel.get_subplotspec().num1 for panel in (small, large, other)] == [0, 1, 3]
    assert small.get_shared_y_axes().joined(small, large)


def test_whiskers_stay_on_the_axis_and_the_cost_in_quality_is_shown(sweep, record):
    disturbed = record("ubpr", 3, measures={"unlearn_seconds": 900})
    (scene,) = scenes_of([*sweep("ubpr", "sisa"), disturbed])
    with style.paper_style():
        assert runtime(scene).figure.axes[0].get_xlim()[1] > 900
        figure = tradeoff(scene).figure
    assert figure.axes[0].get_xlim()[0] < 2 / 900
    assert "SISA (NDCG −20%)" in [text.get_text() for text in figure.legends[0].get_texts()]


def test_tsne_of_a_model_that_is_all_zeros():
    zeros = np.zeros((5, 3)).tolist()
    assert np.isfinite(
        joint_embedding({"before": zeros, "after": zeros, "forgotten": [True]})
    ).all()


def test_a_letter_as_a_marker_is_a_path_so_that_forked_processes_share_no_font():
    from matplotlib.path import Path

    from bench import Look

    letter = Look("black", "$R$").line()["marker"]
    assert isinstance(letter, Path) and Look("black", "o").line()["marker"] == "o"
