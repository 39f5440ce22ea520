"""One page on one request, for a privacy officer. It names no id."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.core.storage import privately, write_text
from bench.data.ids import folded
from bench.data.interactions import Interactions
from bench.data.lookup import id_texts
from bench.serving.ledger import LedgerEntry
from bench.serving.model_file import ModelFile
from bench.serving.saved import pairs_and_digest
from bench.serving.secret import Secret
from bench.serving.subjects import Deleted, single_events

#: A page lists at most so many requests, the latest ones.
_MOST_LISTED = 5


@dataclass(frozen=True)
class Statement:
    """What the ledger and the model show of one request. It is true if that was honoured."""

    honoured: bool
    #: The finding, in one sentence.
    finding: str
    #: The paragraphs under each heading.
    sections: dict[str, list[str]]
    #: Tells this statement from others, and not who it is about.
    reference: str

    def __bool__(self) -> bool:
        return self.honoured

    def __str__(self) -> str:
        parts = ("\n".join([title, *lines]) for title, lines in self.sections.items())
        return "\n\n".join([self.finding, *parts])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as one HTML page, which only its owner can read."""
        import jinja2

        text = (resources.files("bench.serving") / "statement.html.jinja").read_text("utf-8")
        page = jinja2.Environment(autoescape=True).from_string(text).render(vars(self))
        with privately():
            write_text(Path(path).expanduser(), page)


def statement(model: str | os.PathLike[str], *, id: object = None, ticket: str = "") -> Statement:
    """Whether and when the requests about a user's or item's `id`, or of a `ticket`, were met.

    Raises `InputError` if the ledger is missing, broken or without its key.
    """
    if (id is None) == (not ticket):
        raise InputError("Give either an id or a ticket.")
    file = ModelFile(model).settled()
    data, digest = pairs_and_digest(file.path)
    if not (entries := file.ledger.entries()):
        raise InputError(f"{file.path} has no ledger, so no request can be looked up.")
    secret, name = file.ledger.secret(), "" if id is None else id_texts([id], "The id")[0]
    requests = _requests(entries, secret, name, ticket) if secret else []
    asked = f"the ticket {ticket}" if ticket else "the identifier that was given"
    now = _when(datetime.now(UTC).isoformat())
    basis = (
        f"This statement was made on {now}, for {asked}, from the model with the digest {digest} "
    )
    basis += (
        f"and the {len(entries):,} entries of its ledger. Their chain is whole; it is not signed."
    )
    reference = secret.hash("statement", ticket or name)[:8] if secret else "none"
    if not (secret and requests):
        lines = _without_request(entries, secret, name, data)
        return Statement(
            False, "No such request is recorded.", {"Finding": lines, "Basis": [basis]}, reference
        )
    deleted = Deleted(np.concatenate([one.subjects for one in requests]), secret)
    later = entries[max(at for at, one in enumerate(entries) if one.uid == requests[-1].uid) + 1 :]
    state, held = _present_state(deleted, data)
    if not (current := file.is_current):
        state.append("This model is not the one that the ledger last recorded.")
    honoured = bool(current and not held)
    finding = f"The request was honoured on {_when(requests[-1].facts['time'])}."
    sections = {
        "The request": [*map(_described, requests[-_MOST_LISTED:]), *state],
        "What the method guarantees": _guarantee(requests[-1], later),
        "The last verification": [_verification(later, digest)],
        "What may remain elsewhere": _remains(requests[-1]),
        "Basis": [basis],
    }
    doubt = "The request is recorded, but this model cannot be shown to honour it."
    return Statement(honoured, finding if honoured else doubt, sections, reference)


def _requests(
    entries: Sequence[LedgerEntry], secret: Secret, name: str, ticket: str
) -> list[LedgerEntry]:
    """The deletions that were asked about, each with only the subjects that were."""
    deletions = [entry for entry in entries if entry.kind == "deletion"]
    if ticket:
        wanted = secret.hash("ticket", ticket)
        return [entry for entry in deletions if entry.facts["ticket"] == wanted]
    (user,), (item,), found = secret.hashes("user", [name]), secret.hashes("item", [name]), []
    for entry in deletions if name else ():
        subjects = entry.subjects
        own = (subjects["user"] == user) | ((subjects["item"] == item) & (subjects["user"] == 0))
        if own.any():
            found.append(LedgerEntry(entry.uid, entry.kind, entry.facts, subjects[own]))
    return found


def _without_request(
    entries: Sequence[LedgerEntry], secret: Secret | None, name: str, data: Interactions
) -> list[str]:
    lines = [f"The ledger begins on {_when(entries[0].facts['time'])}, and has no such request."]
    if name:
        known = name in data.user_ids or name in data.item_ids
        lines.append(f"The model has {'data' if known else 'no data'} under this identifier.")
    if name and secret:
        alike = [secret.hashes(role, [folded(name)])[0] for role in ("user", "item")]
        if any(
            np.isin(alike, entry.subjects["alike"]).any()
            for entry in entries
            if len(entry.subjects)
        ):
            lines.append(
                "An identifier was deleted that differs from this one only in case, width, spaces "
                "or a trailing .0."
            )
    return lines


def _described(request: LedgerEntry) -> str:
    users, items = request.subjects["user"] > 0, request.subjects["item"] > 0
    single = single_events(request.subjects)
    kinds = {
        "all data of {:,} user(s)": users & ~items & ~single,
        "all data on {:,} item(s)": items & ~users & ~single,
        "{:,} interaction(s) of one user with one item": users & items & ~single,
        "{:,} single event(s) or basket(s)": single,
    }
    named = " and ".join(text.format(mask.sum()) for text, mask in kinds.items() if mask.any())
    removed = request.facts["removed"].get("events") or request.facts["removed"]["pairs"]
    return (
        f"On {_when(request.facts['time'])}, the deletion of {named or 'nothing'} was entered. "
        f"The list that it came in removed {removed:,} interaction(s) from the model's data."
    )


def _present_state(deleted: Deleted, data: Interactions) -> tuple[list[str], int]:
    held, forever = len(deleted.held_in(data)), deleted.subjects.copy()
    forever["until"] = np.inf
    since = len(Deleted(forever, deleted.secret).held_in(data)) - held
    lines = [f"The model still has {held:,} of these interactions."] if held else []
    lines = lines or ["The model has none of these interactions, and later fits leave them out."]
    if since:
        lines.append(f"It has {since:,} newer interaction(s), which are dated after the request.")
    if alike := len(deleted.lookalikes_in(data)):
        lines.append(
            f"It keeps {alike:,} identifier(s) that differ from a deleted one only in case, width, "
            "spaces or a trailing .0. Check that they are not the same."
        )
    return lines, held


def _guarantee(request: LedgerEntry, later: Sequence[LedgerEntry]) -> list[str]:
    facts = request.facts
    lines = [f"The method, {facts['method']}, is {facts['exactness']}. {facts['guarantee']}"]
    changes = [entry for entry in later if entry.kind in ("fit", "save")]
    if changes and changes[-1].facts.get("trained"):
        return [
            *lines,
            f"On {_when(changes[-1].facts['time'])}, the model was trained anew without this data. "
            "The present model has no trace of it.",
        ]
    if facts["exactness"] == "approximate":
        lines.append(
            "Someone who examines the model may therefore still find that this data was once used. "
            "The trace goes only when the model is trained anew."
        )
    return lines


def _verification(later: Sequence[LedgerEntry], digest: str) -> str:
    if not (checks := [entry.facts for entry in later if entry.kind == "verification"]):
        return "The model has not been verified since this request."
    which = "This model" if checks[-1]["digest_after"] == digest else "An earlier model"
    result = "passed" if checks[-1]["passed"] else "did not pass"
    return (
        f"{which} was checked on {_when(checks[-1]['time'])}, and {result}. {checks[-1]['message']}"
    )


def _remains(request: LedgerEntry) -> list[str]:
    facts = request.facts
    lines = [
        "Any model file from before the request, such as a backup, holds the data. Compared with a "
        "later one, it also reveals what was deleted."
    ]
    if facts["draws"] == "ids" or not facts["refits"]:
        why = "draws=ids" if facts["draws"] == "ids" else "this method"
        lines.append(f"With {why}, scores that were kept from before reveal the deletion too.")
    return [
        *lines,
        "The source log, the list of deletions, and what sweeps have cached of them are unchanged.",
        "The ledger keeps a keyed hash of each deleted identifier, so that it stays deleted. Only "
        "someone with the ledger and its key can test a guess at it.",
    ]


def _when(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp):%Y-%m-%d at %H:%M} UTC"
