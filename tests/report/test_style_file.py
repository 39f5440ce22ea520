import pytest
from matplotlib.text import Text
from PIL import Image

from bench.cli.main import main
from bench.core.errors import InputError
from bench.report import build, style
from bench.report.groups import scenes_of
from bench.report.style_file import read_style


def test_a_style_reaches_the_report_without_a_rerun(sweep, folder, tmp_path):
    (file := tmp_path / "style.yaml").write_bytes(
        b'\xef\xbb\xbfwidth: one-column\r\nfont: DejaVu Serif\r\ncolors: {UBPR: "#123456"}\r\n'
        b"names:\r\n  ubpr: No\r\n  toy: 1e3\r\n"
    )
    out = folder("a", sweep("ubpr"))
    assert main(["report", str(out), "--style", str(file), "--curves", "ndcg"]) == 0
    table = (out / "tables" / "utility_toy_bpr_interactions.tex").read_text()
    assert "& No &" in table and "1e3, BPR" in table and "\\begin{table}" in table
    for path in (out / "figures").glob("*.png"):
        with Image.open(path) as image:
            assert image.width == style.ONE_COLUMN * style.DPI
    with Image.open(out / "figures" / "ndcg_at_k_bpr_interactions.png") as image:
        assert (0x12, 0x34, 0x56) in {c for _, c in image.convert("RGB").getcolors(1 << 20)}
    assert b"DejaVuSerif" in (out / "figures" / "ndcg_at_k_bpr_interactions.pdf").read_bytes()


@pytest.mark.parametrize("width", [None, "one-column"])
def test_no_text_is_under_eight_points_or_outside_its_figure(sweep, width):
    records = [
        one
        for dataset in ("toy", "other")
        for ratio in (0.001, 0.01)
        for one in sweep(
            "ubpr", "sisa", seeds=(0, 1), rich=True, dataset=dataset, forget_ratio=ratio
        )
    ]
    kinds = {f.name.partition("_")[0]: f for f in build._drawings(scenes_of(records), ["ndcg"])}
    del kinds["lira"], kinds["roc"]  # Only an earlier release's records have these.
    with style.paper_style(read_style(width=width)):
        for one in kinds.values():
            figure = one.draw().figure
            figure.draw_without_rendering()
            assert min(text.get_fontsize() for text in figure.findobj(Text)) >= 8, one.name
            box = figure.get_tightbbox()
            assert box.x0 > -0.02 and box.x1 < figure.get_figwidth() + 0.02, one.name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colours:\n  ubpr: #123456", "# starts a comment"),
        ("font: No Such Font", "Unknown font"),
        ("sise: 9", "Did you mean 'size'"),
        ("size: nan", "number of points"),
        ("names: [a, b]", "key: value"),
        ("names: {ubpr: [a]}", "must be text"),
        ("width: [", "cannot be read"),
    ],
)
def test_a_bad_style_is_named(tmp_path, text, message):
    (tmp_path / "style.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_style(tmp_path / "style.yaml")
