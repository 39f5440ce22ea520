from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bench.core.errors import InputError

reusing = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
small = st.integers(0, 5)


def text(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def test_min_rating_keeps_the_positives(load, read):
    log = "a,x,1\na,y,0\nb,x,0\nb,y,1\n"
    assert read(log, min_rating=1) == [("a", "x", 1), ("b", "y", 1)]
    assert len(read(log)) == 4
    assert any("2 zero and 0 negative" in note for note in load(log).data.notes)


def test_a_repeated_pair_is_its_latest_row_or_the_mean(load, read):
    timed = "user,item,rating,time\na,x,1,20\na,x,5,10\nb,x,4,5\n"
    assert read(timed) == [("a", "x", 1, 20), ("b", "x", 4, 5)]
    assert read(timed, min_rating=3) == [("b", "x", 4, 5)]
    assert read(timed, time="none") == [("a", "x", 3), ("b", "x", 4)]
    assert load(timed).counts["merged"] == 1


@reusing
@given(st.lists(st.tuples(small, st.just(1), st.floats(0.1, 5), small), min_size=1), st.data())
def test_row_order_changes_no_bit(load, rows, data):
    shuffled = data.draw(st.permutations(rows))
    for time in ("time", "none"):
        both = [load(text("user,item,rating,time", r), time=time) for r in (rows, shuffled)]
        assert both[0].data.digest == both[1].data.digest


@reusing
@given(st.sets(st.tuples(small, small), min_size=8), st.integers(1, 3), st.integers(1, 3))
def test_core_against_repeated_filtering(read, pairs, k_user, k_item):
    left = pairs
    for _ in pairs:
        users, items = Counter(u for u, _ in left), Counter(i for _, i in left)
        left = {(u, i) for u, i in left if users[u] >= k_user and items[i] >= k_item}
    log, options = text("user,item", pairs), {"core": k_user, "item_core": k_item}
    if left:
        assert read(log, **options) == sorted((str(u), str(i)) for u, i in left)
    else:
        with pytest.raises(InputError, match="k-core is empty"):
            read(log, **options)


def test_a_pair_in_both_files_stays_in_training(load, listing):
    read = load("a,x,1\na,y,2\nb,x,3\n", test="a,x,5\nb,y,4\nc,x,1\n")
    pairs, held = read.data.interactions, read.data.given_test
    assert listing(pairs.take(~held)) == [("a", "x", 1), ("a", "y", 2), ("b", "x", 3)]
    assert listing(pairs.take(held)) == [("b", "y", 4), ("c", "x", 1)]
    assert (read.counts["test_pairs_in_training"], read.counts["cold_test_pairs"]) == (1, 1)


@pytest.mark.parametrize("core", [0, 2])
def test_the_test_file_has_no_say_in_training(load, core):
    train = "a,x\na,y\nb,y\nb,z\nc,x\nc,z\nd,x\n"
    both = [load(train, test, core=core).data for test in ("a,z\nd,y\nd,z\n", "b,x\na,x\n")]
    assert len({data.interactions.take(~data.given_test).digest for data in both}) == 1


def test_a_test_file_is_read_like_its_training_file(load):
    assert load("1 10 11 12\n2 13\n", test="1 13 14\n2 10 11\n").data.given_test.sum() == 4
