import pandas as pd
import pytest

import bench


@pytest.fixture(scope="session")
def frame():
    """Generated pairs under ids that are not row numbers, in no useful order."""
    pairs = bench.load_data("synthetic", users=120, items=200, interactions=3000).interactions
    table = pd.DataFrame(
        {
            "user": [f"u{user}" for user in pairs.users],
            "item": pairs.items.astype(int) * 3 + 1000,
            "rating": pairs.ratings,
        }
    )
    return table.sample(frac=1, random_state=0).reset_index(drop=True)
