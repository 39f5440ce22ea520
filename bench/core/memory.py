"""How much memory there is, within the limit of a container if this is one."""

import sys
from contextlib import suppress
from pathlib import Path

#: Where versions 2 and 1 of Linux's control groups give the limit.
_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def memory_limit() -> int:
    """The machine's bytes, or its container's if that is less."""
    import psutil

    return min(int(psutil.virtual_memory().total), _container_limit())


def available_memory() -> int:
    """The bytes that this process can still take."""
    import psutil

    room = _container_limit() - int(psutil.Process().memory_info().rss)
    return max(min(int(psutil.virtual_memory().available), room), 0)


def _container_limit() -> int:
    for path in _LIMITS:
        with suppress(OSError, ValueError):  # Without a limit, the file is absent or says "max".
            return int(path.read_text())
    return sys.maxsize
