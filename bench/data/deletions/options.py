"""The options of a list of deletions."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from bench.core.options import option
from bench.data.files.options import Form


@dataclass(frozen=True)
class ListedOptions(Form):
    section: ClassVar[str] = "listed"
    advise_skipping: ClassVar[bool] = False

    unit: Literal["auto", "users", "items", "pairs"] = option(
        "auto", "what each row names; with auto, a row with * for one id names the other whole"
    )
    skip_unknown: bool = option(False, "skip and count the rows that the data lacks")
