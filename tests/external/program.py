"""Stands for a user's program: item-to-item counts, with a deletion that does as it is told."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet

act, trace, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
with trace.open("a") as file:
    print(os.getpid(), oct(folder.stat().st_mode & 0o777), folder, file=file)
job = json.loads((folder / "job.json").read_text())
print("working on", job["task"], flush=True)


def matrix(name):
    events, found = (
        pyarrow.parquet.ParquetFile(folder / f"{name}.parquet").read(),
        np.zeros((job["users"], job["items"])),
    )
    found[events["user_row"].to_pylist(), events["item_row"].to_pylist()] = 1
    return found


train = matrix("train")
counts = train.T @ train
if job["task"] == "unlearn":
    counts = np.load(folder / "model/counts.npy") - matrix("forgotten").T @ matrix("forgotten")
np.save(folder / "model/counts.npy", counts)
if act == "fail":
    sys.exit("out of luck")
if act == "hang":
    time.sleep(600)
if act == "garbage":
    (folder / "result.npz").write_text("garbage")
else:
    np.savez(folder / "result.npz", scores=(train @ counts)[: -1 if act == "short" else None])
