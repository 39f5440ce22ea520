"""`dataset=file`, and the cache of parsed data behind every data set."""

import os

import pytest

from bench.data import parsed
from bench.data.dataset import Folders
from bench.data.files.options import FileOptions
from bench.datasets import file


@pytest.fixture
def load(tmp_path, monkeypatch):
    (tmp_path / "log.csv").write_text("a,x,1,1700000000\nZoë,y,2,1700000001\n", "utf-8")
    (tmp_path / "test.csv").write_text("a,y,3,1700000002\n")
    (tmp_path / "items.csv").write_text("x,Drama\ny,Drama|War\n")
    names = {"path": "log.csv", "test_path": "test.csv", "categories_path": "items.csv"}
    paths = {option: str(tmp_path / name) for option, name in names.items()}
    real = file.load_files

    def counted(options):
        loaded.parses += 1
        return real(options)

    def loaded(**options):
        folders = Folders(tmp_path, tmp_path / "cache")
        return file.File(FileOptions(**paths, **options)).load(folders)

    loaded.parses = 0
    monkeypatch.setattr(file, "load_files", counted)
    return loaded


def test_the_second_load_is_the_same_without_parsing(load):
    first, second = load(), load()
    assert load.parses == 1
    assert (second.digest, second.notes, second.label) == (first.digest, first.notes, "log.csv")


def test_the_cache_keeps_what_a_list_of_deletions_needs(load, tmp_path):
    for data in (load(min_rating=2), load(min_rating=2)):
        assert data.columns == {"user": (0, ""), "item": (1, "")}
        assert data.dropped == {"file.min_rating": {"user": ["a"], "item": ["x"]}}
        assert data.sources[0] == tmp_path / "log.csv"
    assert load.parses == 1


@pytest.mark.parametrize("name", ["log.csv", "test.csv", "items.csv"])
def test_an_edit_that_keeps_size_and_time_is_seen(load, tmp_path, name):
    path, before = tmp_path / name, load()
    stat = path.stat()
    path.write_bytes(path.read_bytes().replace(b"a", b"b"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert load().digest != before.digest
    assert len(list((tmp_path / "cache" / "data").iterdir())) == 1


def test_other_options_or_another_reader_parse_again(load, monkeypatch):
    assert load().digest != load(min_rating=2).digest
    monkeypatch.setattr(parsed, "_reader", lambda: "edited")
    load()
    assert load.parses == 3


@pytest.mark.parametrize("damage", [lambda raw: raw[:50], lambda raw: raw[:-1] + b"\7"])
def test_a_damaged_entry_is_rebuilt(load, tmp_path, damage):
    digest = load().digest
    (entry,) = (tmp_path / "cache" / "data").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert load().digest == load().digest == digest
    assert load.parses == 2


def test_an_unusable_cache_folder_does_no_harm(load, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    assert load().digest == load().digest
