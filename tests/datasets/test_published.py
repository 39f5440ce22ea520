"""The named data sets. Downloads come from a local server, and hold invented rows."""

import hashlib
import struct
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import bench
from bench.core.errors import InputError
from bench.data.dataset import Folders
from bench.data.events import Events
from bench.data.splits import Given
from bench.datasets import lightgcn_splits, sequences
from bench.datasets.jester import Jester
from bench.datasets.movielens import (
    FoldOptions,
    MovieLens1M,
    MovieLens10M,
    MovieLens20M,
    MovieLens100K,
)
from bench.datasets.pinterest import Pinterest
from bench.datasets.receraser_split import RecEraserSplit


def xls(rows):
    """A worksheet of numbers in the oldest .xls format, BIFF 2."""
    cells = (
        struct.pack("<4H3xd", 3, 15, r, c, value)
        for r, row in enumerate(rows)
        for c, value in enumerate(row)
    )
    return struct.pack("<4H", 9, 4, 2, 0x10) + b"".join(cells) + struct.pack("<2H", 10, 0)


FILES = {
    "ratings.dat": b"1::10::5::978300000\n1::20::3::978300001\n2::10::4::978300002\n",
    "movies.dat": b"10::Caf\xe9, Le (1990)::Drama|War\n20::Other (1991)::Drama\n",
    "u.data": "".join(f"{9 - n}\t{10 + n % 2}\t3\t88000000{n}\n" for n in range(10)).encode(),
    "u.item": b"10|A|||url|0|1\n11|B|||url|1|1\n",
    "u.genre": b"Drama|0\nWar|1\n\n",
    "train.txt": b"0 1 2\n1 0 2\n",
    "test.txt": b"0 0\n1 1\n",
    "pinterest-20.train.rating": b"0\t0\t1\t0\n0\t0\t1\t0\n1\t1\t1\t0\n",
    "pinterest-20.test.rating": b"0\t1\t1\t0\n",
    "jester-data-1.xls": xls([[2, 0, 99, -7.5], [1, 99, 2.25, 99]]),
}
GIVEN = (lightgcn_splits.Gowalla, lightgcn_splits.Yelp2018, lightgcn_splits.AmazonBook)
ORDERED = (sequences.AmazonBeauty, sequences.AmazonToys, sequences.AmazonSports, sequences.LastFM)
FILES |= {
    "ratings.csv": b"userId,movieId,rating,timestamp\r\n"
    b"1,10,3.5,978300000\r\n2,20,4.0,978300001\r\n",
    "movies.csv": b"movieId,title,genres\r\n"
    b'10,"One, The (1990)",Drama|War\r\n20,Two (1991),Drama\r\n',
    "ml-1m.txt": b"1 2\n1 1\n2 1\n2 3\n",
    **{kind.remotes[0].filename: b"1 3 1 2\n2 2 4 1\n" for kind in ORDERED},
    **{kind.remotes[1].filename: b'{"1": [7, 7, 8], "3": [8], "9": [5]}' for kind in ORDERED},
}


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path / "data", tmp_path / "cache")


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every data set's address points here."""
    site, asked = tmp_path / "site", []
    site.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    httpd = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=site))
    httpd.site, httpd.asked = site, asked

    def local(remote):
        path = site / remote.filename
        if remote.members:
            with zipfile.ZipFile(path, "w") as archive:
                for name in remote.members:
                    archive.writestr(f"inner/{name}", FILES[name])
        else:
            path.write_bytes(FILES[remote.filename])
        checksum = remote.checksum and f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}"
        url = f"http://127.0.0.1:{httpd.server_port}/{remote.filename}"
        return replace(remote, url=url, checksum=checksum)

    for kind in (MovieLens1M, MovieLens10M, MovieLens20M, MovieLens100K, Jester):
        monkeypatch.setattr(kind, "remote", local(kind.remote))
    for kind in (RecEraserSplit, Pinterest, *GIVEN, *ORDERED, sequences.MovieLensSASRec):
        monkeypatch.setattr(kind, "remotes", tuple(map(local, kind.remotes)))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


@pytest.mark.parametrize(
    ("kind", "pairs", "tested"),
    [
        (MovieLens1M, 3, None),
        (MovieLens100K, 10, None),
        (RecEraserSplit, 6, 2),
        (Pinterest, 3, 1),
        (MovieLens10M, 3, None),
        (MovieLens20M, 2, None),
        (sequences.MovieLensSASRec, 4, None),
        *((kind, 6, 2) for kind in GIVEN),
        *((kind, 6, None) for kind in ORDERED),
    ],
)
def test_downloaded_once(server, folders, kind, pairs, tested):
    data = kind().load(folders)
    assert len(data.interactions) == pairs
    assert (None if data.given_test is None else data.given_test.sum()) == tested
    assert data.label.endswith(("(altered)", "(partial)"))
    server.asked.clear()
    assert kind().load(folders).digest == data.digest
    assert not server.asked


def test_an_ordered_data_set_tests_on_the_last_item_and_has_attributes(folders):
    data = sequences.LastFM().load(folders)
    pairs = data.interactions
    assert data.default_split == "leave_last"
    assert pairs.times.tolist() == [1, 2, 0, 5, 3, 4]
    assert {name: rows.tolist() for name, rows in data.categories.items()} == {
        "7": [0],
        "8": [0, 2],
    }


def test_genres_and_folds(folders):
    assert MovieLens1M().load(folders).categories["War"].tolist() == [0]
    data = MovieLens100K(FoldOptions(fold=2)).load(folders)
    assert {name: rows.tolist() for name, rows in data.categories.items()} == {
        "Drama": [1],
        "War": [0, 1],
    }
    assert data.interactions.users[data.given_test].tolist() == [6, 7]


def test_jester_is_held_to_its_counts(folders, monkeypatch):
    with pytest.raises(InputError, match="not as published"):
        Jester().load(folders)
    assert not folders.data.exists()
    monkeypatch.setattr(Jester, "published", (3, 2, 3))
    assert Jester().load(folders).interactions.ratings.tolist() == [0, -7.5, 2.25]


@pytest.mark.parametrize("cause", ["checksum", "404", "cannot be reached"])
def test_a_failed_download_says_what_to_put_where(server, folders, cause):
    if cause == "checksum":
        (server.site / "ml-1m.zip").write_bytes(b"something else")
    elif cause == "404":
        (server.site / "ml-1m.zip").unlink()
    else:
        server.shutdown()
        server.server_close()
    with pytest.raises(InputError, match=cause) as caught:
        MovieLens1M().load(folders)
    assert f"ratings.dat, movies.dat from it in {folders.data / 'ml-1m'}" in str(caught.value)
    assert not folders.data.exists()


def test_an_archive_placed_by_hand_is_used(server, folders):
    folders.data.mkdir()
    (server.site / "ml-1m.zip").rename(folders.data / "ml-1m.zip")
    assert len(MovieLens1M().load(folders).interactions) == 3
    assert not server.asked


def test_a_data_folder_that_cannot_be_written(folders):
    folders.data.write_text("a file in the way")
    assert len(MovieLens1M().load(folders).interactions) == 3
    assert (folders.cache / "downloads" / "ml-1m" / "ratings.dat").is_file()


def test_a_part_of_pinterest_is_used_and_labelled(server, folders):
    (folders.data / "pinterest-partial").mkdir(parents=True)
    (folders.data / "pinterest-partial" / "interactions.txt").write_text("0 0 1\n1 1 2\n")
    data = Pinterest().load(folders)
    assert (data.label, len(data.interactions), server.asked) == ("Pinterest (partial)", 4, [])


@pytest.mark.parametrize(
    ("kind", "entry", "pairs"),
    [
        (MovieLens1M, "ml-1m", 1_000_209),
        (MovieLens100K, "ml-100k", 100_000),
        (RecEraserSplit, "ml-1m-receraser", 920_193),
        (Jester, "jester", 1_810_455),
        (GIVEN[0], "gowalla", 1_027_370),
        (sequences.AmazonBeauty, "amazon-beauty", 198_502),
        (sequences.LastFM, "lastfm", 52_551),
        (sequences.MovieLensSASRec, "ml-1m-sasrec", 999_611),
    ],
)
def test_real_data_is_as_published(real_data, tmp_path, kind, entry, pairs):
    data = kind().load(Folders(real_data(entry), tmp_path))
    assert (len(data.interactions), data.label) == (pairs, "")


def test_diginetica_is_read_as_events_with_new_test_sessions(real_data, tmp_path):
    folder = real_data("formats/diginetica-test.txt") / "formats"
    train, test = (folder / f"diginetica-{part}.txt" for part in ("train", "test"))
    split = Given().split(bench.load_data(train, test_path=test, ordered=True), 0)
    events = [len(Events.of(part)) for part in (split.train, split.sessions)]
    assert (*events, len(split.test)) == (906_140, 76_821 - 15_963, 15_963)
