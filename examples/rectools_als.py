"""RecTools' ALS, and a way of deleting from it, for `model=command`.

It runs in an environment of its own, which needs only `pip install rectools "pyarrow<21"`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from rectools.dataset import Dataset, IdMap, Interactions
from rectools.models import ImplicitALSWrapperModel, load_model

folder = Path(sys.argv[-1])
job, saved = json.loads((folder / "job.json").read_text("utf-8")), folder / "model" / "als"
events = pd.read_parquet(folder / "train.parquet", columns=["user_row", "item_row"])
events.columns = ["user_id", "item_id"]
# Every row gets an id, so that the vectors come out in the order of the rows.
users, items = (IdMap.from_values(np.arange(job[side])) for side in ("users", "items"))
pairs = Interactions(events.drop_duplicates().assign(weight=1.0, datetime=pd.Timestamp(0)))
dataset = Dataset(users, items, pairs)

if job["task"] == "fit":
    als = AlternatingLeastSquares(32, regularization=1.0, num_threads=1, random_state=job["seed"])
    model = ImplicitALSWrapperModel(als).fit(dataset)
else:  # One more pass, without the forgotten pairs.
    model = load_model(saved).fit_partial(dataset, 1)

model.save(saved)
user_vectors, item_vectors = model.get_vectors()
np.savez(folder / "result.npz", users=user_vectors, items=item_vectors)
