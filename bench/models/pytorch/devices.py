"""Where PyTorch computes, and on how many threads."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numba
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

from bench.core import hashing
from bench.core.arrays import Array
from bench.core.errors import InputError, unknown


def find_device(name: str, allowed: Sequence[str]) -> torch.device:
    """The device, such as `cuda` or `cuda:1`, or an `InputError` that says why it is absent."""
    kind, colon, number = name.lower().partition(":")
    if kind not in allowed or (colon and not number.isdecimal()):
        raise unknown("device", name, allowed)
    count, built = 1, True
    if kind == "cuda":
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        built = torch.backends.cuda.is_built()
    elif kind == "mps":
        count, built = int(torch.backends.mps.is_available()), torch.backends.mps.is_built()
    if int(number or 0) < count:
        return torch.device(kind, int(number)) if colon else torch.device(kind)
    if count:
        cause = f"finds {count} of that kind, numbered from 0"
    else:
        cause = "finds no such GPU" if built else f"was built without {kind.upper()}"
    raise InputError(
        f"device={name} is not available: PyTorch {torch.__version__} {cause}. "
        f"Use device={kind if count else 'cpu'}."
    )


@contextmanager
def computing() -> Iterator[None]:
    """Follow the harness's thread limit, and record gradients even inside a caller's `no_grad`."""
    usual = torch.get_num_threads()
    torch.set_num_threads(numba.get_num_threads())
    _forbid_nested_threads()
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(usual)


def _forbid_nested_threads() -> None:
    """Numba turns on nested OpenMP, in a runtime that PyTorch may share.

    Each small product inside the attention kernel then starts threads of its own, and SASRec
    trains four times slower.
    """
    for runtime in _openmp_runtimes():
        if limit := getattr(runtime, "omp_set_max_active_levels", None):
            limit(1)


@cache
def _openmp_runtimes() -> list[ctypes.CDLL]:
    return [
        ctypes.CDLL(one["filepath"]) for one in threadpool_info() if one["user_api"] == "openmp"
    ]


@contextmanager
def seeded(*purpose: int | str) -> Iterator[None]:
    """PyTorch's own generator, started from a hash inside the block and as it was afterwards."""
    used = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    with torch.random.fork_rng(used):
        torch.manual_seed(int(hashing.key(*purpose)))
        yield


def draws_from_torch(call: Callable[[], object]) -> bool:
    """Whether a call on the CPU advances PyTorch's own generator."""
    with computing(), seeded():
        before = torch.get_rng_state()
        call()
        return not torch.equal(before, torch.get_rng_state())


def gpu_name(device: torch.device) -> str | None:
    """What the device is on this machine, such as the card's name; None for the CPU."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return None if device.type == "cpu" else str(device)


def add_rows(total: Tensor, at: Tensor, rows: Tensor) -> Tensor:
    """Add `rows[n]` to `total[at[n]]` in place, in one fixed order on the CPU and on CUDA."""
    # Each of the two is ordered on one kind of device, and uses atomic additions on the other.
    if total.is_cuda:
        return total.index_put_((at,), rows, accumulate=True)
    return total.index_add_(0, at, rows)


def upload(array: Array, device: torch.device) -> Tensor:
    """A copy on the device: int64, or float32, since MPS has no float64."""
    kind = "float32" if array.dtype.kind == "f" else "int64"
    return torch.from_numpy(array.astype(kind, order="C")).to(device)


def download(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy()
