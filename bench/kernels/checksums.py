"""Numba's cache of compiled kernels, with a checksum on each.

Numba trusts its files: one that is cut short raises in every later run, and one with a changed
bit may crash or compute something else.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs another compilation, not the run.
            super().save(key, data)

    def _load_index(self) -> Any:
        try:
            return dict(super()._load_index())
        except Exception:  # A damaged index can raise anything.
            return {}

    def _save_data(self, name: str, data: Any) -> None:
        # The checksum comes last, where Numba's own reader does not notice it.
        kernel = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(kernel + hashlib.sha256(kernel).digest())

    def _load_data(self, name: str) -> Any:
        path = Path(self._data_path(name))
        stored = path.read_bytes()
        kernel, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
        if hashlib.sha256(kernel).digest() != checksum:
            raise OSError(f"{path} is damaged")  # Numba takes this for a miss.
        with suppress(OSError):
            os.utime(path)  # Pruning goes by last use.
        return super()._load_data(name)
