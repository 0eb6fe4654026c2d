"""NumPy's arrays as sources: one in memory or in an .npy file, or several in an .npz."""

import io
import math
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from brierly.errors import InputError, printable
from brierly.sources.files import File
from brierly.sources.frames import Frame, from_mapping
from brierly.sources.options import MOST_CELLS
from brierly.sources.source import Source

BARE = "array"
_MAGIC = b"\x93NUMPY"


@dataclass(eq=False, repr=False)
class BareArray(Frame):
    """An array with no names. Its one column is called `BARE`."""


def is_bare(source: Source) -> bool:
    return all(isinstance(getattr(store, "inner", store), BareArray) for store in source.stores)


def is_array(source: object) -> bool:
    """Whether it is one array or tensor, and so neither a table nor a list of files."""
    if isinstance(source, list | tuple):
        return len(source) > 0 and isinstance(source[0], int | float | list | np.number)
    if not hasattr(source, "__array__") or hasattr(source, "columns"):
        return False
    return not getattr(getattr(source, "dtype", None), "names", None)


def from_array(array: Any, name: str = "the array") -> Frame:
    return BareArray(**vars(from_mapping({BARE: array}, name)))


def is_numpy_file(file: File, start: bytes) -> bool:
    if start.startswith(b"PK\x03\x04"):
        with file.unpacked() as stream:
            return any(name.endswith(".npy") for name in zipfile.ZipFile(stream).namelist())
    return start.startswith(_MAGIC)


def read_numpy(file: File, expected: Collection[str]) -> Frame:
    content = file.whole()
    try:
        if content.startswith(_MAGIC):
            array = _array(file, io.BytesIO(content), len(content))
            if not array.dtype.names:
                return from_array(array, file.name)
            return from_mapping({name: array[name] for name in array.dtype.names}, file.name)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [one for one in archive.infolist() if one.filename.endswith(".npy")]
            if file.uploaded and sum(one.file_size for one in members) > 8 * MOST_CELLS:
                raise InputError(
                    f"{file.name} has more cells than the limit of {MOST_CELLS:,} for an upload. "
                    "Use the command line.",
                    code="too_large",
                )
            arrays = {
                one.filename.removesuffix(".npy"): _array(file, archive.open(one), one.file_size)
                for one in members
            }
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise file.damaged("NumPy") from None
    # An archive often holds other things too, such as the classes' names or a temperature.
    tables = {name: array for name, array in arrays.items() if array.ndim in (1, 2)}
    sought = [name for name in tables if name in expected] or [*tables]
    height = max((len(tables[name]) for name in sought), default=0)
    frame = from_mapping(
        {k: array for k, array in tables.items() if len(array) == height}, file.name
    )
    if others := [printable(name) for name in arrays if name not in frame.columns]:
        frame.notes = (f"Not read, as they lack one row for each forecast: {', '.join(others)}.",)
    return frame


def _array(file: File, stream: Any, size: int) -> Any:
    """The header is checked first, as NumPy would make room for whatever shape that states."""
    formats = np.lib.format
    is_old = formats.read_magic(stream) == (1, 0)
    read = formats.read_array_header_1_0 if is_old else formats.read_array_header_2_0
    shape, _, dtype = read(stream)
    if dtype.hasobject:
        raise InputError(
            f"{file.name} holds Python objects, and loading those could run any code. Save "
            "numbers or text, as with array.astype(float) or array.astype(str).",
            code="not_a_table",
        )
    if math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise file.damaged("NumPy")
    stream.seek(0)
    return formats.read_array(stream, allow_pickle=False)
