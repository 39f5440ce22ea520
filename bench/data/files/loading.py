"""The user's files as one data set."""

from dataclasses import replace
from pathlib import Path

from bench.data.files.options import FileOptions
from bench.data.files.parts import part_files
from bench.data.files.source import existing
from bench.data.merge import Assembled, Rows, assemble


def files_of(options: FileOptions) -> dict[str, Path]:
    """The files that the options name, by option. Further parts follow as `path 2`, and so on."""
    found = {}
    for name in ("path", *["test_path"] * bool(options.test_path)):
        for number, file in enumerate(part_files(getattr(options, name), options.named(name)), 1):
            found[name + f" {number}" * (number > 1)] = file
    if options.categories_path:
        option = options.named("categories_path")
        found["categories_path"] = existing(options.categories_path, option)
    return found


def load_files(options: FileOptions) -> Assembled:
    from bench.data.files.reader import read_rows

    files_of(options)  # A missing file is named before any is read.
    return completed(*read_rows(Path(options.path or "").expanduser(), options), options)


def completed(train: Rows, shape: str, options: FileOptions) -> Assembled:
    """Rows with the test file, the filters and the categories that the options name."""
    from bench.data.files.categories import CategoryForm, read_categories
    from bench.data.files.reader import read_rows

    test = None
    if options.test_path:
        test = read_rows(Path(options.test_path).expanduser(), options, shape)[0]
    result = assemble(train, test, options.filters, options.ordered)
    if not options.categories_path:
        return result
    data = result.data
    path = existing(options.categories_path, options.named("categories_path"))
    form = CategoryForm(
        encoding=options.encoding, skip_bad_rows=options.skip_bad_rows, category=options.category
    )
    categories, note = read_categories(path, form, data.interactions.item_ids)
    return replace(result, data=replace(data, categories=categories, notes=(*data.notes, note)))
