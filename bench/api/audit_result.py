"""What `bench.audit` found."""

import html
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from bench.auditing.verdict import FORGETS, VERDICTS
from bench.core.errors import unknown
from bench.report.results import results_frame
from bench.runs.record import Record
from bench.runs.spec import describe

if TYPE_CHECKING:
    import pandas as pd

_HEADER = ("Procedure", "Verdict", "Audit AUC", "NDCG@10", "Why")
_LATE_DOUBT = (
    "A second fit with the same seed gave other scores on the whole data. The audit is valid, but "
    "the twin's figures are noise, and the intervals are wider."
)


class AuditResult:
    """It is true if all that was audited is `exact` or `passes`.

    With several procedures, `verdict`, `audit_auc` and `sentence` are those of the worst, and
    `result[name]` is the result of one. `table` has every column of `results.csv`, for the
    baselines and our methods too.
    """

    def __init__(self, records: Sequence[Record], own: Sequence[str], notes: Sequence[str]) -> None:
        self._records, self.notes = list(records), list(notes)
        asked = (run for run in records if run.traits.get("asked"))
        self._audited = [run for run in records if run.spec.method in own] or list(asked)
        refits = [run for run in records if run.spec.method == "retrain" and run.status == "ok"]
        if any("twin_gap_closed" in r.measures and _verdict(r) != "exact" for r in refits):
            self.notes += [_LATE_DOUBT] * (_LATE_DOUBT not in notes)

    def __getitem__(self, name: str) -> "AuditResult":
        names = {
            key: run.spec.method for run in self._records for key in (run.spec.method, _label(run))
        }
        if name not in names:
            raise unknown("procedure", name, names)
        return AuditResult(self._records, [names[name]], self.notes)

    def __bool__(self) -> bool:
        return self.verdict in FORGETS

    @cached_property
    def table(self) -> "pd.DataFrame":
        return results_frame(self._records)

    @property
    def verdict(self) -> str:
        """One of the audit's verdicts, or `failed` or `skipped`."""
        return _verdict(self._worst)

    @property
    def audit_auc(self) -> float:
        return self._worst.measures.get("audit_auc", float("nan"))

    @property
    def sentence(self) -> str:
        return _sentence(self._worst)

    def __repr__(self) -> str:
        lines = [f"{name}: {verdict}. {why}" for name, verdict, _, _, why in self._rows()]
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            start = f'<{tag} style="text-align: left; padding: 0.2em 0.6em">'
            return (
                "<tr>" + "".join(f"{start}{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
            )

        body = "".join(row(cells, "td") for cells in self._rows())
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<table><thead>{row(_HEADER, 'th')}</thead><tbody>{body}</tbody></table>{notes}"

    @property
    def _worst(self) -> Record:
        def badness(run: Record) -> tuple[int, float]:
            word = _verdict(run)
            rank = VERDICTS.index(word) if word in VERDICTS else len(VERDICTS)
            return rank, run.measures.get("audit_auc", 0)

        return max(self._audited, key=badness)

    def _rows(self) -> list[tuple[str, ...]]:
        """What was audited first."""
        rows, several = [], len({run.spec.method for run in self._records}) < len(self._records)
        for run in sorted(self._records, key=lambda run: run not in self._audited):
            name = describe(run.spec) if several else _label(run)
            numbers = (run.measures.get(key) for key in ("audit_auc", "ndcg@10"))
            shown = ("" if value is None else f"{value:.3f}" for value in numbers)
            rows.append((name, _verdict(run), *shown, _sentence(run)))
        return rows


def _label(run: Record) -> str:
    return "Doing nothing" if not run.role.acts else run.labels["method"]


def _verdict(run: Record) -> str:
    return run.texts.get("verdict", "inconclusive") if run.status == "ok" else run.status


def _sentence(run: Record) -> str:
    found = run.details.get("audit", {}).get("sentence")
    return str(found or run.reason or run.empty.get("audit_auc", ""))
