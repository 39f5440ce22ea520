"""`model=command`, with a program of our own."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

import bench

PROGRAM = Path(__file__).with_name("program.py")
KEYS = {
    "synthetic": {"users": 60, "items": 40, "interactions": 500},
    "forget": "users",
    "forget_ratio": 0.1,
    "audit": "basic",
    "measures": {"only": ("twin_gap_closed",)},
    "progress": False,
}


def compared(trace, acts, program=PROGRAM, **keys):
    fit, *unlearn = ((sys.executable, str(program), act, str(trace)) for act in ("work", *acts))
    command = {"fit": fit, "unlearn": unlearn, "repeats": True, "timeout": keys.pop("timeout", 60)}
    found = bench.compare(model="command", method="own", command=command, **KEYS, **keys)
    return found[found["method"] == "own"]


def test_the_program_gets_its_model_back_in_a_private_folder_that_goes(tmp_path):
    trace = tmp_path / "a b; touch $(x)"
    assert compared(trace, ["work"], requests=2)["twin_gap_closed"].tolist() == [1]
    calls = [line.split(maxsplit=2) for line in trace.read_text().splitlines()]
    assert calls and all(mode == "0o700" and not Path(folder).exists() for _, mode, folder in calls)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        ("fail", "ended with the status 1. It printed: working on unlearn\nout of luck"),
        ("hang", "was stopped after 3 s. It printed: working on unlearn"),
        ("garbage", "left no result.npz that can be read"),
        ("short", "gave the shape (59, 40), and must give (60, 40)"),
    ],
)
def test_a_bad_call_costs_its_row_and_shows_its_output(tmp_path, act, cause):
    with pytest.warns(UserWarning, match="own failed at unlearn") as warned:
        found = compared(tmp_path / "trace", [act], timeout=3 if act == "hang" else 60)
    assert cause in found["reason"].item() and len(warned) == 1
    pids = (int(line.split()[0]) for line in (tmp_path / "trace").read_text().splitlines())
    assert not any(map(psutil.pid_exists, pids))


def test_an_edited_program_is_run_again(tmp_path):
    program, keys = Path(shutil.copy(PROGRAM, tmp_path)), {"out": tmp_path / "out", "report": False}
    assert compared(tmp_path / "trace", ["work"], program, **keys)["twin_gap_closed"].item() == 1
    program.write_text(
        program.read_text()
        .replace('- matrix("forgotten").T', '- 0 * matrix("forgotten").T')
        .replace("train @ counts", "(train + 1) @ counts")
    )
    assert compared(tmp_path / "trace", ["work"], program, **keys)["twin_gap_closed"].item() < 1


def test_a_missing_program_is_bad_input():
    with pytest.raises(bench.InputError, match="'nowhere' is no program"):
        bench.compare(model="command", command={"fit": ("nowhere",)}, **KEYS)
