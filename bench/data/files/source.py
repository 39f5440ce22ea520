"""A file's bytes and its text. xopen and zipfile unpack it, and chardet names its encoding."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, Any

from bench.core.errors import InputError
from bench.data.files import limits
from bench.data.files.options import Form

BLOCK_BYTES = 2 << 20
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_KINDS = {
    rb"PAR1\x15": "parquet",
    rb"\xd0\xcf\x11\xe0|\x09[\0\2\4\x08].\0": "xls",
    rb"PK(\x03\x04|\x05\x06)": "zip",
}
_FOREIGN = {
    rb"\x80[\2-\5]": "a pickle, which can run code and is never loaded",
    rb"(?s)PK.{28}mimetype": "an OpenDocument file",
    rb"(?i)\s*<(!doctype|html|\?xml)": "an HTML or XML page",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"%%MatrixMarket": "a Matrix Market file",
    rb"(?s)%PDF|SQLite format|\x93NUMPY|.{257}ustar": "of a kind that is not supported",
}
_NOT_BZIP2 = re.compile(rb"BZh(?![1-9](1AY&SY|\x17rE8P))")
_SIDE_FILES = re.compile(r"(?i)(^|/)(__MACOSX/|\.|readme|licen[sc]e)|/$")
_MAIN_FILES = re.compile(r"(?i)(^|/)((ratings|interactions)\.\w+|u\.data)$|\.inter$")


def existing(path: str | Path | None, option: str) -> Path:
    """The file that an option names."""
    if not path:
        raise InputError(f"{option} must name a file, as in {option}=my_log.csv.")
    try:
        if (file := Path(path).expanduser()).is_file():
            return file
        problem = "is a folder, a pipe or a device" if file.exists() else "does not exist"
    except (OSError, RuntimeError) as error:
        problem = f"cannot be read ({error})"
    raise InputError(f"{option} must name a file, and {path} {problem}.")


class InputFile:
    """A file, or one member of a zip archive. `kind` is text, parquet, xlsx, xls or npz."""

    def __init__(self, path: Path, form: Form) -> None:
        self.path, self.form, self.origin, self._member = path, form, str(path), ""
        self.kind = self._kind()

    @contextmanager
    def opened(self, problem: str = "cannot be read") -> Iterator[IO[bytes]]:
        """The unpacked bytes. An error while they are read is reported as `problem`."""
        from xopen import xopen

        try:
            with io.FileIO(self.path) as file:
                file.name = ""  # Without a name, xopen goes by the content.
                packed: Any = zipfile.Path(file, self._member).open("rb") if self._member else file
                # xopen takes any text that starts with BZh for bzip2.
                plain = _NOT_BZIP2.match(packed.read(10))
                packed.seek(0)
                with packed if plain else xopen(packed, "rb", threads=0) as stream:
                    yield stream
        except InputError:
            raise
        except Exception as error:  # The libraries have no common error for a damaged file.
            raise InputError(f"{self.origin} {problem}: {str(error).rstrip('.')}.") from error

    @contextmanager
    def seekable(self, problem: str = "cannot be read") -> Iterator[IO[bytes]]:
        """As `opened`, for the formats that are not read from start to end."""
        with self.opened(problem) as stream:
            yield stream if isinstance(stream, io.FileIO) else io.BytesIO(b"".join(self._chunks()))

    @cached_property
    def encoding(self) -> str:
        import chardet

        if self.form.encoding:
            return self.form.encoding
        # Plain ASCII says nothing, and the first accent may come late.
        telling = dropwhile(lambda chunk: chunk.isascii() and b"\0" not in chunk, self._chunks())
        sample = b"".join(islice(telling, 2))
        found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
        return (found["encoding"] or "utf-8").lower()

    def blocks(self) -> Iterator[bytes]:
        """Whole lines in UTF-8, each ending in a line feed."""
        option = self.form.named("encoding")
        problem = f"is not text in {self.encoding} (another encoding needs {option})"
        guessed = self.encoding == "windows-1252" and not self.form.encoding
        with self.opened(problem) as stream:
            text, size = io.TextIOWrapper(stream, self.encoding), 0
            while block := text.read(BLOCK_BYTES):
                start = block.rfind("\n") + 1
                block += text.readline(limits.LINE_BYTES + 1)
                if len(block[start:].encode()) > limits.LINE_BYTES:
                    raise InputError(f"{self.origin} has a line longer than the limit of 32 MiB.")
                if "\0" in block:
                    raise UnicodeError("it has NUL bytes, so it may be damaged")
                if guessed and not block.encode("cp1252").decode("utf-8", "ignore").isascii():
                    raise UnicodeError("a part of it is UTF-8. Save it in one encoding")
                size += len(block)
                limits.check_unpacked(self.origin, size, self.path.stat().st_size)
                # Joined files keep their byte order marks, and DOS ends a file with \x1a.
                yield block.replace("\ufeff", "").rstrip("\x1a").removesuffix("\n").encode() + b"\n"

    def _chunks(self) -> Iterator[bytes]:
        with self.opened() as stream:
            size = 0
            while chunk := stream.read(1 << 16):
                size += len(chunk)
                limits.check_unpacked(self.origin, size, self.path.stat().st_size)
                yield chunk

    def _kind(self) -> str:
        start = next(self._chunks(), b"")
        for magic, what in _FOREIGN.items():
            if re.match(magic, start):
                raise InputError(f"{self.origin} is {what}. Give the data as CSV or Parquet.")
        kind = next((kind for magic, kind in _KINDS.items() if re.match(magic, start)), "text")
        if kind != "zip":
            return kind
        with self.seekable() as file:
            sizes = {info.filename: info.file_size for info in zipfile.ZipFile(file).infolist()}
        limits.check_unpacked(self.origin, sum(sizes.values()), self.path.stat().st_size)
        if "xl/workbook.xml" in sizes or any(name.endswith(".npy") for name in sizes):
            limits.check_memory(self.origin, sum(sizes.values()))
            return "xlsx" if "xl/workbook.xml" in sizes else "npz"
        names = [name for name in sizes if not _SIDE_FILES.search(name)]
        names = [name for name in names if _MAIN_FILES.search(name)] or names
        if self.form.member:
            names = [name for name in sizes if f"/{name}".endswith(f"/{self.form.member}")]
        if len(names) != 1 or self._member:
            held, option = ", ".join(list(sizes)[:20]) or "nothing", self.form.named("member")
            raise InputError(f"{self.origin} holds {held}. Choose one with {option}, or unpack it.")
        self._member, self.origin = names[0], f"{self.path} ({names[0]})"
        return self._kind()
