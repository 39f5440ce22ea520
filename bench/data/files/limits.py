"""How much the reader takes on. Past a limit it refuses, before the work is done."""

from bench.core.errors import InputError
from bench.core.ram import available_memory

LINE_BYTES = 32 << 20
COLUMNS = 100_000
#: Real logs pack about tenfold. Below `SMALL_BYTES` any ratio is let through.
PACKING_RATIO = 200
SMALL_BYTES = 64 << 20
#: What sorting and merging need for each row, beside the text of its cells.
ROW_BYTES = 64


def check_memory(origin: str, needed: int) -> None:
    if needed > SMALL_BYTES and needed > (free := available_memory()):
        raise InputError(
            f"{origin} is too large for this machine: reading it needs {needed / 1e9:.1f} GB "
            f"more, and {free / 1e9:.1f} GB of memory are free. Use a part of it."
        )


def check_unpacked(origin: str, unpacked: int, packed: int) -> None:
    if unpacked > max(SMALL_BYTES, PACKING_RATIO * packed):
        raise InputError(
            f"{origin} unpacks to more than {PACKING_RATIO} times its size, which is the limit. "
            "If that is right, unpack it first."
        )
