"""Formats and untidy files."""

import gzip
from datetime import date
from functools import partial

import numpy as np
import polars as pl

import brierly
from benchmarks import inputs
from benchmarks.speed_score import PEER_SCRIPT
from benchmarks.timing import SIZES, Case, command, scaled, scratch, script

READERS = {
    "csv": ("read_csv", ""),
    "parquet": ("read_parquet", ""),
    "xlsx": ("read_excel", ""),
    "json": ("read_json", ""),
    "jsonl": ("read_json", ", lines=True"),
}


def cases():
    for size, rows in SIZES.items():
        frame = inputs.table(rows, seed=5)
        for suffix, (reader, how) in READERS.items():
            if rows <= 1_000_000 or suffix == "parquet":
                path = inputs.saved(frame, f"format.{suffix}")
                theirs = script(inputs.SCRIPT.format(reader=reader, how=how), path)
                work = f"`brierly score`, whole process, {suffix} of {size}"
                yield Case(
                    work, PEER_SCRIPT, command("score", path), theirs, 1.5 if rows == 100 else 2
                )
    yield from untidy(scaled(2_000_000))


def untidy(rows):
    days = pl.Series(np.random.default_rng(0).integers(0, 3000, rows)).cast(pl.Int32)
    frame = inputs.table(
        rows, date=(days + (date(2015, 1, 1) - date(1970, 1, 1)).days).cast(pl.Date)
    )
    frame = frame.with_columns(pl.col("p").round(4))
    clean = inputs.saved(frame, "clean.csv")
    text = clean.read_bytes()
    as_text = pl.all().cast(pl.String)
    percents = (pl.col("p") * 100).round(2).cast(pl.String) + "%"
    words = pl.col("y").replace_strict({0: "No", 1: "yes"})
    forms = {
        "semicolons and decimal commas": text.replace(b",", b";").replace(b".", b","),
        "a title, a byte-order mark and CRLF": "\ufeffExport\n\n".encode()
        + text.replace(b"\n", b"\r\n"),
        "an empty row after each": text.replace(b"\n", b"\n\n"),
        "padded cells": text.replace(b",", b" , "),
        "quoted cells": frame.write_csv(quote_style="always").encode(),
        "percents and words": frame.with_columns(percents, words).write_csv().encode(),
        "day-first dates": frame.write_csv(date_format="%d/%m/%Y").encode(),
        "NA in a tenth": frame.select(as_text)
        .with_columns(pl.when(days % 10 > 0).then("p"))
        .write_csv(null_value="NA")
        .encode(),
        "gzip": gzip.compress(text, 1),
    }
    for form, content in forms.items():
        path = scratch("untidy.csv" + ".gz" * (form == "gzip"))
        path.write_bytes(content)
        ours, theirs = (partial(brierly.score, one, time="date") for one in (path, clean))
        yield Case(f"`score`, 2 M, {form}", "the clean file", ours, theirs, 1 / 3)
