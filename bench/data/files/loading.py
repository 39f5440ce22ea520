"""The user's files as one data set."""

from dataclasses import replace
from pathlib import Path

from bench.data.files.options import FileOptions
from bench.data.files.source import existing
from bench.data.merge import Assembled, Rows, assemble


def files_of(options: FileOptions) -> dict[str, Path]:
    """The files that the options name, by option."""
    others = [name for name in ("test_path", "categories_path") if getattr(options, name)]
    return {n: existing(getattr(options, n), options.named(n)) for n in ("path", *others)}


def load_files(options: FileOptions) -> Assembled:
    from bench.data.files.reader import read_rows

    return completed(*read_rows(files_of(options)["path"], options), options)


def completed(train: Rows, shape: str, options: FileOptions) -> Assembled:
    """Rows with the test file, the filters and the categories that the options name."""
    from bench.data.files.categories import CategoryForm, read_categories
    from bench.data.files.reader import read_rows

    test = None
    if options.test_path:
        path = existing(options.test_path, options.named("test_path"))
        test = read_rows(path, options, shape)[0]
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
