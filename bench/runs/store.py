"""The records of a sweep's folder."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from bench import __version__
from bench.core import hashing
from bench.core.errors import InputError
from bench.core.storage import DamagedFile, check_format, leftovers, locked, privately, write_text
from bench.measures.family import Measure
from bench.runs.record import RECORD_FORMAT, Record
from bench.runs.spec import RunSpec
from bench.runs.staleness import mark_stale, sweep_words

MANIFEST_FORMAT = 2
_TWIN_ATTACK = [
    Measure(name, label, "forgetting", "twin", meaning, pooled=True, counted_over="n_forget")
    for name, label, meaning in (
        ("mia_auc", "Attack AUC", "An earlier release's attack against the twin; 0.5 is chance."),
        ("mia_tpr_at_1pct", "Attack TPR at 1%", "What that attack finds at 1% false alarms."),
    )
]


@dataclass
class Stored:
    """What a folder holds. A run that was asked for and left no record counts as failed."""

    records: list[Record] = field(default_factory=list)
    #: One message per file that cannot be read.
    damaged: list[str] = field(default_factory=list)


class Store:
    """`runs/` has one record per configuration; `sweep.json` lists all that were asked for."""

    def __init__(self, out: Path) -> None:
        self.out = Path(out)

    def path(self, spec: RunSpec) -> Path:
        words = re.sub(r"[^A-Za-z0-9_-]", "_", f"{spec.dataset}-{spec.model}-{spec.method}")
        return self.out / "runs" / f"{words[:120]}-{spec.digest}.json"

    def get(self, spec: RunSpec) -> Record | None:
        """The record of this configuration, if any. Raises `DamagedFile`."""
        path = self.path(spec)
        return _read(path) if path.exists() else None

    def stamp(self, spec: RunSpec) -> tuple[int, int] | None:
        """Changes whenever this configuration's record is stored, by any process."""
        try:
            stat = self.path(spec).stat()
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def put(self, record: Record) -> None:
        """Store a record. One made from other code or data moves to `runs/superseded/`."""
        path = self.path(record.spec)
        try:
            earlier = self.get(record.spec)
        except DamagedFile:
            earlier = None
        if earlier and earlier.status == "ok":
            if earlier.id != record.id or (record.status == "ok" and earlier.parts != record.parts):
                self._keep_copy(earlier)
            elif record.status == "failed":
                return  # Another process has finished the same run.
        with privately(record.names_users):
            _write(path, replace(record, folder=str(self.out.resolve())).to_json())

    def retire(self, command: str) -> None:
        """Move what this command made with other code to `runs/superseded/`.

        Call it once the command has run again. Such runs are left over if an edit or a release
        changed a default or added an option, since the new ones then have another configuration.
        """
        words = sweep_words(command)
        records = self.load().records if words else []
        old = [
            record
            for record in records
            if record.stale
            or record.environment.get("versions", {}).get("bench", __version__) != __version__
            if sweep_words(record.environment.get("command", "")) == words
        ]
        self.supersede(old)

    def supersede(self, old: Sequence[Record]) -> None:
        """Move these stored runs to `runs/superseded/`."""
        if old:
            self._list(removed=[record.spec for record in old])
        for record in old:
            self._keep_copy(record)
            self.path(record.spec).unlink()

    def expect(self, specs: list[RunSpec]) -> None:
        """Note that these runs were asked for, so that a missing record is noticed."""
        self._list(added=specs)
        for path in (*leftovers(self.out), *leftovers(self.out / "runs")):
            path.unlink(missing_ok=True)
        # A record's name is a digest of its configuration, which another release may have formed
        # in another way.
        for path in self._record_files():
            with suppress(DamagedFile, FileNotFoundError):
                if not (own := self.path(_read(path).spec)).exists():
                    path.rename(own)

    def load(self) -> Stored:
        """Every run, in the order in which they were asked for, with the stale ones marked."""
        if not (self.out / "runs").is_dir() and not (self.out / "sweep.json").exists():
            raise InputError(f"{self.out} is not a sweep's folder: it has no runs/ in it.")
        stored = Stored()
        records: dict[str, Record] = {}
        try:
            for spec in self._expected():
                records[spec.digest] = Record("", spec, "failed", "The run left no record.")
        except DamagedFile as error:
            stored.damaged.append(str(error))
        for path in self._record_files():
            try:
                record = _read(path)
                records[record.spec.digest] = record
            except DamagedFile as error:
                stored.damaged.append(str(error))
        stored.records = mark_stale([replace(r, found_in=str(self.out)) for r in records.values()])
        return stored

    def _record_files(self) -> list[Path]:
        return sorted((self.out / "runs").glob("[!.]*.json"))

    def _keep_copy(self, record: Record) -> None:
        path = self.path(record.spec)
        kept = path.parent / "superseded" / f"{path.stem}-{record.id}.json"
        with privately(record.names_users):
            write_text(kept, path.read_text("utf-8"))

    def _list(self, added: Sequence[RunSpec] = (), removed: Sequence[RunSpec] = ()) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        with locked(self.out / ".sweep.lock"):
            try:
                earlier = self._expected()
            except DamagedFile:
                earlier = []
            runs = {spec.digest: asdict(spec) for spec in [*earlier, *added]}
            for spec in removed:
                runs.pop(spec.digest, None)
            manifest = {"format": MANIFEST_FORMAT, "runs": list(runs.values())}
            _write(self.out / "sweep.json", manifest)

    def _expected(self) -> list[RunSpec]:
        path = self.out / "sweep.json"
        if not path.exists():
            return []
        try:
            return [RunSpec(**_migrated(spec)) for spec in _json(path, MANIFEST_FORMAT)["runs"]]
        except (KeyError, TypeError) as error:
            raise DamagedFile(f"{path} is damaged: {error}") from error


def _write(path: Path, stored: dict[str, Any]) -> None:
    write_text(path, json.dumps({**stored, "digest": hashing.digest(stored)}, allow_nan=False))


def _json(path: Path, newest: int) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedFile(f"{path} is damaged: {error}.") from error
    if not isinstance(stored, dict):
        raise DamagedFile(f"{path} is damaged: it holds no JSON object.")
    checksum = stored.pop("digest", None)
    intact = checksum == hashing.digest(stored)
    written = (hashing.digest(stored | {"format": known}) for known in range(1, newest + 1))
    # A changed bit in the version must not pass for a later release, which would stop the sweep.
    if intact or checksum not in written:
        check_format(path, stored.get("format"), newest)
    if not intact:
        raise DamagedFile(f"{path} is damaged: its checksum does not match.")
    return stored


def _read(path: Path) -> Record:
    stored = _json(path, RECORD_FORMAT)
    if stored["format"] < 3 and "mia_auc" in stored["measures"]:
        # Format 3 has no attack against the twin, so such a record declares its own columns.
        stored["definitions"] = [*stored.get("definitions", []), *map(asdict, _TWIN_ATTACK)]
        ends = [stored["details"]["attack"][end] for end in ("auc_low", "auc_high")]
        stored["intervals"] = stored.get("intervals", {}) | {"mia_auc": ends}
    return Record.from_json(stored | {"spec": _migrated(stored["spec"])})


def _migrated(spec: dict[str, Any]) -> dict[str, Any]:
    """A run's configuration of any format. In format 1, draws were keyed on row numbers."""
    return {"draws": "rows"} | spec
