"""A user's model with a score function of its own, whose state no built-in model has."""

from bench import TorchModel, Weight


class Scorer(TorchModel):
    name = "scorer"

    def weights(self, n_users, n_items):
        return {"scale": Weight((self.dim,), mean=1.0)}

    def score(self, users, items, weights):
        return (users * items * weights["scale"]).sum(dim=-1)
