"""Files on disk, uploads and standard input, as streams of bytes."""

import bz2
import glob
import gzip
import hashlib
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

from brierly.errors import InputError, printable
from brierly.frozen import frozen
from brierly.sources.options import LARGEST_PACKED, LARGEST_PACKED_UPLOAD

_UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_TABLE = re.compile(r"(?i)\.([ct]sv|json|jsonl|ndjson|parquet|xlsx)(\.(gz|bz2|xz|zip))?$")
# Files that programs leave beside the data, such as _SUCCESS and __MACOSX.
_HIDDEN = re.compile(r"(^|/)(\.[^/]|_[^=/]*(/|$))")
_ABOUT = re.compile(r"(?i)(^|/)(read.?me|licen[cs]e)[^/]*$|\.npy$")
# Such a table keeps its deleted and replaced rows in files that only its log tells apart.
_LOGS = ("_delta_log", ".hoodie", "metadata/*.metadata.json")


@frozen
class Upload:
    """A file that arrived as bytes. Its name is only ever shown."""

    name: str
    content: bytes = field(repr=False)


@frozen
class File:
    """`partition` holds the columns that its folders stand for, as in year=2024/."""

    name: str
    origin: Path | bytes = field(repr=False)
    uploaded: bool = False
    partition: tuple[tuple[str, str], ...] = ()

    @property
    def size(self) -> int:
        return len(self.origin) if isinstance(self.origin, bytes) else self.origin.stat().st_size

    @cached_property
    def unpacker(self) -> Callable[[BinaryIO], Any] | None:
        with self.stored() as stream:
            start = stream.read(8)
            if start.startswith(b"PK\x03\x04"):
                return _from_zip if _table_in(zipfile.ZipFile(stream)) else None
        return next((how for magic, how in _UNPACKERS.items() if re.match(magic, start)), None)

    @contextmanager
    def stored(self) -> Iterator[BinaryIO]:
        """The bytes as they are stored."""
        origin = self.origin
        try:
            with io.BytesIO(origin) if isinstance(origin, bytes) else origin.open("rb") as stream:
                yield stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if reason := getattr(error, "strerror", None):
                raise InputError(
                    f"{self.name} cannot be read: {reason}.", code="unreadable"
                ) from None
            raise self.damaged("workbook or packed") from None

    @contextmanager
    def unpacked(self) -> Iterator[BinaryIO]:
        with self.stored() as stream:
            yield self.unpacker(stream) if self.unpacker else stream

    def digest(self) -> str:
        with self.stored() as stream:
            return str(hashlib.file_digest(stream, "sha256").hexdigest())  # type: ignore[call-overload]

    def whole(self) -> bytes:
        self.check_unpacked()
        with self.unpacked() as stream:
            return stream.read()

    @cached_property
    def unpacked_size(self) -> int:
        """Exact for a plain file, and estimated from its start for a packed one."""
        if not self.unpacker:
            return self.size
        with self.stored() as stream:
            # Unpackers read ahead, bzip2 by as much as 900 kB.
            return len(self.unpacker(stream).read(2**21)) * self.size // stream.tell()

    def check_unpacked(self) -> None:
        """Before it is held in memory. An upload's start may deceive, so its bytes are counted."""
        limit = LARGEST_PACKED_UPLOAD if self.uploaded else LARGEST_PACKED
        if self.unpacker:
            with self.unpacked() as stream:
                size = stream.seek(limit + 1) if self.uploaded else self.unpacked_size
            if size > limit:
                raise InputError(
                    f"{self.name} unpacks to more than the limit of {limit // 10**6:,} MB. "
                    "Unpack it first, or split it.",
                    code="too_large",
                )

    def damaged(self, kind: str) -> InputError:
        return InputError(
            f"{self.name} is not a whole {kind} file: it is cut short or damaged. "
            "Copy or export it again.",
            code="damaged",
        )


def _table_in(archive: zipfile.ZipFile) -> str | None:
    """The one table in an archive that is neither a workbook nor NumPy's."""
    names = [name for name in archive.namelist() if name[-1] != "/" and not _HIDDEN.search(name)]
    tables = list(filter(_TABLE.search, names)) or [n for n in names if not _ABOUT.search(n)]
    return tables[0] if len(tables) == 1 and "[Content_Types].xml" not in names else None


def _from_zip(stream: BinaryIO) -> Any:
    archive = zipfile.ZipFile(stream)
    try:
        return archive.open(_table_in(archive) or "")
    except RuntimeError:
        raise OSError(0, "it needs a password, or a rare method. Unpack it first") from None


def files_at(text: str) -> list[File]:
    """A file of exactly this name, or else the files that it matches as a glob."""
    if text == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError(
                '"-" reads standard input, but nothing is piped in. Name a file.', code="no_file"
            )
        return [File("standard input", sys.stdin.buffer.read())]
    name = printable(text)
    try:
        path = Path(text).expanduser()
        if text and path.is_dir():
            return _parquet_folder(name, path)
        if path.is_file():
            return [File(name, path.absolute())]
        if text and path.exists():
            return [File(name, path.read_bytes())]  # A pipe can be read only once.
        matches = sorted(glob.glob(str(path), recursive=True)) if text else []
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name[:200]} cannot be read: {printable(error)[:100]}.", code="unreadable"
        ) from None
    if files := [_found(Path(m), path) for m in matches if Path(m).is_file()]:
        return files
    if "://" in text:
        raise InputError(
            f"{name} is not a file on this computer. Download it first.", code="no_file"
        )
    if any(mark in text for mark in "*?["):
        raise InputError(
            f"No file matches {name}. Check the pattern and the folder.", code="no_file"
        )
    raise InputError(f'There is no file "{name}". Check the name and the folder.', code="no_file")


def _parquet_folder(name: str, folder: Path) -> list[File]:
    inside = (path for path in sorted(folder.rglob("*")) if path.is_file())
    paths = [path for path in inside if not _HIDDEN.search(path.relative_to(folder).as_posix())]
    if any(any(folder.glob(log)) for log in _LOGS):
        raise InputError(
            f"{name} is a Delta, Hudi or Iceberg table, whose files may hold rows that were since "
            "replaced. Export its current rows as Parquet.",
            code="not_a_table",
        )
    parts = list(filter(_is_parquet, paths))
    tables = [path for path in sorted({*paths} - {*parts}) if _TABLE.search(path.name)]
    if tables or not parts:
        first = next(iter(parts + tables), folder / "any.csv")
        pattern = Path(name, "" if first.parent == folder else "**", f"*{first.suffix}")
        raise InputError(f'{name} is a folder. Name its files, as in "{pattern}".', code="no_file")
    return [_found(path, folder) for path in parts]


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix.lower() in (".parquet", ".pq", ".parq") or stream.read(4) == b"PAR1"


def _found(path: Path, named: Path) -> File:
    folders = (part.partition("=") for part in path.parent.parts if part not in named.parts)
    keys = {unquote(key): unquote(value) for key, sign, value in folders if sign}
    return File(printable(path), path.absolute(), partition=tuple(keys.items()))
