"""How much memory there is, within the limit of a container if this is one."""

import itertools
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

#: Where versions 2 and 1 of Linux's control groups give the limit.
_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_OWN_GROUPS = Path("/proc/self/cgroup")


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
    """The least limit on this process's control group and on those above it."""
    groups = {PurePosixPath("/")}
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                groups |= {PurePosixPath(group), *PurePosixPath(group).parents}
    limits = [sys.maxsize]
    for path, own in itertools.product(_LIMITS, groups):
        with suppress(OSError, ValueError):  # Without a limit, the file is absent or says "max".
            limits.append(int((path.parent / own.relative_to("/") / path.name).read_text()))
    return min(limits)
