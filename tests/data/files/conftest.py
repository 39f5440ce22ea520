import pytest

from bench.core.options import build
from bench.data.files.loading import load_files
from bench.data.files.options import FileOptions


@pytest.fixture
def load(tmp_path):
    """Writes text or bytes (and `test`, a second file) and loads them."""

    def loaded(content, test=None, **options):
        for key, name, value in (("path", "log", content), ("test_path", "held", test)):
            if value is not None:
                (tmp_path / name).write_bytes(value.encode() if isinstance(value, str) else value)
                options[key] = tmp_path / name
        return load_files(build(FileOptions, options, "file"))

    return loaded


@pytest.fixture(scope="session")
def listing():
    """The sorted (user, item[, rating][, time]) of some interactions."""

    def rows(pairs):
        users = [pairs.user_ids[row] for row in pairs.users]
        items = [pairs.item_ids[row] for row in pairs.items]
        rest = [each.tolist() for each in (pairs.ratings, pairs.times) if each is not None]
        return sorted(zip(users, items, *rest, strict=True))

    return rows


@pytest.fixture
def read(load, listing):
    return lambda content, **options: listing(load(content, **options).data.interactions)
