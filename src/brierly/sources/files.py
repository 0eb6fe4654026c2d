"""Files on disk, uploads and standard input, as streams of bytes."""

import glob
import gzip
import hashlib
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, cast

from brierly.errors import InputError, printable
from brierly.sources.options import LARGEST_GZIP, LARGEST_UPLOADED_GZIP


@dataclass(frozen=True)
class Upload:
    """A file that arrived as bytes. Its name is only ever shown."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class File:
    name: str
    origin: Path | bytes = field(repr=False)
    uploaded: bool = False

    @property
    def size(self) -> int:
        return len(self.origin) if isinstance(self.origin, bytes) else self.origin.stat().st_size

    @property
    def gzipped(self) -> bool:
        with self.stored() as stream:
            return stream.read(2) == b"\x1f\x8b"

    @contextmanager
    def stored(self) -> Iterator[BinaryIO]:
        """The bytes as they are stored."""
        origin = self.origin
        try:
            with io.BytesIO(origin) if isinstance(origin, bytes) else origin.open("rb") as stream:
                yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise self.damaged("gzip") from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from None

    @contextmanager
    def unpacked(self) -> Iterator[BinaryIO]:
        with self.stored() as stream:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if self.gzipped else stream

    def digest(self) -> str:
        with self.stored() as stream:
            return str(hashlib.file_digest(stream, "sha256").hexdigest())  # type: ignore[call-overload]

    def whole(self) -> bytes:
        self.check_unpacked(self.unpacked_size())
        blocks, size = [], 0
        with self.unpacked() as stream:
            while block := stream.read(2**24):
                blocks.append(block)
                self.check_unpacked(size := size + len(block))
        return b"".join(blocks)

    def unpacked_size(self) -> int:
        """Exact for a plain file. Gzip states its size only modulo 4 GiB, so it is estimated."""
        if not self.gzipped:
            return self.size
        with self.stored() as stream:
            packed = stream.read(2**16)
            ratio = len(zlib.decompressobj(31).decompress(packed)) / len(packed)
        return int(ratio * self.size)

    def check_unpacked(self, size: int) -> None:
        limit = LARGEST_UPLOADED_GZIP if self.uploaded else LARGEST_GZIP
        if size > limit and self.gzipped:
            raise InputError(
                f"{self.name} unpacks to more than the limit of {limit // 2**20:,} MB. "
                "Unpack it first, or split it."
            )

    def damaged(self, kind: str) -> InputError:
        return InputError(
            f"{self.name} is not a whole {kind} file: it is cut short or damaged. "
            "Copy or export it again."
        )


def files_at(text: str) -> list[File]:
    """A file of exactly this name, or else the files that it matches as a glob."""
    if text == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError('"-" reads standard input, but nothing is piped in. Name a file.')
        return [File("standard input", sys.stdin.buffer.read())]
    name = printable(text)
    try:
        path = Path(text).expanduser()
        if text and path.is_dir():
            raise InputError(f'{name} is a folder. Name its files, as in "{Path(name, "*.csv")}".')
        if path.is_file():
            return [File(name, path.absolute())]
        if text and path.exists():
            return [File(name, path.read_bytes())]  # A pipe can be read only once.
        matches = sorted(glob.glob(str(path), recursive=True)) if text else []
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{name[:200]} cannot be read: {printable(error)[:100]}.") from None
    if files := [File(printable(m), Path(m).absolute()) for m in matches if Path(m).is_file()]:
        return files
    if "://" in text:
        raise InputError(f"{name} is not a file on this computer. Download it first.")
    if any(mark in text for mark in "*?["):
        raise InputError(f"No file matches {name}. Check the pattern and the folder.")
    raise InputError(f'There is no file "{name}". Check the name and the folder.')
