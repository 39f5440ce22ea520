"""What the last report wrote into a folder, so that the next redraws only what has changed."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench.core import hashing
from bench.core.storage import write_text

_FORMAT = 1


class WrittenFiles:
    def __init__(self, out: Path) -> None:
        self._out, self._path = out, out / ".report.json"
        self._earlier: dict[str, str] = {}
        self._earlier_figures: dict[str, dict[str, Any]] = {}
        try:
            last = json.loads(self._path.read_bytes())
            if last["format"] == _FORMAT:
                self._earlier = dict(last["files"])
                self._earlier_figures = {k: dict(v) for k, v in last.get("figures", {}).items()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        self._files: dict[str, str] = {}
        self._figures: dict[str, dict[str, Any]] = {}

    def add(self, paths: Iterable[Path]) -> None:
        """Note files that belong to this report."""
        self._files |= {_name(path): hashing.digest(path.read_bytes()) for path in paths}

    def drawn(self, name: str, inputs: str, paths: Iterable[Path]) -> dict[str, Any] | None:
        """What was noted of a figure, if it was drawn from these inputs and is still as it was."""
        noted = self._earlier_figures.get(name, {})
        if noted.get("inputs") != inputs:
            return None
        return noted if "caption" not in noted or all(map(self._untouched, paths)) else None

    def add_figure(self, name: str, noted: dict[str, Any]) -> None:
        """Note the digest of a figure's `inputs` and, unless it is empty, its `caption`."""
        self._figures[name] = noted

    def close(self) -> None:
        """Remove what the last report wrote and this one did not, unless it was edited since."""
        for folder in ("figures", "tables"):
            for path in (self._out / folder).glob("*"):
                if _name(path) not in self._files and self._untouched(path):
                    path.unlink()
        stored = {"format": _FORMAT, "files": self._files, "figures": self._figures}
        write_text(self._path, json.dumps(stored))

    def _untouched(self, path: Path) -> bool:
        was = self._earlier.get(_name(path))
        return was is not None and path.is_file() and hashing.digest(path.read_bytes()) == was


def _name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"
