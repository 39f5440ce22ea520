"""Where PyTorch computes, and on how many threads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numba
import torch
from torch import Tensor

from bench.arrays import Array
from bench.errors import InputError, unknown


def find_device(name: str, allowed: Sequence[str]) -> torch.device:
    """The device, or an `InputError` that says why it cannot be used."""
    if name not in allowed:
        raise unknown("device", name, allowed)
    if name == "cuda" and not torch.cuda.is_available():
        built, hardware = torch.backends.cuda.is_built(), "NVIDIA GPU"
    elif name == "mps" and not torch.backends.mps.is_available():
        built, hardware = torch.backends.mps.is_built(), "Apple GPU"
    else:
        return torch.device(name)
    cause = f"finds no {hardware}" if built else f"was built without {name.upper()}"
    raise InputError(
        f"device={name} is not available: PyTorch {torch.__version__} {cause}. Use device=cpu."
    )


@contextmanager
def computing() -> Iterator[None]:
    """Follow the harness's thread limit, and record gradients even inside a caller's `no_grad`."""
    usual = torch.get_num_threads()
    torch.set_num_threads(numba.get_num_threads())
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(usual)


def upload(array: Array, device: torch.device) -> Tensor:
    """A copy on the device: int64, or float32, since MPS has no float64."""
    kind = "float32" if array.dtype.kind == "f" else "int64"
    return torch.from_numpy(array.astype(kind, order="C")).to(device)


def download(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy()
