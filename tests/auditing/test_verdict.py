from dataclasses import replace

import pytest

from bench.auditing.statistics import Auc
from bench.auditing.verdict import Case, judge

PASSING = Case(0.55, 8, "lira", Auc(0.52, 0.5, 0.54), control=Auc(0.8, 0.75, 0.85))


@pytest.mark.parametrize(
    ("changes", "verdict", "words"),
    [
        ({}, "passes", "lira, has an AUC of 0.52 (0.50 to 0.54)"),
        ({"exact": True, "control": None}, "exact", "its own fit"),
        ({"exact": True, "damage": 0.3}, "damages", "30%"),
        ({"exact": True, "objection": "it cheats"}, "inconclusive", "It cheats"),
        ({"auc": Auc(0.6, 0.56, 0.64)}, "leaks", "The lira attack"),
        ({"auc": Auc(0.6, 0.56, 0.64), "margin": 0.7}, "passes", "exceeds 0.7"),
        ({"found": ("lists", 1, 30)}, "leaks", "lists attack clearly finds 1 of the 30"),
        ({"remainder": 0.04}, "leaks", "4% of the influence"),
        # Halving the interval's reach of 0.06 takes four times the seeds.
        ({"auc": Auc(0.52, 0.46, 0.5799)}, "inconclusive", "About 32 seeds"),
        ({"auc": Auc(0.55, 0.5, 0.6)}, "inconclusive", "hardly decide"),
        ({"seeds": 4}, "inconclusive", "About 8 seeds"),
        ({"control": None}, "inconclusive", "doing nothing is not seen"),
        ({"control": Auc(0.53, 0.5, 0.56)}, "inconclusive", "doing nothing is not seen"),
        ({"control": Auc(0.6, 0.52, 0.68)}, "inconclusive", "seeds would decide"),
        ({"undone": 0.85}, "inconclusive", "only 85%"),
        ({"undone": 0.95}, "passes", "No attack"),
    ],
)
def test_the_first_row_that_applies_gives_the_verdict(changes, verdict, words):
    word, sentence = judge(replace(PASSING, **changes))
    assert word == verdict and words in sentence
