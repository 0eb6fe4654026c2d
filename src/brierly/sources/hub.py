"""A forecast hub's folder, in the hubverse layout, as a source with the options that it implies."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from brierly.errors import InputError, listed, printable, quoted
from brierly.options import Options, flag_name
from brierly.sources import long
from brierly.sources.files import File
from brierly.sources.frames import from_polars
from brierly.sources.hub_files import MODEL, VALUE, Block, Submission, read_blocks
from brierly.sources.hub_oracle import open_oracle, with_oracle
from brierly.sources.options import Reading
from brierly.sources.pivot import wide_name
from brierly.sources.rows import Origins
from brierly.sources.shaped import Read, ShapedSource, origins_at
from brierly.sources.source import Layout, Source, joint_digest
from brierly.sources.table import Table

_KEYWORDS = {"quantile": "quantiles", "sample": "members", "pmf": "prob"}
_FORMATS = (".csv", ".parquet", ".arrow")
_TARGET_DATES = ("target_end_date", "target_date", "date")
_ROUND_DATES = ("reference_date", "origin_date", "forecast_date")
_SETTLED = ("long", "on", "id", "forecaster", "events", "follow_up", "logits", "query")
# The cluster of a forecast whose target has no date of its own, such as a season's peak.
_OCCASION = "date or outcome"


@dataclass(frozen=True)
class HubSource(Source):
    columns_are_the_users = False

    folder: Path
    sha256: str

    @property
    def arguments(self) -> tuple[Path | str, ...]:
        return (self.folder,)

    def digest(self, of_files: list[str] | None = None) -> str:
        return self.sha256


@dataclass(frozen=True)
class Placed:
    """Gives each forecast the file and row at which it starts."""

    origins: Origins

    def __call__(self, read: Read, columns: Iterable[str], numeric: Iterable[str] = ()) -> Table:
        table = read(columns, numeric)
        rows = table.row_numbers(np.arange(table.height)) - 1
        is_all = len(rows) == sum(run.count for run in self.origins.runs)
        return replace(table, origins=self.origins if is_all else origins_at(self.origins, rows))


def hub_of(source: object) -> Path | None:
    """The hub that a source names, by its own folder or by that of its model output."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        return None
    if not os.path.isdir(folder := Path(os.path.expanduser(source))):
        return None
    folder = folder.parent if folder.name == "model-output" else folder
    return folder if (folder / "hub-config").is_dir() or _model_output(folder).is_dir() else None


def _config(folder: Path, name: str) -> dict[str, Any]:
    path = folder / "hub-config" / name
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (OSError, ValueError, TypeError, RecursionError):
        raise InputError(f"{printable(path)} is not a valid JSON object. Correct it.") from None


def _model_output(folder: Path) -> Path:
    return folder / str(_config(folder, "admin.json").get("model_output_dir", "model-output"))


def _submissions(folder: Path, notes: list[str]) -> list[Submission]:
    output = _model_output(folder)
    found, others = [], []
    for path in sorted(output.rglob("*")):
        model, *inside = parts = path.relative_to(output).parts
        if path.is_dir() or any(part[0] == "." for part in parts) or path.suffix.lower() == ".md":
            continue
        if inside and path.name.lower().removesuffix(".gz").endswith(_FORMATS):
            found.append(Submission(printable(model), path, printable(path)))
        else:
            others.append(printable(path))
    if others:
        notes.append(f"Not read, as they are no model's CSV or Parquet files: {listed(others, 3)}.")
    if not found:
        raise InputError(
            f"{printable(output)} has no forecasts. A hub keeps each model's CSV or Parquet files "
            "in a folder of the model's name there."
        )
    return found


def open_hub(
    folder: Path, truth: Source | None, options: Options, reading: Reading
) -> tuple[Source, dict[str, Any]]:
    """The source, with a row for each forecast and its outcome, and the options to add."""
    for keyword in (*_SETTLED, *options.holding("probabilities", "numbers")):
        if options.is_set(keyword):
            raise InputError(
                f"A hub's layout says what its columns hold, so leave out {flag_name(keyword)}. "
                "Choose forecasts with --output-type and --where.",
                code="option_clash",
                option=keyword,
            )
    name, kind = printable(folder), options.output_type or "quantile"
    notes = [f"{name} is a hub. Each {kind} forecast counts as one row, numbered where it starts."]
    files = _submissions(folder, notes)
    oracle = truth or open_oracle(folder, reading)
    blocks, digests = read_blocks(files, kind, reading)
    tasks, values, origins = _together(name, blocks, kind)
    described = _model_tasks(folder)
    targets = [key for key in _target_keys(described) if key in tasks.columns]
    on_disk = tuple(File(one.name, one.path.absolute()) for one in files)

    def source_of(frame: pl.DataFrame) -> tuple[Source, dict[str, Any]]:
        store = replace(from_polars(frame, name), notes=tuple(notes))
        layout = Layout(name, store.columns, frozenset(), reading, None)
        root = HubSource(layout, (store,), on_disk, folder.absolute(), joint_digest(digests))
        placed = ShapedSource.of(root).then(Placed(origins), ())
        return with_oracle(placed, oracle, tasks.columns, kind, options)

    kept = _kept(source_of(tasks)[0], options.where)
    chosen = tasks.filter(kept)
    implied: dict[str, Any] = {"forecaster": MODEL, "id": tasks.columns[1:]}
    apart = targets if targets and chosen[targets].n_unique() > 1 else []
    if apart:
        notes.append("Targets have different scales, so each is scored on its own.")
        implied["by"] = [*apart, *options.by]
    slots = long.in_order([cells.name for cells in values if (cells.is_not_null() & kept).any()])
    if not slots:
        raise InputError(f"No forecast in {name} can be scored: none that is chosen has values.")
    if kind == "pmf" and not apart and (order := _scale(described, slots)):
        slots, implied["ordered"] = order, True
    columns = values.select(
        pl.nth(values.columns.index(s)).alias(wide_name(VALUE, s)) for s in slots
    )
    sizes = columns.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    is_ragged = sizes.filter(kept).is_between(1, len(slots) - 1).any()
    if kind == "pmf" and is_ragged:
        even = _even_odds(columns.filter(kept), chosen[apart], slots) if apart else None
        columns = columns.select(pl.when(sizes > 0).then(pl.all().fill_null(0)).name.keep())
        if even is not None and even.drop(apart).n_unique() > 1:
            each = tasks[apart].join(even, apart, "left", nulls_equal=True, maintain_order="left")
            columns = columns.hstack(each.drop(apart))
            implied |= long.even_baseline(options, slots, notes)
    implied[_KEYWORDS[kind]] = [long.named(_KEYWORDS[kind], VALUE, VALUE, slots)]
    source, outcome = source_of(_dependence(tasks, chosen, options, implied).hstack(columns))
    layout = replace(source.layout, is_ragged=is_ragged and kind != "pmf", apart=tuple(apart))
    return replace(source, layout=layout), implied | outcome


def _together(
    name: str, blocks: list[Block], kind: str
) -> tuple[pl.DataFrame, pl.DataFrame, Origins]:
    """The tasks, values and places of all forecasts."""
    types = sorted({one for block in blocks for one in block.types})
    if not (blocks := [block for block in blocks if block.tasks.height]):
        others = " or ".join(f"--output-type {one}" for one in types if one in _KEYWORDS)
        raise InputError(
            f"{name} has no {kind} forecasts; it has {listed(types) or 'no rows'}. "
            + (f"Add {others}." if others else "Only quantile, sample and pmf can be scored."),
            option="output_type",
        )
    files = Counter(frozenset(b.tasks.columns) for b in blocks for _ in b.runs)
    usual = files.most_common(1)[0][0]
    for block in blocks:
        if odd := sorted(usual ^ {*block.tasks.columns}):
            verb = "lacks" if odd[0] in usual else "adds"
            raise InputError(
                f"{block.runs[0].name} {verb} the column {quoted(odd[0])}, unlike the hub's other "
                "files. Correct it, or move it out of the hub.",
                column=odd[0],
            )
    if len(usual) < 2:
        raise InputError(f"{name}: no column says what was forecast. Add one, such as location.")
    tasks = pl.concat([block.tasks for block in blocks], how="diagonal", rechunk=True)
    values = pl.concat([block.values for block in blocks], how="diagonal")
    origins = Origins(tuple(run for block in blocks for run in block.runs))
    _refuse_repeats(tasks, origins)
    return tasks, values.fill_nan(None), origins


def _refuse_repeats(tasks: pl.DataFrame, origins: Origins) -> None:
    # Hashes are quicker to compare, and nearly always settle it.
    if tasks.hash_rows().n_unique() == tasks.height or not (again := tasks.is_duplicated()).any():
        return
    forecast = tasks.with_row_index().filter(again).group_by(tasks.columns, maintain_order=True)
    rows = np.array(forecast.agg("index")["index"][0][:2])
    numbers = origins.numbers(rows)
    raise InputError(
        f"{origins.name(rows[1])}, row {numbers[1]} repeats the forecast of "
        f"{origins.name(rows[0])}, row {numbers[0]}. Keep one file for each model and round.",
        code="repeated_label",
        rows=numbers,
    )


def _kept(source: Source, where: str | None) -> pl.Series:
    """Which forecasts are chosen, on which depend the targets, levels and categories."""
    if not where:
        return pl.repeat(True, source.estimated_rows(), eager=True)
    kept = pl.Series(source.read(source.expression_columns(where, "--where")).kept_by(where))
    if not kept.any():
        raise InputError(
            f"--where {quoted(where)} keeps no forecast of {source.name}. Check its spelling.",
            option="where",
        )
    return kept


def _model_tasks(folder: Path) -> list[dict[str, Any]]:
    rounds = _config(folder, "tasks.json").get("rounds") or []
    return [task for one in rounds for task in one.get("model_tasks") or []]


def _target_keys(described: list[dict[str, Any]]) -> list[str]:
    targets = (one for task in described for one in task.get("target_metadata") or [])
    keys = [key for one in targets for key in one.get("target_keys") or {}]
    return list(dict.fromkeys(keys)) or ["target", "target_variable", "outcome_variable"]


def _scale(described: list[dict[str, Any]], slots: tuple[str, ...]) -> tuple[str, ...] | None:
    """The categories in their order, if the hub's tasks declare them ordinal."""
    for task in described:
        ids = ((task.get("output_type") or {}).get("pmf") or {}).get("output_type_id") or {}
        order = tuple(str(one) for part in ("required", "optional") for one in ids.get(part) or ())
        kinds = {one.get("target_type") for one in task.get("target_metadata") or []}
        if kinds == {"ordinal"} and sorted(order) == sorted(slots):
            return order
    return None


def _even_odds(values: pl.DataFrame, targets: pl.DataFrame, slots: tuple[str, ...]) -> pl.DataFrame:
    """For each target, over the categories that any model gives it."""
    names = [wide_name(long.EVEN, label) for label in slots]
    given = pl.DataFrame(dict(zip(names, map(pl.Series.is_not_null, values), strict=True)))
    offered = targets.hstack(given).group_by(targets.columns).agg(pl.all().any())
    odds = pl.exclude(targets.columns)
    return offered.with_columns(odds / pl.sum_horizontal(odds))


def _dependence(
    tasks: pl.DataFrame, chosen: pl.DataFrame, options: Options, implied: dict[str, Any]
) -> pl.DataFrame:
    """Forecasts for one date err together, over all places and horizons, as do nearby dates."""
    rounds = [name for name in _ROUND_DATES if name in tasks.columns]
    dates = [name for name in _TARGET_DATES if name in tasks.columns] + rounds
    if dates and not options.time:
        implied["time"] = next((name for name in dates if chosen[name].count()), dates[0])
    if not dates or options.cluster or getattr(options, "independent", False):
        return tasks
    implied["cluster"] = dates[0]
    if not chosen[dates[0]].has_nulls():
        return tasks
    # All rounds forecast the same outcome, which the other columns name.
    outcome = pl.concat_str(
        pl.lit(""), pl.exclude(MODEL, *rounds), separator=" ", ignore_nulls=True
    )
    implied["cluster"] = _OCCASION
    return tasks.with_columns(pl.coalesce(dates[0], outcome).alias(_OCCASION))
