"""A made-up log of orders."""

import numpy as np
import pandas as pd

PAST = 1_700_000_000


def basket_log(users=40, items=30, seed=0):
    """In the order of time. Each customer often buys their few favourite items again."""
    chance, rows = np.random.default_rng(seed), []
    for user in range(users):
        liked = chance.choice(items, 4, replace=False)
        for number in range(chance.integers(3, 9)):
            bought = {*liked[chance.random(4) < 0.5], chance.integers(items)}
            moment = PAST + int(chance.integers(10**7))
            rows += [(f"c{user}", f"i{item}", moment, f"o{user}-{number}") for item in bought]
    log = pd.DataFrame(rows, columns=["customer", "sku", "time", "order_id"])
    return log.sort_values(["time", "sku"], ignore_index=True)
