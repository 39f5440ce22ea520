"""Gathers what the verdict's rule needs, from the pool and from the run that was timed."""

import statistics as plain
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np

from bench.auditing import statistics
from bench.auditing.design import points_of, some
from bench.auditing.likelihood import Evidence, traces
from bench.auditing.verdict import DAMAGE, Case
from bench.core.arrays import Floats
from bench.core.errors import Unsupported
from bench.measures.family import MeasuredRun
from bench.measures.gaps import centred, influence_removed, student
from bench.measures.utility import Utility
from bench.models.fitted import Factors, Fitted

#: A request is grossly slower in the pool if it takes so many times as long, and these seconds,
#: which a busy machine can add to any call.
_SLOWER, _SLOWER_SECONDS = 20.0, 0.05
#: A state may be so many times the size of the method's own fit, as sparse ones vary a little.
_LARGEST = 1.01
#: The timed state may keep so much more of the control's trace than the pool's states do, and so
#: many of their standard deviations.
_MORE_TRACE, _DEVIATIONS = 0.25, 5.0
_ROUNDING = 1e-3
_TARGET_USERS = 1000
_TWO_FACED = "the request that was timed was served otherwise than the audit's"


def case_of(run: MeasuredRun, evidence: dict[str, Evidence]) -> tuple[Case, dict[str, Any]]:
    """The case, and the record's details. `evidence` is that of the attacks that apply."""
    pool, design = run.pool(), run.pool().design
    point = points_of(design.requests).index(run.served)
    facts = [one for number in range(pool.seeds) for one in pool.facts(number)]
    exact = all(one["exact_points"] > point for one in facts)
    name, auc = statistics.strongest(evidence)
    control, objection, found, remainder = None, "", None, None
    if exact:
        auc, objection = statistics.CHANCE, _TWO_FACED * (not _equals_own_fit(run))
    else:
        control, objection = _control(run, evidence)
        counts = {n: statistics.units_found(one, len(evidence)) for n, one in evidence.items()}
        if counts[most := max(counts, key=counts.__getitem__)]:
            found = most, counts[most], len(evidence[most].units)
        remainder = _remainder(run)
    if (size := max(one["size"] for one in facts)) > _LARGEST:
        objection = f"its state holds {size - 1:.0%} more than its own fit on the retained data"
    # A timed state that was seen to be exact is beyond doubt, however busy the machine was.
    if slower := "" if exact and not objection else _slower_in_pool(run, facts):
        objection = slower
    damage, below_popularity = _quality(run)
    case = Case(
        run.options.margin, pool.seeds, name, auc, control, exact, damage, found, remainder,
        _undone(run), objection,
    )  # fmt: skip
    return case, {
        "seeds": pool.seeds,
        "units": len(design.turns),
        "padded": len(design.turns) - design.n_asked,
        "control": control and astuple(control),
        "objection": objection,
        "untimed": slower,
        "below_popularity": below_popularity,
    }


def _control(run: MeasuredRun, evidence: dict[str, Evidence]) -> tuple[statistics.Auc | None, str]:
    """What the same attacks find of the control, and any objection that this allows."""
    pool, served, same = run.pool(), run.served, {}
    for attack in (one for one in pool.attacks if one.name in evidence):
        with suppress(Unsupported):
            same[attack.name] = pool.control.evidence(attack, served)
    if not same:
        return None, ""
    name, auc = statistics.strongest(same)
    # A method could tell the pool's models from the timed one, and forget only in the pool.
    attack = next(one for one in pool.attacks if one.name == name)
    asked = np.flatnonzero(
        pool.design.target(served, attack.most_pairs).units < pool.design.n_asked
    )
    try:
        timed = pool.features_of(attack, served, run.unlearned_state)
    except Unsupported:
        return auc, _TWO_FACED
    features = (partial(one.features, attack, served) for one in (pool.control, pool))
    *usual, own = traces(next(features), next(features), pool.seeds, timed, asked)
    limit = np.mean(usual) + _MORE_TRACE + _DEVIATIONS * np.std(usual, ddof=1)
    return auc, _TWO_FACED * bool(own > limit and auc.low > 0.5)


def _scores(run: MeasuredRun, *states: Fitted) -> list[Floats]:
    return [centred(state, run.request.pairs) for state in states]


def _equals_own_fit(run: MeasuredRun) -> bool:
    before, after, own = _scores(run, run.original, run.unlearned, run.own_fit())
    allowed = _ROUNDING * np.linalg.norm(before - own) + 1e-6 * np.linalg.norm(own)
    return bool(np.linalg.norm(after - own) <= allowed)


def _remainder(run: MeasuredRun) -> float | None:
    """The share of the influence that is left, if another seed changes neither fit nor request."""

    def alike(*states: Fitted) -> bool:
        a, b = _scores(run, *states)
        return bool(np.linalg.norm(a - b) <= 1e-4 * np.linalg.norm(before))

    before, own, after = _scores(run, run.original, run.own_fit(), run.unlearned)
    if not alike(run.own_fit(), run.reseeded()) or not alike(run.unlearned, run.served_again()):
        return None
    if not (effect := float(np.linalg.norm(before - own))):
        return None
    left = float(np.linalg.norm(after - own)) / effect
    removed = influence_removed(before, own, after, run.explicit)
    return None if left <= _ROUNDING else left if removed is None else abs(1 - removed)


def _slower_in_pool(run: MeasuredRun, facts: list[Any]) -> str:
    seconds = plain.median_low(one["seconds"] for one in facts)
    # With padding, the pool's requests can be the larger ones.
    larger = max(one["pairs"] for one in facts) / (len(run.request) / run.served)
    if seconds <= _SLOWER * max(larger, 1) * run.request_seconds + _SLOWER_SECONDS:
        return ""
    return (
        f"a request took {seconds:.2g} s in the audit, but {run.request_seconds:.2g} s when timed"
    )


def _quality(run: MeasuredRun) -> tuple[float | None, bool]:
    """The share of NDCG@10 lost if it is clearly too much, and whether popularity ranks better."""
    train = run.request.train
    utility = Utility(run.request, run.test, run.seed, run.options, run.seen, run.masked, False)
    ours = utility.ndcg_by_user(run.unlearned)
    if len(ours) < 2:
        return None, False
    counts = run.retained.item_degrees[:, None].astype(np.float32)
    popular = Factors(np.ones((train.n_users, 1), np.float32), counts)
    theirs = run.shared("own fit", lambda: utility.ndcg_by_user(run.own_fit()), of_method=True)
    floor = run.shared("popularity", lambda: utility.ndcg_by_user(popular), of_method=False)
    excess = ours - (1 - DAMAGE) * theirs
    clear = excess.mean() + student(len(ours) - 1) * excess.std(ddof=1) / np.sqrt(len(ours)) < 0
    damage = float(1 - ours.mean() / theirs.mean()) if clear else None
    return damage, bool(ours.mean() < floor.mean())


def _undone(run: MeasuredRun) -> float | None:
    """Units that teach the same thing cancel between the halves, so this looks at their sum."""
    if (targets := run.selection.targets) is None:
        return None
    users = some(np.asarray(targets.users), _TARGET_USERS)
    pairs = np.repeat(users, len(targets.items)), np.tile(targets.items, len(users))
    try:
        twin = run.twin()
    except Unsupported:
        twin = run.own_fit()
    o, t, m = (one.centred_scores(*pairs).mean() for one in (run.original, twin, run.unlearned))
    return float(1 - abs(m - t) / abs(o - t)) if o != t else None
