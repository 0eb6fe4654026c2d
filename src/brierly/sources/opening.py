"""From whatever the user gave to a source. A file's first bytes tell its format."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from brierly.errors import InputError, listed, printable
from brierly.sources.arrays import from_array, is_array, is_numpy_file, read_numpy
from brierly.sources.files import File, Upload, files_at
from brierly.sources.frames import from_object
from brierly.sources.grid import Grid
from brierly.sources.jsonfile import read_json
from brierly.sources.labelled import is_labelled, read_netcdf, variables_of
from brierly.sources.options import Reading
from brierly.sources.parquet import ParquetFile
from brierly.sources.source import Layout, Source, Store
from brierly.sources.text import TextFile

_NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF\r\n\x1a\n")
_NOT_TABLES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|<svg": "an image",
    rb"%PDF-": "a PDF",
    rb"SQLite format 3\0|.{8}DUCK.\0|\0\x01\0\0Standard (Jet|ACE)": "a database",
    rb"MATLAB \d|GRIB..[\0-\x1f]": "an array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"(RD[AX]\d\n)?X\n\0\0\0": "a data file of R",
    rb"<stata_dta>|[q-s][\x01\x02]\x01\0": "a data file of Stata",
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}": "a data file of SAS",
    rb"\$FL[23]@": "a data file of SPSS",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|\?xml|table)": "a web page or XML",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\0-\x08\x11]": "an ORC file",
    rb"\xff\xff\xff\xff..\0\0": "an Arrow stream",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\(\xb5/\xfd|.{257}ustar[\0 ]": "an archive, to be unpacked",
    rb"\xd0\xcf\x11\xe0": "an old (xls) or password-protected workbook",
}
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[\]{])')


def open_source(source: object, reading: Reading | None = None) -> Source:
    """Open a path, glob, list of paths, "-", upload, dataframe, dataset or dict of columns."""
    reading = reading or Reading()
    if files := _files(source):
        refuse_forked()
    stores: list[Store]
    if is_labelled(source) or any(map(_is_netcdf, files[:1] + files[-1:])):
        stores = [_grid(source, files)]
    elif is_array(source):
        stores = [from_array(source)]
    else:
        stores = [_store(file, reading, len(files) > 1) for file in files] or [from_object(source)]
    for store in stores:
        if not any(store.columns):
            raise InputError(
                f"{store.name} is empty. It needs named columns, and a row for each forecast.",
                code="no_rows",
            )
    columns = tuple(dict.fromkeys(name for store in stores for name in store.columns if name))
    lacking = {name: store.name for store in stores for name in {*columns} - {*store.columns}}
    repeated = {name for store in stores for name, n in Counter(store.columns).items() if n > 1}
    hints = {store.decimal for store in stores} - {None}
    hints = hints - {"?"} or hints
    decimal = reading.decimal or ("?" if len(hints) > 1 else next(iter(hints), None))
    layout = Layout(_joint_name(stores), columns, frozenset(repeated), reading, decimal, lacking)
    return Source(layout, tuple(stores), tuple(files))


def refuse_forked() -> None:
    """Polars' threads do not survive a fork, and a process that waits for them hangs."""
    if _first_reader() != os.getpid():
        raise InputError(
            "This process was forked from one that had used brierly, and Polars would hang in it. "
            'Start workers with multiprocessing.get_context("spawn").',
            code="forked",
        )


@cache
def _first_reader() -> int:
    return os.getpid()


def _files(source: object) -> list[File]:
    items = source if isinstance(source, list | tuple) else [source]
    if not items:
        raise InputError("The list of files is empty. Name at least one.", code="no_file")
    files = []
    for item in items:
        if isinstance(item, Upload):
            files.append(File(printable(item.name), item.content, uploaded=True))
        elif isinstance(item, str | os.PathLike):
            files += files_at(os.fsdecode(item))
        else:
            return []
    paths = Counter(os.path.realpath(f.origin) for f in files if not isinstance(f.origin, bytes))
    for path, times in paths.items():
        if times > 1:
            raise InputError(
                f"{printable(path)} is given twice, so its rows would count twice. Name it once.",
                code="repeated",
            )
    return files


def _is_netcdf(file: File) -> bool:
    with file.stored() as stream:
        return stream.read(8).startswith(_NETCDF)


def _grid(source: object, files: list[File]) -> Store:
    if not files:
        return Grid.of("the dataset", variables_of(source))
    for file in files:
        if not _is_netcdf(file):
            raise InputError(
                f"{file.name} is not NetCDF, as the other files are. Give one kind.",
                code="not_a_table",
            )
    return Grid.of(_joint_name(files), read_netcdf(files))


def _joint_name(parts: Sequence[File | Store]) -> str:
    return listed((part.name for part in parts), 1)


def _store(file: File, reading: Reading, one_of_many: bool) -> Store:
    with file.unpacked() as stream:
        start = stream.read(1024)
    suffix = os.path.splitext(file.name.lower().removesuffix(".gz"))[1]
    if is_numpy_file(file, start):
        return read_numpy(file, reading.expected)
    if start.startswith(b"PK\x03\x04"):
        from brierly.sources.workbook import read_workbook

        return read_workbook(file, reading)
    for magic, what in _NOT_TABLES.items():
        if re.match(magic, start, re.DOTALL):
            raise InputError(
                f"{file.name} is {what}. Save the forecasts as CSV, xlsx, Parquet or JSON.",
                code="not_a_table",
            )
    if reading.sheet is not None:
        raise InputError(
            f"--sheet is for workbooks, and {file.name} is not one. Leave it out.",
            code="option_clash",
            option="sheet",
        )
    if start.startswith((b"PAR1\x15", b"ARROW1\0")) or (
        suffix == ".parquet" and (start[:4] == b"PAR1" or not start)
    ):
        return ParquetFile(File(file.name, file.whole(), file.uploaded) if file.unpacker else file)
    if _JSON.match(start) or (suffix in (".json", ".jsonl", ".ndjson") and start.strip()):
        return read_json(file, reading)
    return TextFile(file, reading, one_of_many)
