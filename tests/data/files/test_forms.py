"""Random interactions, written in every form, read back as they were."""

import bz2
import csv
import gzip
import io
import json
import lzma
import uuid
import zipfile
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

from bench.data.files import source

reusing = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
many = settings(reusing, max_examples=80)

ODD = ["7", "007", "NA", "null", "9007199254740993", "<b>x</b>", "a_b%", "$x$", "Zoë", "#12", "1e5"]
plain_ids = st.sampled_from(ODD) | st.from_regex(r"[a-z]{0,2}[0-9]{1,3}", fullmatch=True)
any_ids = plain_ids | st.sampled_from(["a,b", "c;d", "e|f", 'g"h', "Ann Lee", "=1+1", "two\nlines"])
stars = st.sampled_from([-1.0, 0.0, 0.5, 1.0, 2.0, 3.25, 4.5, 5.0])
moments = st.integers(700_000_000, 2_000_000_000)
HEADERS = [
    ("user", "item", "rating", "time"),
    ("userId", "movieId", "Rating", "TIMESTAMP"),
    ("user_id:token", "item_id:token", "rating:float", "timestamp:float"),
    ("Customer ID", "Product-ID", "Stars", "created_at"),
    ("reviewerID", "asin", "overall", "unixReviewTime"),
]
TIMES = [
    str,
    lambda t: str(t * 1000),
    lambda t: f"{datetime.fromtimestamp(t, UTC):%Y-%m-%d %H:%M:%S}",
    lambda t: f"{datetime.fromtimestamp(t, UTC):%Y%m%d%H%M%S}",
    lambda t: f"{datetime.fromtimestamp(t, UTC):%d.%m.%Y %H:%M:%S}",
    lambda t: f"{datetime.fromtimestamp(t, UTC):%b %d, %Y %I:%M:%S %p}",
    lambda t: datetime.fromtimestamp(t, timezone(timedelta(hours=2))).isoformat(),
]


def logs(ids):
    pairs = st.dictionaries(st.tuples(ids, ids), st.tuples(stars, moments), min_size=1, max_size=12)
    return pairs.map(lambda found: [(*pair, *rest) for pair, rest in found.items()])


def zipped(raw):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/log.csv", raw)
        archive.writestr("__MACOSX/._log.csv", b"\0")
        archive.writestr("README.txt", "about")
    return buffer.getvalue()


@st.composite
def saved(draw, rows, separators, title=False):
    """Rows of cells as some program would save them."""
    separator, end = draw(st.sampled_from(separators)), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    lines = draw(
        st.sampled_from([[], ["# exported, at noon"], ["", "Sales report", ""]][: 2 + title])
    )
    lines = list(lines)
    for cells in rows:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=separator.replace("::", "\1"), quoting=quoting).writerow(cells)
        lines += [buffer.getvalue()[:-2].replace("\1", "::")] + [""] * draw(st.integers(0, 1))
    text = end.join(lines) + end * draw(st.integers(0, 2))
    encodings = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "latin-1"]
    pack = draw(st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress, zipped]))
    return pack(text.encode(draw(st.sampled_from(encodings))))


@many
@given(logs(any_ids), st.data())
def test_text_with_a_header(read, log, data):
    width = data.draw(st.integers(2, 4))
    order = data.draw(st.permutations(range(width)))
    time, mark = data.draw(st.sampled_from(TIMES)), data.draw(st.sampled_from(".,"))
    rows = [(u, i, f"{r:g}".replace(".", mark), time(t)) for u, i, r, t in log]
    rows = [[row[at] for at in order] for row in (data.draw(st.sampled_from(HEADERS)), *rows)]
    raw = data.draw(saved(rows, [",", "\t", ";", "|", " ", "::"], title=True))
    assert read(raw) == sorted(row[:width] for row in log)


@many
@given(logs(plain_ids), st.data())
def test_text_without_a_header(read, log, data):
    time = data.draw(st.sampled_from([*TIMES[:3], TIMES[-1]]))
    rows = [(u, i, f"{r:g}", time(t)) for u, i, r, t in log]
    assert read(data.draw(saved(rows, [",", "\t", ";", "|", " ", "::"]))) == sorted(log)


@reusing
@given(logs(plain_ids), st.data())
def test_lists(read, log, data):
    lists = {}
    for user, item, *_ in log:
        lists.setdefault(user, [user]).append(item)
    raw = data.draw(saved(lists.values(), [" ", "\t", ","]))
    assert read(raw, format="lists") == sorted(row[:2] for row in log)


@reusing
@given(logs(plain_ids), st.data())
def test_wide(read, log, data):
    cells = {(u, i): f"{r:g}" for u, i, r, _ in log}
    users, items = (sorted({pair[at] for pair in cells}) for at in (0, 1))
    rows = [["user", *items], *([u, *(cells.get((u, i), "99") for i in items)] for u in users)]
    raw = data.draw(saved(rows, [",", ";", "\t"]))
    assert read(raw, format="wide", missing="99") == sorted(row[:3] for row in log)


def test_a_wide_header_whose_item_id_equals_a_rating(read):
    assert read(b"user,0,7\n7,0,-1", format="wide", missing="99") == [("7", "0", 0), ("7", "7", -1)]


@reusing
@given(logs(any_ids), st.sampled_from(HEADERS), st.sampled_from([bytes, gzip.compress]))
def test_parquet_json_and_xlsx(read, log, names, pack):
    dated = [(*row[:3], datetime.fromtimestamp(row[3], UTC).replace(tzinfo=None)) for row in log]
    parquet, workbook, book = io.BytesIO(), io.BytesIO(), openpyxl.Workbook()
    pq.write_table(pa.table(dict(zip(names, zip(*dated, strict=True), strict=True))), parquet)
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("log")
    for row in (["Ratings"], [], names, *dated):
        sheet.append(row)
    for cell in (*sheet["A"], *sheet["B"]):
        cell.data_type = "s" if cell.value else "n"
    book.save(workbook)
    records = [dict(zip(names, row, strict=True)) for row in log]
    lines, array = "\n".join(map(json.dumps, records)), json.dumps(records, indent=1)
    for raw in (parquet.getvalue(), workbook.getvalue(), lines.encode(), array.encode()):
        assert read(pack(raw)) == sorted(log)


def test_a_parquet_column_of_uuids(read):
    user, saved = uuid.UUID(int=2**127 + 7), io.BytesIO()
    pq.write_table(pa.table({"user": pa.array([user.bytes], pa.uuid()), "item": ["x"]}), saved)
    assert read(saved.getvalue()) == [(str(user), "x")]


@reusing
@given(logs(st.integers(0, 40)), st.sampled_from(["csr", "csc", "coo"]))
def test_npz(read, log, layout):
    users, items, ratings, _ = map(np.array, zip(*log, strict=True))
    buffer = io.BytesIO()
    sparse.save_npz(buffer, sparse.coo_array((ratings, (users, items))).asformat(layout))
    assert read(buffer.getvalue()) == sorted((str(u), str(i), r) for u, i, r, _ in log)


@pytest.mark.parametrize("block_bytes", [50, 64, 97, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_where_a_block_ends_changes_nothing(read, monkeypatch, block_bytes, encoding):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    notes = ["ok", '"two\r\nlines, ""quoted"""', '12" single', '"a\r\n\r\nb,c,1,d\r\n"', "é"]
    rows = [f"u{n},i{n % 7},{n % 5},{notes[n % 5]}\r\n" for n in range(60)]
    text = "user,item,rating,note\r\n" + "".join(rows)
    assert read(text.encode(encoding)) == sorted((f"u{n}", f"i{n % 7}", n % 5) for n in range(60))
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1}:"):
        read(f"{text}a,x,abc,\r\n".encode(encoding))


def test_long_ids_that_are_encoded_while_reading(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)
    for count in (90, 99, 100):
        log = [(f"{n % 13:036}", f"item-{n % 11:020}") for n in range(count)]
        assert read("".join(f"{user},{item}\n" for user, item in log)) == sorted(log)


@pytest.mark.parametrize(
    ("entry", "counts"),
    [
        ("ml-1m/ratings.dat", (1_000_209, 6_040, 3_706)),
        ("ml-100k/u.data", (100_000, 943, 1_682)),
        ("ml-1m-receraser/train.txt", (720_152, 6_040)),
        ("ml-1m-receraser/test.txt", (200_041,)),
        ("jester/jester-data-1.csv", (1_810_455, 24_983, 100)),
        ("pinterest-partial/interactions.txt", (1_000_154, 37_501, 9_836)),
        ("formats/ml-latest-small.csv", (100_836, 610, 9_724)),
        ("formats/ml-100k.inter", (100_000, 943, 1_682)),
        ("formats/filmtrust.txt", (35_494, 1_508, 2_071)),
        ("formats/amazon-beauty.txt", (198_502, 22_363, 12_101)),
    ],
)
def test_real_files_need_no_options(load, real_data, entry, counts):
    pairs = load(None, path=real_data(entry) / entry).data.interactions
    assert (len(pairs), pairs.n_users, pairs.n_items)[: len(counts)] == counts
