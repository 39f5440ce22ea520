"""Honouring a list of deletions in a saved recommender, with a receipt."""

import itertools
import json
import os
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench import __version__
from bench.core.errors import InputError
from bench.core.storage import locked, replacing
from bench.data.deletions.counts import Counts
from bench.plugins.naming import Plugins
from bench.runs.config import Choices
from bench.serving.recommender import load
from bench.serving.saved import require_replaceable, require_savable
from bench.serving.verification import obstacle_to_verifying, promises_equality
from bench.unlearning.method import Method
from bench.unlearning.roles import ROLES

RECEIPT_FORMAT = 1
_GUARANTEES = {
    "exact": "No trained parameter depends on the removed pairs.",
    "exact given its plan": "The removed pairs still shaped the method's plan, such as its "
    "partition. Given that plan, no trained parameter depends on them.",
    "approximate": "Part of the removed pairs' influence may remain in the parameters.",
}


@dataclass(frozen=True)
class Receipt(Counts):
    """What `forget` did. It holds no raw id, and no path."""

    method: str
    model: str
    exactness: str
    #: What that exactness means, in a sentence.
    guarantee: str
    #: Whether `verify` is promised to find the model equal to a fresh fit on the scrubbed log.
    verifiable: bool
    #: `Recommender.digest`.
    digest_before: str
    digest_after: str
    time: str
    version: str

    def to_json(self) -> dict[str, Any]:
        return {"kind": "receipt", "format": RECEIPT_FORMAT, **asdict(self)}


def receipt_path(out: str | os.PathLike[str]) -> Path:
    """Where `forget` writes the receipt of the recommender `out`."""
    return Path(f"{Path(out).expanduser()}.receipt.json")


def forget(
    model: str | os.PathLike[str],
    listed: Any,
    *,
    out: str | os.PathLike[str],
    plugins: Plugins = (),
    device: str = Choices.device,
    **options: Any,
) -> Receipt:
    """Forget what `listed` names in the saved recommender `model`, erase the ids, and save `out`.

    `listed` is a file or a table, and may mix users, items and pairs. `options` are those of
    `forget=listed`, such as `skip_unknown=True`. `out` may be `model` itself: it is replaced in
    one step, and calls that share it take turns. The receipt is also written beside `out`.
    """
    source, target = Path(model).expanduser(), Path(out).expanduser().resolve()
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    require_replaceable(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Two calls at once would each undo the other's deletions.
    with locked(target.with_name(f".{target.name}.lock"), strictly=True):
        before = load(source, plugins=plugins, device=device)
        method = before.method
        require_savable(type(method))
        after = before.unlearn(listed=listed, listed_options=options, erase_ids=True)
        assert after.counts is not None
        receipt = Receipt(
            **asdict(after.counts),
            method=method.name,
            model=method.model.name,
            exactness=method.exactness,
            guarantee=_guarantee(method),
            verifiable=promises_equality(method) and not obstacle_to_verifying(after),
            digest_before=before.digest,
            digest_after=after.digest,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            version=__version__,
        )
        # The receipt takes its room first, so that a full disk leaves no deletion without one.
        with replacing(path := receipt_path(out)) as partial:
            partial.write_text(json.dumps(receipt.to_json(), indent=2) + "\n", "utf-8")
            after.save(target)
            _keep_earlier(path)
    return receipt


def _guarantee(method: Method[Any]) -> str:
    if not ROLES[method.role].acts:
        return "The method ignores requests: only the pairs and the ids are gone."
    return _GUARANTEES[method.exactness]


def _keep_earlier(receipt: Path) -> None:
    if receipt.exists():
        numbered = (receipt.with_suffix(f".{number}.json") for number in itertools.count(1))
        receipt.rename(next(path for path in numbered if not path.exists()))
