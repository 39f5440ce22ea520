"""Lists of deletions in every form: each gives what was written or a refusal, and no traceback."""

import gzip
import io
import os
import random

import pandas as pd
import pytest

from bench.core.errors import InputError
from bench.core.options import build
from bench.data.deletions.entries import Matches, Reading
from bench.data.deletions.options import ListedOptions
from bench.data.deletions.reader import read_file
from bench.data.memory import as_data

SPELLINGS = [str, "{:05}".format, "x{}".format, "é {}".format, 'a,"{}'.format, "{}.5".format]
HEADERS = [["user", "item"], ["Customer ID", "SKU"], ["userId", "movieId"]]
#: A longer search sets this to its number of lists.
SEEDS = range(int(os.environ.get("BENCH_FUZZ", 80)))


def generated(draws):
    """A log, the bytes of a list for it, and the (user, item) entries in that list."""
    spell, names = draws.choices(SPELLINGS, k=2), draws.choice(HEADERS)
    first_item = draws.choice([0, 100])  # Users and items may share their ids.
    cells = {(draws.randrange(12), first_item + draws.randrange(20)) for _ in range(90)}
    pairs = [(spell[0](user), spell[1](item)) for user, item in sorted(cells)]
    log = pd.DataFrame(pairs, columns=names)[draws.sample(names, 2)]
    kinds = draws.choice([["user"], ["item"], ["pair"], ["user", "item", "pair"]])
    entries = [
        {"user": (user, ""), "item": ("", item), "pair": (user, item)}[draws.choice(kinds)]
        for user, item in draws.choices(pairs, k=draws.randint(1, 8))
    ]
    frame = pd.DataFrame(entries, columns=draws.choice([names, HEADERS[0]]))
    if draws.random() < 0.7:
        frame = frame.loc[:, (frame != "").any()]
    frame = frame.replace("", "*")
    form = draws.choice(["text", "text", "text", "bare", "parquet", "json", "xlsx"])
    if form != "bare":
        extras = {"requested_at": ["2024-01-05", "2024-02-01 10:00"], "why": ["", "asked, twice"]}
        for name in draws.sample(list(extras), draws.randint(0, 2)):
            frame = frame.assign(**{name: draws.choices(extras[name], k=len(frame))})
        frame = frame[draws.sample(list(frame), frame.shape[1])]
    saved = io.BytesIO()
    if form in ("text", "bare"):
        style = {"sep": draws.choice(",;\t|"), "lineterminator": draws.choice(["\n", "\r\n"])}
        text = frame.to_csv(index=False, header=form == "text", **style)
        saved.write(text.encode(draws.choice(["utf-8", "utf-8-sig", "utf-16"])))
    elif form == "json":
        saved.write(frame.to_json(orient="records", lines=draws.random() < 0.5).encode())
    elif form == "xlsx":
        frame.to_excel(saved, index=False)
    else:
        frame.to_parquet(saved)
    packed = draws.choice([bytes, bytes, gzip.compress])(saved.getvalue())
    return as_data(log), packed, entries, form != "bare"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_list_gives_its_entries_and_a_damaged_one_no_traceback(tmp_path, seed):
    draws, path = random.Random(seed), tmp_path / "list"
    data, content, written, has_header = generated(draws)

    def read(content):
        """The entries, or None if the list is refused or names what the data lacks."""
        path.write_bytes(content)
        try:
            options = build(ListedOptions, {"path": path}, "listed")
            entries = read_file(options, data.interactions, Reading.of(data))
        except InputError as error:
            assert "list" in str(error)
            return None
        known = Matches(entries, data.interactions).known.all()
        return list(zip(entries.users, entries.items, strict=True)) if known else None

    found = read(content)
    assert found == written or (found is None and not has_header)
    for _ in range(3):
        at, stray = draws.randrange(len(content)), draws.choice([b"", b'"', b"\n", b",", b"\xff"])
        read(content[:at] + stray + content[at + draws.choice([0, 1, 999]) :])
