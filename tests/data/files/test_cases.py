"""Files as people save them: the right value, or a message that names the cause."""

import gzip
import io
import pickle
import re
import zipfile

import numpy as np
import openpyxl
import pytest

from bench.core.errors import InputError
from bench.data.files import limits, source

PAIRS = [("a", "x"), ("a", "y"), ("b", "x")]
RATED = [("a", "x", 4.5), ("b", "y", 2.0)]
NUMBERED = [("1", "10", 4.5), ("2", "20", 2.0)]
LISTS = [("1", "10"), ("1", "11"), ("2", "10")]
FEBRUARY_1, FEBRUARY_13, JANUARY_2 = 1706745600, 1707782400, 1704153600


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,x\na,y\nb,x", {}, PAIRS),
        ("a , x\n a,y \n,\nb,\t x\n", {}, PAIRS),
        ('a, "x"\na, "y"\nb, "x"\n', {}, PAIRS),
        ("a    x\na\ty\n  b x\n", {}, PAIRS),
        ("a~~x\na~~y\nb~~x\n", {"separator": "~~"}, PAIRS),
        ("sep=;\nuser;item\na;x\na;y\nb;x\n", {}, PAIRS),
        ("# user item\na x\na y\n# the end\nb x\n", {}, PAIRS),
        ("#user,item\na,x\na,y\nb,x\n", {}, PAIRS),
        (",user,item\n0,a,x\n1,a,y\n2,b,x\n", {}, PAIRS),
        ('"user" "item"\n"1" "a" "x"\n"2" "a" "y"\n"3" "b" "x"\n', {}, PAIRS),
        ("user,item\na,x,\na,y,\nb,x,\n", {}, PAIRS),
        ("user,item\r\r\na,x\r\r\na,y\r\r\nb,x\r\r\n", {}, PAIRS),
        ("user,item\na,x\n\ufeffuser,item\na,y\nb,x\n", {}, PAIRS),
        ("user,item,note\na,x\na,y,fine\nb,x\n", {}, PAIRS),
        ("session_id,user_id,title,item_id\ns,a,T,x\ns,a,U,y\nt,b,T,x\n", {}, PAIRS),
        ("what,who\nx,a\ny,a\nx,b\n", {"user": "WHO", "item": 0}, PAIRS),
        ("who,what\na,x\na,y\nb,x\n", {"header": True, "user": 0}, PAIRS),
        ("a,x,view\na,y,buy\nb,x,view\n", {}, PAIRS),
        ("p,q\nr,s\na,x\na,y\nb,x\n", {"skip_rows": 2}, PAIRS),
        ("user,item,rating\na,x,\na,y,?\nb,x,1\n", {"rating": "none"}, PAIRS),
        ("user items\na x y\nb x\n", {}, PAIRS),
        ("a x y\nb x\n", {}, PAIRS),
        ('{"user": "a", "items": ["x", "y"]}\n{"user": "b", "items": ["x"]}', {}, PAIRS),
        ('// log\n{"user": {"id": "a"}, "item": "x"}\n', {}, PAIRS[:1]),
        ('{"user": 9007199254740993, "item": "007"}', {}, [("9007199254740993", "007")]),
        ("1 10 11\n2 10\n3\n", {}, LISTS),
        ("1\t10,11\n2\t10\n", {}, LISTS),
        ("1 10 11\n2 10 10\n", {"format": "lists"}, LISTS),
        ("a x\nb 7\n", {"format": "lists"}, [("a", "x"), ("b", "7")]),
        ("rating user item\n4,5 a x\n2 b y\n", {}, RATED),
        ("a x y\nb y z\n", {}, [("a", "x"), ("a", "y"), ("b", "y"), ("b", "z")]),
        ("u,i,r\n1,10,4.5\n2,20,2\n", {}, NUMBERED),
        ("a;x;4,5\nb;y;2\n", {}, RATED),
        ("a x 4,5\nb y 2,0\n", {}, RATED),
        ("user,item,rating\na,x,4.5\nb,y,2\nTotal,,6.5\n", {}, RATED),
        ("user,item,rating\na,x,4.5\nc,z,abc\n,z,1\nb,y,2\nc\n", {"skip_bad_rows": True}, RATED),
        (",x,y\na,4.5,\nb,NA,2\n", {"format": "wide"}, RATED),
        ("user,x,y,z\na,4.5,,\nb,,2,\n", {}, RATED),
        ("Ratings of May\n\n1,10,4.5\n2,20,2\n", {}, NUMBERED),
        ("Ratings of May, all shops\n1 10 4.5\n2 20 2\n", {}, NUMBERED),
        ('My data: all, 2024\n"a b" "x"\n', {}, [("a b", "x")]),
        ("4.5,1,10\n2,2,20\n", {}, NUMBERED),
        ("user;item;rating\na;x;1,234\n", {"decimal": "comma"}, [("a", "x", 1.234)]),
        ("user;item;rating\na;x;1,234\n", {"decimal": "point"}, [("a", "x", 1234)]),
        ("a,x,01/02/2024\n", {"day_first": True}, [("a", "x", FEBRUARY_1)]),
        ("a,x,1/2/24 12:00 AM\n", {"day_first": False}, [("a", "x", JANUARY_2)]),
        ("a,x,1/2/2024\nb,x,13/2/2024", {}, [("a", "x", FEBRUARY_1), ("b", "x", FEBRUARY_13)]),
        ("user,item,date\na,x,20240201\n", {}, [("a", "x", FEBRUARY_1)]),
        ("user,item,date\na,x,45323\n", {}, [("a", "x", FEBRUARY_1)]),
        ("user,item,date\na,x,1 Feb 2024\n", {}, [("a", "x", FEBRUARY_1)]),
        ("user,item,time\na,x,17\n", {}, [("a", "x", 17)]),
        (f"{FEBRUARY_1},1,10,4.5\n", {}, [("1", "10", 4.5, FEBRUARY_1)]),
        ("Zoe\u0308,x\nZoë,x\n", {}, [("Zoë", "x")]),
        ("x,Zoë".encode("latin-1"), {}, [("x", "Zoë")]),
        ("BZh9,x\nb,y\n", {}, [("BZh9", "x"), ("b", "y")]),
        ("b\tx\tBig Fish\nc\tx\nAnn Lee\n", {}, [("b", "Big Fish"), ("b", "x"), ("c", "x")]),
        ("1\t10\t11\n2 10\n", {}, LISTS),
        ('a,b "x y"\nc,d "x\nz"\n', {}, [("a,b", "x y"), ("c,d", "x\nz")]),
        ('"a" "x" "4,5"\n"b" "y" "2"\n', {}, RATED),
        ('a::"x::y"\nb\x1fc::z\n', {}, [("a", "x::y"), ("b\x1fc", "z")]),
        ("Юля,x\n".encode("cp1251"), {"encoding": "cp1251"}, [("Юля", "x")]),
        ('a\t"x\nb\ty\n', {"quotes": False}, [("a", '"x'), ("b", "y")]),
    ],
)
def test_reads(read, text, options, expected):
    assert read(text, **options) == expected


def archive(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as opened:
        for name in names:
            opened.writestr(name, f"a,{name}\n")
    return buffer.getvalue()


def objects_npz():
    buffer = io.BytesIO()
    np.savez(buffer, format=np.array([{}], object))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("", {}, "line 1: expected rows of data, found an empty file"),
        ("\n \n", {}, "an empty file"),
        ("user,item,rating\n", {}, "line 2: expected rows of data, found only a header"),
        ("user,item,rating\na,x,1\n\nb,y\n", {}, "line 4: expected 3 columns, found 2"),
        ("user,item,note\na,x,1\nb,y", {}, "line 3: expected 3 columns, found 2"),
        ("a,x,1\nb,y,2\nc,z", {}, "line 3: expected 3 columns, found 2"),
        ("a,x,1\nb,y", {}, "line 2: expected 3 columns, found 2"),
        ("1 10 5\n1 11 4\n2 10", {}, "line 3: expected 3 columns, found 2"),
        ("a,x\nb,y\nc", {}, "line 3: expected 2 columns, found 1"),
        ("user,item\na,x\nb,y,z\n", {}, "line 3: expected 2 columns, found 3"),
        ("user,item,rating\n\na,x,abc\n", {}, "line 3: expected a rating .* found 'abc'"),
        ("a,x,1\nb,y,abc\n", {}, "line 2: expected a rating .* found 'abc'"),
        ("1,10,5\n2,11,abc\n3,12,4\n", {}, "line 2: .*abc"),
        ("user,item,rating\na,x,inf\n", {}, "found 'inf'"),
        ("user,item\na,x\n,y\n", {}, "line 3: expected the user's id"),
        ("user,item,time\na,x,2024-02-01\nb,y,soon\n", {}, "line 3: expected a time .* 'soon'"),
        ("user,item,time\na,x,2024-02-30\n", {}, "line 2: expected a time"),
        ("user,item,time\na,x,13/02/2024\nb,x,02/13/2024\nc,x,14/02/2024\n", {}, "line 3"),
        ("user,item,time\na,x,01/01/2024\nb,x,01/02/2024\n", {}, "line 3.*file.day_first"),
        ("user;item;rating\na;x;1,234\n", {}, "line 2.*file.decimal"),
        ("1 2 3\n2 3 4\n3 4 5\n", {}, "file.format=table or file.format=lists"),
        ("foo,bar\n1,2\n", {}, "Set file.user and file.item"),
        ("user,User,item\na,b,x\n", {}, "both be the user. Set file.user"),
        ("user,item\na,x\n", {"user": "buyer"}, "file.user=buyer is not a column"),
        ("a,x\n", {"item": 2}, "position from 0 to 1"),
        ("a,x\n", {"user": 0, "item": 0}, "both name column 0"),
        ("b\tx\ty\nc\tx\nAnn Lee\n", {}, "file.separator=tab if ids hold spaces"),
        ("a~x\nb~y\n", {}, "file.separator"),
        ("a,x\n", {"min_rating": 1}, "file.min_rating needs ratings"),
        ("a,x,1\n", {"min_rating": 2}, "below file.min_rating"),
        ("a,x\n", {"core": 2}, "k-core is empty"),
        ('user,item\na,"x\nb,y\n', {}, "line 2: expected a closing quotation mark"),
        ('user,item\nc,z\na,"x\nb,y\nc,"z\n', {}, "line 3: .*file.quotes=false"),
        (",x,y\na,0,1\nb,0,0\n", {"format": "wide"}, "file.missing=0"),
        ('{"user": 1, "item": 2}\n{"user": 1,', {}, "line 2: expected a JSON object"),
        (b"a,x\n\xff,y\n", {"encoding": "utf-8"}, "not text in utf-8 .*file.encoding"),
        ("Zoë,x\n".encode() + "Zoë,y\n".encode("latin-1"), {}, "file.encoding.*one encoding"),
        ("a,x\n", {"encoding": "zlib"}, "file.encoding.*not a text encoding"),
        (gzip.compress(b"a,x\n" * 5000)[:-9], {}, "cannot be read"),
        (archive("one.csv", "two.csv"), {}, "one.csv, two.csv.*file.member"),
        (archive("xl/workbook.xml"), {}, "not a readable workbook"),
        (b"PAR1\x15 cut short", {}, "not a readable Parquet"),
        (objects_npz(), {}, "save_npz"),
        (pickle.dumps([1]), {}, "is a pickle"),
        (bytes(range(256)), {}, "not text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refuses(load, text, options, words):
    with pytest.raises(InputError, match=words):
        load(text, **options)


def test_a_message_names_the_file(load, tmp_path):
    with pytest.raises(InputError, match=re.escape(f"{tmp_path / 'held'}, line 2")):
        load("a,x,1\n", test="b,x,1\nb,y,abc\n")
    with pytest.raises(InputError, match="has or matches none"):
        load(None, path=tmp_path / "*.csv")
    with pytest.raises(InputError, match=r"file\.test_path .* does not exist"):
        load("a,x\n", test_path=tmp_path / "absent")


def test_a_member_is_chosen(read):
    assert read(archive("one.csv", "in/two.csv"), member="two.csv") == [("a", "in/two.csv")]


def test_a_name_that_suggests_compression_changes_nothing(read, tmp_path):
    (tmp_path / "log.csv.gz").write_text("a,x\na,y\nb,x\n")
    assert read(None, path=tmp_path / "log.csv.gz") == PAIRS


@pytest.mark.parametrize("padding", range(65_526, 65_533))
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_the_first_accent_may_come_late(read, encoding, padding):
    """The paddings move it over the end of the first 64 KiB."""
    text = f"# {'-' * padding}\na,ë\nb,x\n"
    assert read(text.encode(encoding)) == [("a", "ë"), ("b", "x")]


@pytest.mark.parametrize("encodings", [("utf-8", "latin-1"), ("latin-1", "utf-8")])
def test_two_encodings_far_apart_are_refused(load, encodings):
    with pytest.raises(InputError, match=r"file\.encoding"):
        load((b"a,x\n" * 50_000).join("Zoë,y\n".encode(each) for each in encodings))


def test_a_hidden_sheet_and_an_error_cell_are_not_data(load, read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    hidden, visible = book.active, book.create_sheet("log")
    hidden.sheet_state = "hidden"
    for row in (("user", "item"), *PAIRS):
        hidden.append(row if row[0] == "user" else row[::-1])
        visible.append(row)
    visible.append(("#REF!", "x"))
    book.save(saved)
    assert read(saved.getvalue(), skip_bad_rows=True) == PAIRS
    with pytest.raises(InputError, match="row 5: expected the user's id"):
        load(saved.getvalue())


def workbook(*rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("rows", "form", "words"),
    [
        ([("user", "item"), ("a", "x"), ("#REF!", "#REF!")], "table", "row 3: .*'#REF!'"),
        ([("user", "item"), ("a", "x"), ("#REF!",), ("b", "x")], "table", "row 3: .*'#REF!'"),
        ([("a", "x", "y"), ("b", "x", "#REF!")], "lists", "row 2: .*'#REF!'"),
        ([("user", "x", "y"), ("a", 1, None), ("b", "#DIV/0!", 2)], "wide", "row 3: .*'#DIV/0!'"),
        ([("user", "x", "y"), ("a", 1, None), ("#REF!", 1, 2)], "wide", "row 3: .*'#REF!'"),
        ([("user", "x", "#REF!"), ("a", 1, None), ("b", 1, 2)], "wide", "no item id"),
    ],
)
def test_an_error_cell_is_never_passed_over(load, rows, form, words):
    with pytest.raises(InputError, match=words):
        load(workbook(*rows), format=form)


def test_a_cell_that_is_not_available_is_unrated(read):
    rows = ("user", "x", "y"), ("a", 4.5, "#N/A"), ("b", "#N/A", 2)
    assert read(workbook(*rows), format="wide") == RATED


def test_ids_stay_as_written(load):
    pairs = load("7,x\n007,x\nNA,x\n9007199254740993,x\n").data.interactions
    assert pairs.user_ids.names == ("007", "7", "9007199254740993", "NA")


@pytest.mark.parametrize(
    ("text", "words"),
    [("9.0072E+15,x\n", "Excel rounded"), ("1.0,x\n", "as decimals"), ("Al,x\nAL,x\n", "in case")],
)
def test_doubtful_ids_are_pointed_out(load, text, words):
    assert any(words in note for note in load(text).data.notes)


def test_memory_follows_the_rows(load):
    pairs = load("".join(f"{n},{n}\n" for n in range(200_000))).data.interactions
    assert (len(pairs), pairs.n_users, pairs.n_items) == (200_000,) * 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a," + "x" * 20_000, "line longer than the limit"),
        ("user,item" + ",c" * 20 + "\n" + "1," * 21 + "1", "22 columns, and the limit is 10"),
        (gzip.compress(b"a,x\n" * 500_000), "times its size"),
        ("a,x\n" * 30_000, "too large for this machine"),
    ],
    ids=["line", "columns", "packing", "memory"],
)
def test_limits(load, monkeypatch, text, words):
    free = 0 if "machine" in words else 1 << 40
    monkeypatch.setattr(limits, "available_memory", lambda: free)
    monkeypatch.setattr(source, "BLOCK_BYTES", 4096)
    for name, value in {"LINE_BYTES": 5000, "COLUMNS": 10, "SMALL_BYTES": 100_000}.items():
        monkeypatch.setattr(limits, name, value)
    with pytest.raises(InputError, match=words):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "x::Film, The (1995)::Drama|Comedy\ny::Other (1996)::Drama\nw::Unrated::War\n",
        "genre,item_id\nDrama,x\nComedy,x\nDrama,y\n,z\n",
        "item_id:token\tclass:token_seq\nx\tDrama Comedy\ny\tDrama\n",
        '{"item": "x", "categories": ["Drama", "Comedy"]}\n{"item": "y", "categories": ["Drama"]}',
    ],
)
def test_categories(load, tmp_path, text):
    (tmp_path / "items").write_text(text)
    found = load("a,x\na,y\nb,z\n", categories_path=tmp_path / "items").data.categories
    assert {name: rows.tolist() for name, rows in found.items()} == {"Comedy": [0], "Drama": [0, 1]}
    with pytest.raises(InputError, match="no category for any item"):
        load("a,p\n", categories_path=tmp_path / "items")
