import csv
import io
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bench.report import markup
from bench.report.markup import latex
from bench.report.results import results_frame
from bench.report.table import Cell, Table, to_csv, to_latex, to_markdown, write_csv


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def compiled(pdflatex, folder, body):
    """The log of a real pdflatex run."""
    head = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "paper.tex").write_text(f"{head}\n{body}\n\\end{{document}}\n", "ascii")
    command = [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def test_every_table_of_a_report_compiles_and_fits(program, full_report, tmp_path):
    tables = sorted((full_report / "tables").glob("*.tex"))
    assert len(tables) == 9
    log = compiled(program("pdflatex"), tmp_path, "".join(t.read_text("ascii") for t in tables))
    assert "Overfull" not in log and "too large" not in log


def test_latex_sets_users_text_as_text_and_parts_long_tables(program, tmp_path):
    odd = [
        r"\input{secret}",
        "[1pt]",
        "*",
        "100% & more",
        "".join(map(chr, range(1, 60))),
        "éß中",
        "β ≥ ε",
    ]
    rows = [[text, Cell("1", 1.0, best=True, marks="a")] for text in odd * 15]
    source = to_latex(Table("#1 }", ["[a]", "b"], rows, ["\\end{document}"]))
    assert source.count(r"\begin{table*}") == 3
    assert "too large" not in compiled(program("pdflatex"), tmp_path, source)
    text = subprocess.check_output([program("pdftotext"), tmp_path / "paper.pdf", "-"], text=True)
    for words in (r"\input{secret}", "[1pt]", "100% & more", "[U+4E2D]", "β"):
        assert text.count(words) == 15


def test_every_character_compiles_without_a_package(program, tmp_path):
    letters = [latex(chr(code)) for code in (*range(32, 0x500), *range(0x2000, 0x2300))]
    assert all(letter.isascii() for letter in letters) and "U+" not in latex("éñøßłαβΩ≤")
    assert "Missing character" not in compiled(program("pdflatex"), tmp_path, "\n".join(letters))


@given(st.text("ab1 _*`[]()<>&#|\\~!-+.;$=", min_size=1).map(str.strip).filter(bool))
def test_markdown_shows_users_text_as_it_is(text):
    source = to_markdown(Table(text, ["a", "b"], [[text, "x"]], [text]))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(source)
    shown = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert shown == [[("text", words)] for words in (text, "a", "b", text, "x", text)]


def test_csv_has_numbers_with_their_intervals():
    rows = [["x", Cell("-0.1 ± 0.1", -0.125, (-0.25, 0.0))], ["y", Cell()]]
    assert rows_of(to_csv(Table("", ["a", "b"], rows))) == [
        ["a", "b", "b low", "b high"],
        ["x", "-0.125", "-0.25", "0.0"],
        ["y", "", "", ""],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1"])
def test_no_csv_holds_a_formula(text, record, tmp_path):
    assert rows_of(to_csv(Table("", [text], [[text]]))) == [[f"'{text}"]] * 2
    write_csv(tmp_path / "r.csv", results_frame([record(status="failed", reason=text)]))
    assert rows_of((tmp_path / "r.csv").read_text())[1][-1] == f"'{text}"


def test_results_have_the_promised_columns_and_leave_the_undefined_empty(record, tmp_path):
    records = [record("reseed"), record("ifru", status="skipped", counts={})]
    records[1].measures = {}
    write_csv(tmp_path / "r.csv", results_frame(records))
    done, skipped = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text()))
    keys = ["status", "dataset", "model", "method", "forget", "forget_ratio", "seed", "n_forget"]
    assert list(done)[:8] == keys
    assert (done["n_forget"], done["mae"]) == ("100", "")
    assert float(done["neighbour_gap_closed"]) == records[0].measures["neighbour_gap_closed"] < 0
    assert (skipped["status"], skipped["n_forget"], skipped["ndcg@10"]) == ("skipped", "", "")


def test_a_row_must_fit_the_columns():
    with pytest.raises(ValueError, match="1 cells for 2 columns"):
        Table("", ["a", "b"], [["x"]])


def test_terminal_escapes_are_removed():
    assert markup.one_line("a\x1b[2J\nb") == "a [2J b"
