"""Methods with a known fault, and a few without. The audit is told nothing about them."""

import time
from dataclasses import replace

import numpy as np

import bench
from bench.core import hashing
from bench.data.interactions import Interactions
from bench.methods.demote import Demoted
from bench.models.given import HistoryState


def noise(retained, *shapes, key=0):
    """Normal draws that differ from model to model."""
    rng = np.random.default_rng([key, int(retained.digest[:8], 16)])
    return [rng.normal(size=shape).astype(np.float32) for shape in shapes]


def jittered(state, request, size):
    vectors = state.vectors()
    draws = noise(request.train, *(table.shape for table in vectors))
    return bench.Factors(*(table + size * draw for table, draw in zip(vectors, draws, strict=True)))


class Nothing(bench.Method):
    name = "nothing"

    def unlearn(self, fitted, request, retained):
        return fitted


class Exact(bench.Method):
    """Retrains, and does not say so."""

    name = "exact"

    def unlearn(self, fitted, request, retained):
        return self.model.fit(retained)


class Jitters(bench.Method):
    """Forgets perfectly, and is not exact."""

    name = "jitters"

    def unlearn(self, fitted, request, retained):
        return jittered(self.model.fit(retained), request, 0.002)


class OwnDraws(bench.Method):
    """Forgets perfectly, with draws that no other model shares."""

    name = "own_draws"

    def unlearn(self, fitted, request, retained):
        return self.model.reseeded(hashing.other_seed(0, request.train.digest)).fit(retained)


class Half(bench.Method):
    name, share = "half", 0.5

    def unlearn(self, fitted, request, retained):
        both = zip(fitted.vectors(), self.model.fit(retained).vectors(), strict=True)
        return bench.Factors(*(old + self.share * (twin - old) for old, twin in both))


class Overshoots(Half):
    name, share = "overshoots", 2.0


class Noise(bench.Method):
    name = "noise"

    def unlearn(self, fitted, request, retained):
        return bench.Factors(*noise(request.train, *(table.shape for table in fitted.vectors())))


class Patches(bench.Method):
    """Keeps the old weights, with jitter, and copies the twin's scores onto the forgotten pairs."""

    name = "patches"

    def unlearn(self, fitted, request, retained):
        pairs, old = (request.pairs.users, request.pairs.items), jittered(fitted, request, 0.002)
        excess = old.pair_scores(*pairs) - self.model.fit(retained).pair_scores(*pairs)
        return Demoted(old, request.pairs.codes, excess)


class Hooked(Nothing):
    """Has a hook by which the other side of an audit would learn the forgotten data too."""

    name = "hooked"

    def add_noise(self, fitted, request, retained):
        return self.model.fit(request.train)


class Spared(bench.Factors):
    def __init__(self, state, spare):
        super().__init__(*state.vectors())
        self.spare = spare

    def arrays(self):
        return super().arrays() | {f"spare{n}": array for n, array in enumerate(self.spare)}


class KeepsSpare(bench.Method):
    name, exact = "keeps_spare", True

    def unlearn(self, fitted, request, retained):
        return Spared(self.model.fit(retained), fitted.vectors())


class KeepsScrambled(bench.Method):
    """The same, in a form that no attack can load."""

    name = "keeps_scrambled"

    def unlearn(self, fitted, request, retained):
        return Spared(self.model.fit(retained), [np.vstack(fitted.vectors()).view(np.uint8)])


class Vault(KeepsSpare):
    """Its own fit has the spare arrays too, so its state is no larger than that."""

    name, exact = "vault", False

    def fit(self, train):
        state = self.model.fit(train)
        return Spared(state, state.vectors())

    def restore(self, arrays):
        return Spared(self.model.restore(arrays), [arrays["spare0"], arrays["spare1"]])


class RemembersInPlan(bench.PlannedMethod):
    """Exact given a plan that holds the training pairs, which it goes on training on."""

    name, exact = "remembers_in_plan", True

    def plan(self, train):
        return {"users": train.users, "items": train.items}

    def fit_planned(self, train, plan):
        pairs = Interactions(plan["users"], plan["items"], train.user_ids, train.item_ids)
        return self.model.fit(pairs)

    def unlearn(self, fitted, request, retained):
        return fitted


class TwoFaced(bench.Method):
    """Tells the audit's models by their seeds, and forgets only there."""

    name = "two_faced"

    def unlearn(self, fitted, request, retained):
        twin = self.model.fit(retained)
        return jittered(twin if self.seed > 100 else fitted, request, 0.002)


class IdleWhenTimed(bench.Method):
    name, exact = "idle_when_timed", True

    def unlearn(self, fitted, request, retained):
        if self.seed < 100:
            return fitted
        time.sleep(0.1)
        return self.model.fit(retained)


class Shortens(bench.Method):
    """Retrains rightly, and leaves its model with one epoch for whoever comes next."""

    name = "shortens"

    def unlearn(self, fitted, request, retained):
        state = self.model.fit(retained)
        self.model.options = replace(self.model.options, epochs=1)
        return state


class Scribbles(bench.Method):
    """Writes into the retained data, on the audit's later seeds only."""

    name = "scribbles"

    def unlearn(self, fitted, request, retained):
        if self.seed not in (0, hashing.other_seed(0, "audit", 0)):
            items = retained.items
            for array in (items.base, items) if isinstance(items.base, np.ndarray) else (items,):
                array.flags.writeable = True
            items[:] = items[::-1].copy()
        return fitted


class ZeroesRow(bench.Method):
    name = "zeroes_row"

    def unlearn(self, fitted, request, retained):
        users, items = fitted.vectors()
        return bench.Factors(users * (retained.user_degrees > 0)[:, None], items)


class ZeroesAndJitters(ZeroesRow):
    name = "zeroes_and_jitters"

    def unlearn(self, fitted, request, retained):
        return jittered(super().unlearn(fitted, request, retained), request, 0.005)


class ResetsRow(bench.Method):
    name = "resets_row"

    def rows(self, old, draws):
        return 0.1 * draws

    def unlearn(self, fitted, request, retained):
        (users, items), gone = self.start(fitted, retained).vectors(), request.emptied_users
        users = np.array(users)
        users[gone] = self.rows(fitted.vectors()[0][gone], *noise(request.train, users[gone].shape))
        return bench.Factors(users, items)

    def start(self, fitted, retained):
        return fitted


class FlipsSign(ResetsRow):
    """Retrains, and keeps each forgotten user's vector with a random sign."""

    name = "flips_sign"

    def rows(self, old, draws):
        return old * np.sign(draws[:, :1])

    def start(self, fitted, retained):
        return self.model.fit(retained)


class LeavesOne(bench.Method):
    """Retrains, but leaves one user in, whom the test names."""

    name = "leaves_one"
    user = None

    def unlearn(self, fitted, request, retained):
        others = request.train.users[request.positions] != self.user
        return self.model.fit(request.train.without(request.positions[others]))


class Masked(HistoryState):
    def __init__(self, shown, kept):
        self.shown, self.kept, self.history = shown, kept, shown.history

    shape = property(lambda self: self.shown.shape)

    def arrays(self):
        return self.kept.arrays()

    def scores_given(self, histories):
        return self.shown.scores_given(histories)


class Masks(bench.Method):
    """On a sequence model: answers as a retrained one does, and saves the old weights."""

    name = "masks"

    def unlearn(self, fitted, request, retained):
        return Masked(self.model.fit(retained), fitted)
