import json
from dataclasses import replace

import pytest

from bench.core.errors import InputError
from bench.core.storage import DamagedFile
from bench.runs.record import Record
from bench.runs.spec import RunSpec
from bench.runs.store import Store

SPEC = RunSpec("data/é", "bpr", "ubpr", "leave_one", "test", "users", 0.1, 1, 0, "basic", "cpu")
RECORD = Record("first", SPEC, "ok", measures={"ndcg@10": 0.25})


@pytest.fixture
def store(tmp_path):
    made = Store(tmp_path)
    made.expect([SPEC])
    made.put(RECORD)
    return made


def test_every_changed_byte_is_noticed(store):
    for path in (store.path(SPEC), store.out / "sweep.json"):
        whole = path.read_bytes()
        for at in range(len(whole)):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :])
            (message,) = store.load().damaged
            assert str(path) in message
        path.write_bytes(whole)


def test_a_later_format_is_not_taken_for_damage(store):
    store.path(SPEC).write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade") as raised:
        store.put(RECORD)
    assert not isinstance(raised.value, DamagedFile)


def test_a_finished_record_is_never_lost(store):
    store.put(replace(RECORD, status="failed"))
    assert store.get(SPEC) == RECORD
    first = store.path(SPEC).read_bytes()
    store.put(replace(RECORD, id="edited code"))
    assert [path.read_bytes() for path in store.out.glob("runs/superseded/*")] == [first]
    assert [record.id for record in store.load().records] == ["edited code"]


def test_a_run_without_a_record_counts_as_failed(store):
    store.expect([replace(SPEC, seed=1)])
    assert [record.status for record in store.load().records] == ["ok", "failed"]
