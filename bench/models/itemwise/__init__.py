"""Item-to-item models: a score is a sum of weights over the items of a history."""
