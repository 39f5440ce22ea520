"""Whether a model still gives forgotten data away: the pool, the attacks and the verdict."""
