"""Which data each of the pool's models gets."""

import numpy as np
import pytest

from bench.auditing.design import points_of
from bench.data.dataset import Folders
from bench.plugins.registry import Registry
from bench.runs.plan import plan_sweep
from bench.runs.scenario import Workbench

SMALL = {"synthetic.users": 200, "synthetic.items": 200, "synthetic.interactions": 5000}


def design_of(**keys):
    workbench = Workbench(Registry(), Folders.choose())
    return workbench.scenario(plan_sweep([SMALL | keys], workbench).runs[0].spec).design


def pairs_of(data):
    return set(data.codes.tolist())


@pytest.mark.parametrize("requests", [1, 4])
@pytest.mark.parametrize("forget", ["interactions", "users", "items", "category", "poison"])
def test_each_unit_is_inside_for_one_model_of_a_seed_and_both_end_with_the_same_data(
    forget, requests
):
    design = design_of(forget=forget, forget_ratio=0.05, requests=requests)
    audited = design.train.take(design.positions)
    retained, halves = pairs_of(design.train) - pairs_of(audited), []
    for side in (0, 1):
        start, forgotten = pairs_of(design.data(design.absent(3, side, 0), 0)), set()
        for turn in design.queue(3, side, merged=False):
            forgotten |= pairs_of(turn.request.pairs)
            assert pairs_of(turn.retained) == start - forgotten
        assert start - forgotten == retained
        halves.append(set(design.units[np.isin(audited.codes, list(forgotten))]))
    assert not halves[0] & halves[1] and len(halves[0]) == len(halves[1]) == len(design.turns) / 2


def test_the_coins_are_fair_and_differ_from_seed_to_seed():
    design = design_of(forget_ratio=0.01)
    sides = np.array([design.sides(number) for number in range(400)])
    assert np.abs(sides.mean(axis=0) - 0.5).max() < 0.1
    assert len({design.model_seed(number) for number in range(400)} - {design.seed}) == 400


@pytest.mark.parametrize("forget", ["interactions", "users", "items"])
def test_a_small_request_is_padded_with_units_of_its_kind(forget):
    design = design_of(forget=forget, forget_ratio={"interactions": 0.001}.get(forget, 0.015))
    assert design.n_asked < len(design.turns) == 20
    target = design.target(1, 10**6)
    whole = {"users": target.whole_user, "items": target.whole_item}
    assert whole[forget].all() if forget in whole else len(target.pairs) == 20


def test_a_sample_of_a_large_request_keeps_every_unit():
    target = design_of(forget="users", forget_ratio=0.15).target(1, 90)
    assert np.bincount(target.units).tolist() == [3] * 30


def test_a_queue_is_audited_at_five_points():
    assert (points_of(1), points_of(3), points_of(50)) == ([1], [1, 2, 3], [10, 20, 30, 40, 50])
