import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from bench.core.errors import InputError
from bench.data.memory import as_data

TEXT = "user,item,rating,time\n7,x,4,86400\n7,x,2,0\n8,y,1,172800\n"


def frame():
    days = pd.to_datetime(["1970-01-02", "1970-01-01", "1970-01-03"])
    return pd.DataFrame({"when_at": days, "SKU": list("xxy"), "uid": [7, 7, 8], "stars": [4, 2, 1]})


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f,
        lambda f: f.astype({"uid": float, "SKU": "category", "stars": "Int64"}),
        lambda f: f.assign(uid=[7, "7", 8.0], when_at=f.when_at.astype(str)),
        lambda f: f.assign(when_at=f.when_at.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda f: f.assign(when_at=f.when_at.dt.date),
        lambda f: f.set_index(["uid", "SKU"]),
        lambda f: f[["uid", "SKU", "stars", "when_at"]].set_axis(range(4), axis=1),
    ],
)
def test_a_frame_reads_like_its_file(load, change):
    given = change(frame())
    before = given.copy()
    assert as_data(given).digest == load(TEXT).data.digest
    pd.testing.assert_frame_equal(given, before)


def test_the_frame_stays_the_users_own():
    given = pd.DataFrame({"user": [1, 2], "item": [1, 2], "rating": [1.0, 2.0]})
    data = as_data(given)
    given.loc[0, "rating"] = 9.0
    assert data.interactions.ratings.tolist() == [1, 2]


def test_options_and_pivot_tables(listing):
    assert listing(as_data(frame(), min_rating=2, time="none").interactions) == [("7", "x", 3)]
    pivot = frame().pivot_table(index="uid", columns="SKU", values="stars")
    assert listing(as_data(pivot, format="wide").interactions) == [("7", "x", 3), ("8", "y", 1)]


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_a_matrix(listing, layout):
    matrix = sparse.csr_matrix(np.array([[0, 2, 0], [0, 0, 0], [5, 0, 1]])).asformat(layout)
    assert listing(as_data(matrix).interactions) == [("0", "1", 2), ("2", "0", 5), ("2", "2", 1)]


def test_data_passes_through():
    data = as_data(frame())
    assert as_data(data) is data
    assert as_data(data.interactions).interactions is data.interactions


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (frame().assign(uid=[7, None, 8]), {}, "row 2: expected the user's id"),
        (frame().assign(stars=[1, 2, np.nan]), {}, "row 3: expected a rating"),
        (frame().assign(uid=2.0**60), {}, "too large to tell ids apart"),
        (frame()[:0], {}, "expected rows of data"),
        (frame(), {"min_ratng": 1}, "min_rating"),
        (sparse.csr_array([[np.nan]]), {}, "row 0, column 0"),
        (sparse.csr_array((3, 3)), {}, "0 entries"),
        ([1, 2], {}, "got list"),
    ],
)
def test_refuses(source, options, words):
    with pytest.raises(InputError, match=words):
        as_data(source, **options)
