"""How idle threads wait."""

import os


def shorten_spinning() -> None:
    """Let idle OpenMP threads sleep after a few microseconds, unless the user has chosen a policy.

    By default they spin for milliseconds, which slows a kernel severalfold when a core is busy.
    Sleeping at once would slow training on idle cores instead. OpenMP reads this when it is loaded.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "passive"
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
