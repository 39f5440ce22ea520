import numpy as np
import pytest

from bench.data.interactions import Interactions
from bench.data.request import Request
from bench.measures.coverage import best_places
from bench.measures.leakage import deletion_recall
from bench.models.fitted import Factors

TRAIN = Interactions.from_rows([0, 0, 1, 1, 2, 2], [0, 1, 0, 2, 1, 3], 3, 4)


def scoring(scores):
    return Factors(np.array(scores, float), np.eye(np.shape(scores)[1]))


def test_deletion_recall_of_pairs_as_worked_by_hand():
    request, before = Request(TRAIN, np.array([0, 3])), scoring(np.zeros((3, 4)))
    # The forgotten (0, 0) falls most, then the retained (2, 1); the forgotten (1, 2) rises.
    after = scoring([[-3, 0, 0, 3], [0, -1, 1, 0], [2, -2, 0, 0]])
    assert deletion_recall(request, before, after) == 0.5
    assert deletion_recall(request, before, before) == pytest.approx(2 / 6)


def test_deletion_recall_of_whole_users_counts_a_rise_too():
    request, before = Request(TRAIN, np.array([2, 3])), scoring(np.zeros((3, 4)))
    assert deletion_recall(request, before, scoring([[-1, 0, 0, 1], [2, -4, 2, 0], [0] * 4])) == 1
    assert deletion_recall(request, before, scoring([[-3, 0, 0, 3], [1, -2, 1, 0], [0] * 4])) == 0


def test_coverage_matches_a_stable_sort_with_ties_and_masks():
    rng = np.random.default_rng(0)
    scores, seen = rng.integers(0, 30, (12, 60)), rng.random((12, 60)) < 0.3
    seen[0, 3:] = True  # Fewer candidates than places.
    wanted = np.full(60, 5)
    for user in (0, 2, 3, 7):
        top = [i for i in np.argsort(-scores[user], kind="stable") if not seen[user, i]][:5]
        wanted[top] = np.minimum(wanted[top], np.arange(len(top)))
    masked = Interactions.from_rows(*np.nonzero(seen), 12, 60)
    assert best_places(scoring(scores), np.array([0, 2, 3, 7]), masked, 5).tolist() == list(wanted)
