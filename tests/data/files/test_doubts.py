"""Layouts of public data sets that a guess can get wrong: the right pairs, a note or a refusal."""

import gzip
import io
import json
import random
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bench
from bench.cli.main import main
from bench.core.errors import InputError

T = 1_500_000_000
PAIRS = [("a", "x"), ("a", "y"), ("b", "x"), ("c", "z")]


def lines(*rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "option", "settled"),
    [
        (
            lines(*((n + 7, f"U{n % 2}", f"N{n % 3}", T + n) for n in range(6))),
            "file.user",
            {"user": 1, "item": 2},
        ),
        (
            lines(*((n % 3, T + n * n, 48.1, f"p{n}") for n in range(6))),
            "looks like times",
            {"item": 3, "time": 1},
        ),
        (
            lines(*((f"B{n % 2}", f"A{n}", 5.0) for n in range(6))),
            "file.user=1 file.item=0",
            {"user": 1},
        ),
        (
            "visit,session,user,item\n1,s,null,x\n2,t,null,y\n3,u,7,x\n",
            "file.user=session",
            {"user": "session"},
        ),
        (
            lines(
                *((n % 3, n % 4, 6, 1 + n % 5, n % 2, T + n) for n in range(6)), (1, 1, 2, 1, 1, T)
            ),
            "file.rating",
            {"rating": 3},
        ),
        (
            lines(*((n % 3, n % 4, 70_001 + n % 2, "pv", T + n) for n in range(6))),
            "file.rating",
            {"rating": "none"},
        ),
        ("1,A,buy,1.0\n1,A,play,99.0\n2,B,buy,1.0\n", "file.where=2=", {"where": "2=play"}),
        ("user,item,date_day,date_month\n5,3,29,10\n6,3,2,11\n", "file.time", {"time": "none"}),
        (
            "user,item,a,b\n1,2,2020-01-02,2020-01-03\n2,2,2020-01-04,2020-01-05\n",
            "file.time",
            {"time": "a"},
        ),
        ("user,item,time\na,x,5\na,y,5\nb,x,5\n", "all times are equal", {"time": "none"}),
        ("user,item,time\na,1 2,5\na,3 4,6\n", "file.sequences", {"sequences": False}),
    ],
)
def test_a_doubt_is_a_note_that_its_option_settles(load, text, option, settled):
    (check,) = load(text).data.checks
    assert check.startswith("Check: ") and option in check
    assert load(text, **settled).data.checks == ()


def test_a_real_number_is_no_item(load, read):
    text = "0,1970-01-02,48.137,11.57,901\n1,1970-01-02,52.5,13.4,902\n"
    with pytest.raises(InputError, match=r"real numbers.*file\.item"):
        load(text)
    assert read(text, item=4) == [("0", "901", 86_400), ("1", "902", 86_400)]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1:\n7,3\n8,5\n\n2:\n7,4\n", {}, [("7", "1", 3), ("7", "2", 4), ("8", "1", 5)]),
        ("31:\r\n7,3,1970-01-02\r\n", {}, [("7", "31", 3, 86_400)]),
        ("2024:\n7,301,3\n", {}, [("7", "301", 3)]),
        ("when,user,item\n1970-01-02,a,x\n", {}, [("a", "x", 86_400)]),
        ("born,user,item\n1970-01-02,a,x\n1970-01-02,a,y\n", {}, PAIRS[:2]),
        ("user,item_list,item\na,x,y\nb,,x\nc,z z,z\n", {}, PAIRS),
        ("user,item_seq,n\na,x|y,1\nb,x,1\nc,z,1\nd,,1\n", {}, PAIRS),
        ('user,item,note\na,"[1, 2]",n\nb,[1],n\n', {}, [("a", "1"), ("a", "2"), ("b", "1")]),
        (
            "user,item,rating\na,1 2 3,5 4 3\nb,1,2\n",
            {},
            [("a", "1", 5), ("a", "2", 4), ("a", "3", 3), ("b", "1", 2)],
        ),
        ("user,playlist\na,My Mix\n", {"item": "playlist"}, [("a", "My Mix")]),
        ("user,item,medical_history\na,x,none so far\n", {}, PAIRS[:1]),
        ("user,item,clickHistory\na,y,x\nb,x,\n", {}, PAIRS[:3]),
        ("user,item\na,Toy Story 2\n", {}, [("a", "Toy Story 2")]),
        (
            "user,item,kind\na,x,buy\na,y,cart\n,,view\nb,,view\n",
            {"where": "kind=buy|cart"},
            PAIRS[:2],
        ),
        (
            "user,item,rating\na,x,5\na,y,1\nNA,x,5\n",
            {"where": ["user!=NA", "rating=5"]},
            [("a", "x", 5)],
        ),
        (
            f"user,item,time\na,x,63072000000\na,y,{T}000\nb,x,{T}000\n",
            {},
            [("a", "x", 63_072_000), ("a", "y", T), ("b", "x", T)],
        ),
    ],
)
def test_the_right_rows(read, text, options, expected):
    assert read(text, **options) == expected


@pytest.mark.parametrize(
    "form", ["{}00000000{}", "{}.00000000{}", "2023-11-14T22:13:20.00000000{1}"]
)
def test_times_a_nanosecond_apart_keep_their_order(read, form):
    rows = [("a", item, form.format(T, n)) for item, n in zip("wxyz", (3, 1, 2, 1), strict=True)]
    w, x, y, z = (row[2] for row in read(lines(("user", "item", "time"), *rows)))
    assert x == z < y < w < x + 1e-5


def test_a_filter_that_names_nothing_is_refused(load):
    with pytest.raises(InputError, match="Did you mean 'buy'"):
        load("user,item,kind\na,x,buy\n", where="kind=buys")


def test_test_files(load):
    with pytest.raises(InputError, match="No test user is in the training file"):
        load("user,item\nu0,i0\nu1,i1\n", "user,item\n0,1\n1,0\n")
    data = load("0 10 11 12\n1 11 13\n2 10 13 14\n3 12\n", "0 13 14\n1 \n2 11\n3\n").data
    assert (len(data.interactions), data.given_test.sum()) == (12, 3)


def test_ids_in_typed_files(load, read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("user", "item"), (1234567890123456789.0, 1), (1234567890123456790.0, 2)]:
        book.active.append(row)
    book.save(saved)
    with pytest.raises(InputError, match="15 digits"):
        load(saved.getvalue())
    ids = pa.array([Decimal(0), Decimal(120)], pa.decimal128(38, 10))
    unused = pa.array([2**62, 0], pa.timestamp("us"))
    pq.write_table(pa.table({"user": ids, "item": ids, "odd": unused}), saved := io.BytesIO())
    assert read(saved.getvalue()) == [("0", "0"), ("120", "120")]


@pytest.fixture
def parts(tmp_path):
    (folder := tmp_path / "log [1]").mkdir()
    (folder / "_SUCCESS").touch()
    (folder / "part-1.csv").write_text("user,item\n")
    (folder / "part-2.csv.gz").write_bytes(gzip.compress(b"user,item\na,x\na,y\n"))
    (folder / "part-3.csv").write_text("item,user\nx,b\n")
    (folder / "part-10.csv").write_text("c,z\n")
    return folder


def test_parts_are_one_table_in_the_order_of_their_numbers(parts, listing, monkeypatch):
    timed = [(*pair, at) for at, pair in enumerate(PAIRS)]
    assert listing(bench.load_data(parts, ordered=True).interactions) == timed
    monkeypatch.chdir(parts)
    assert listing(bench.load_data("part-*").interactions) == PAIRS
    (parts / "part-11.csv").write_text("user,item\nd,z\n")
    assert len(bench.load_data("part-*").interactions) == 5


def test_a_part_that_does_not_fit_is_named(parts):
    (parts / "part-4.csv").write_text("user,item\nd,z\ne,\n")
    with pytest.raises(InputError, match=r"part-4\.csv, line 3"):
        bench.load_data(parts)
    (parts / "part-4.csv").write_text("user,age\nd,30\n")
    with pytest.raises(InputError, match=r"part-4\.csv has other columns"):
        bench.load_data(parts)
    (parts / "part-4.csv").rename(parts / "test.csv").write_text("user,item\nd,z\n")
    with pytest.warns(UserWarning, match=r"test\.csv are read as parts"):
        bench.load_data(parts)


def test_a_note_reaches_inspect_python_and_the_report(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bench.report.build._drawings", lambda *_: ())
    rows = [("NA" if n % 2 else n % 14, n % 31) for n in range(200)]
    (path := tmp_path / "log.csv").write_text(lines(("user", "item"), *rows))
    assert main(["inspect", str(path), "--json"]) == 0
    (check,) = json.loads(capsys.readouterr().out)["checks"]
    with pytest.warns(UserWarning, match="'NA' has 50%"):
        bench.compare(
            path, method="retrain", forget_ratio=0.05, out=tmp_path / "out", audit="basic"
        )
    assert check.partition("has")[2][:20] in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_the_records_of_listed_deletions_hold_no_id_from_a_note(tmp_path):
    rows = [("heavy" if n % 3 else f"u{n % 7}", n % 101) for n in range(120)]
    (path := tmp_path / "log.csv").write_text(lines(("user", "item"), *rows))
    (listed := tmp_path / "list.csv").write_text("user\nheavy\n")
    keys = {
        "audit": "basic",
        "forget": "listed",
        "listed": {"path": listed},
        "out": tmp_path,
        "report": False,
    }
    with pytest.warns(UserWarning, match="Check: the user"):
        bench.compare(path, method="retrain", **keys)
    assert not any("heavy" in file.read_text() for file in tmp_path.glob("runs/*.json"))


def generated(draws):
    """A log with a header in some form, and the pairs in it."""
    spell = draws.choice([str, "u{}".format, "{:05}".format, "é {}".format, 'a,"{}'.format])
    rows = [
        (spell(draws.randrange(9)), spell(draws.randrange(20))) for _ in range(draws.randint(1, 40))
    ]
    frame = pd.DataFrame(rows, columns=draws.choice([["user", "item"], ["Customer ID", "SKU"]]))
    extras = {"rating": [4.5, 1, 3], "timestamp": [T, T + 9], "note": ["", "fine, thanks", "a\nb"]}
    for name in draws.sample(list(extras), draws.randint(0, 3)):
        frame[name] = draws.choices(extras[name], k=len(rows))
    frame, saved = frame[draws.sample(list(frame), frame.shape[1])], io.BytesIO()
    match draws.choice(["text", "text", "text", "parquet", "json"]):
        case "text":
            form = {"sep": draws.choice(",;\t|"), "lineterminator": draws.choice(["\n", "\r\n"])}
            encoding = draws.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
            saved.write(frame.to_csv(index=draws.random() < 0.3, **form).encode(encoding))
        case "parquet":
            frame.to_parquet(saved)
        case "json":
            saved.write(frame.to_json(orient="records", lines=draws.random() < 0.5).encode())
    return draws.choice([bytes, gzip.compress])(saved.getvalue()), sorted(set(rows))


@pytest.mark.parametrize("seed", range(60))
def test_a_generated_log_gives_its_pairs_and_a_damaged_one_no_traceback(load, read, seed):
    draws = random.Random(seed)
    content, pairs = generated(draws)
    assert [row[:2] for row in read(content)] == pairs
    for _ in range(3):
        at = draws.randrange(len(content))
        damaged = (
            content[:at]
            + draws.choice([b"", b'"', b"\n", b":\n", b"\xff"])
            + content[at + draws.choice([0, 1, 999]) :]
        )
        try:
            assert len(load(damaged).data.interactions) > 0
        except InputError as error:
            assert "log" in str(error)
