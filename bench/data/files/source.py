"""A file's bytes: unpacked, told apart by content, and decoded to UTF-8 lines."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from bench.core.errors import InputError, unknown
from bench.data.files import limits
from bench.data.files.options import Form

BLOCK_BYTES = 8 << 20

_PACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_KINDS = {rb"PAR1\x15": "parquet", rb"\xd0\xcf\x11\xe0": "xls", rb"\x09[\0\2\4\x08].\0": "xls"}
_FOREIGN = {
    rb"\x80[\2-\5]": "a pickle, which can run code and is never loaded",
    rb"%PDF": "a PDF document",
    rb"SQLite format": "an SQLite database",
    rb"\x93NUMPY": "a dense NumPy array",
    rb"\x28\xb5\x2f\xfd": "packed with Zstandard",
    rb"(?s).{257}ustar": "a tar archive",
    rb"(?i)\s*<(!doctype|html|\?xml)": "an HTML or XML page",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"%%MatrixMarket": "a Matrix Market file",
}
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_SIDE_FILES = re.compile(r"(?i)(^|/)(__MACOSX/|\.|readme|licen[sc]e)|/$")
_MAIN_FILES = re.compile(r"(?i)(^|/)((ratings|interactions)\.\w+|u\.data)$|\.inter$")


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("bench.windows", _as_windows)


def existing(path: str | Path | None, option: str) -> Path:
    """The file that an option names."""
    if not path:
        raise InputError(f"{option} must name a file, as in {option}=my_log.csv.")
    try:
        file = Path(path).expanduser()
        if file.is_file():
            return file
        problem = "is a pipe or a device" if file.exists() else "does not exist"
        problem = "is a folder" if file.is_dir() else problem
    except (OSError, RuntimeError) as error:
        problem = f"cannot be read ({error})"
    raise InputError(f"{option} must name a file, and {path} {problem}.")


class InputFile:
    """`kind` is text, parquet, xlsx, xls or npz."""

    def __init__(self, path: Path, form: Form) -> None:
        self.path, self.form = path, form
        self.origin = str(path)
        self.kind = "text"
        self._member: str | None = None
        self._packer = None
        start = self._start()
        if start.startswith((b"PK\3\4", b"PK\5\6")):
            self._look_into_zip()
        self._packer = next((p for magic, p in _PACKERS.items() if re.match(magic, start)), None)
        start = self._start()
        if self.kind == "text":
            self.kind = next((k for magic, k in _KINDS.items() if re.match(magic, start)), "text")
            if start.startswith(b"PK\3\4"):
                self.kind = "npz" if ".npz" in self.origin.lower() else "xlsx"
        for magic, what in _FOREIGN.items():
            if re.match(magic, start):
                raise InputError(f"{self.origin} is {what}. Give the data as CSV or Parquet.")
        self.encoding = form.encoding or _encoding_of(start)

    def seekable(self) -> IO[bytes]:
        """The unpacked file, for the formats that are not read from start to end."""
        if self._member is None and self._packer is None:
            return self.path.open("rb")
        whole = io.BytesIO()
        for chunk in self._chunks():
            limits.check_memory(self.origin, whole.tell())
            whole.write(chunk)
        whole.seek(0)
        return whole

    def blocks(self) -> Iterator[bytes]:
        """Whole lines in UTF-8, each ending in a line feed."""
        # A block is cut only once more has been read, so that a small file is a single block.
        block = b""
        for chunk in filter(None, self._recoded()):
            # A final CR may be the first half of CRLF.
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            if end:
                yield self._clean(block[:end])
            elif len(block) > limits.LINE_BYTES:
                raise InputError(
                    f"{self.origin} has a line longer than the limit of "
                    f"{limits.LINE_BYTES >> 20} MiB. Save it with one interaction a line."
                )
            block = block[end:] + chunk
        block = block.removesuffix(b"\x1a")  # The end-of-file mark of DOS.
        yield self._clean(block if block.endswith(b"\n") else block + b"\n")

    def _clean(self, block: bytes) -> bytes:
        if b"\0" in block:
            raise InputError(
                f"{self.origin} has NUL bytes, so it is damaged or not text. "
                f"If it is text, set {self.form.named('encoding')}."
            )
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not block.isascii():
            try:
                block.decode()
            except UnicodeDecodeError:
                # Byte by byte, since a log that several programs appended to mixes the two.
                block = block.decode("utf-8", "bench.windows").encode()
                self.encoding = "latin-1"
            block = block.replace(codecs.BOM_UTF8, b"")
        return block

    def _recoded(self) -> Iterator[bytes]:
        if self.form.encoding is None and self.encoding in ("utf-8", "latin-1"):
            yield from self._chunks()
            return
        option = self.form.named("encoding")
        try:
            "".encode(self.encoding)  # Refuses the codecs that are not for text.
            decoder = codecs.getincrementaldecoder(self.encoding)()
        except (LookupError, ValueError):
            raise unknown(option, self.encoding, ("utf-8", "utf-16", "latin-1", "cp1251")) from None
        line = 1
        try:
            for chunk in self._chunks():
                text = decoder.decode(chunk)
                line += text.count("\n")
                yield text.encode()
            yield decoder.decode(b"", True).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.origin}, line {line}: expected {self.encoding} text, found other bytes. "
                f"Set {option}."
            ) from None

    def _chunks(self) -> Iterator[bytes]:
        with self._opened() as (stream, raw):
            unpacked = 0
            while chunk := stream.read(BLOCK_BYTES):
                unpacked += len(chunk)
                limits.check_unpacked(self.origin, unpacked, raw.tell())
                yield chunk

    def _start(self) -> bytes:
        with self._opened() as (stream, _):
            return stream.read(4096)

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                raw = stream
                if self._member is not None:
                    archive = stack.enter_context(zipfile.ZipFile(raw))
                    stream = stack.enter_context(archive.open(self._member))
                elif self._packer is not None:
                    stream = stack.enter_context(self._packer(raw))
                yield stream, raw
        except _DAMAGE as error:
            raise InputError(f"{self.origin} cannot be read: {error}.") from error

    def _look_into_zip(self) -> None:
        with self._opened() as (stream, _), zipfile.ZipFile(stream) as archive:
            infos = {info.filename: info for info in archive.infolist()}
        if "xl/workbook.xml" in infos or any(name.endswith(".npy") for name in infos):
            self.kind = "xlsx" if "xl/workbook.xml" in infos else "npz"
            unpacked = sum(info.file_size for info in infos.values())
            limits.check_unpacked(self.origin, unpacked, self.path.stat().st_size)
            limits.check_memory(self.origin, unpacked)
            return
        if "mimetype" in infos and "content.xml" in infos:
            raise InputError(f"{self.origin} is an OpenDocument file. Save it as xlsx or CSV.")
        if wanted := self.form.member:
            names = [name for name in infos if f"/{name}".endswith(f"/{wanted}")]
        else:
            names = [name for name in infos if not _SIDE_FILES.search(name)]
            names = [name for name in names if _MAIN_FILES.search(name)] or names
        if len(names) != 1:
            raise InputError(
                f"{self.origin} holds {', '.join(list(infos)[:20]) or 'nothing'}. "
                f"Choose one file with {self.form.named('member')}."
            )
        self._member = names[0]
        self.origin = f"{self.path} ({self._member})"
        info = infos[self._member]
        limits.check_unpacked(self.origin, info.file_size, info.compress_size)


def _encoding_of(start: bytes) -> str:
    for bom, encoding in _BOMS.items():
        if start.startswith(bom):
            return encoding
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"
