"""A forecast hub's folder, in the hubverse layout, as a source with the options that it implies."""

import glob
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.labels import folded, keys_of
from brierly.errors import InputError, listed, printable, quoted
from brierly.frozen import frozen
from brierly.options import Options, flag_name
from brierly.options.audit import AuditOptions
from brierly.options.rank import RankOptions
from brierly.sources import long
from brierly.sources.files import File
from brierly.sources.frames import from_polars
from brierly.sources.hub_files import MODEL, VALUE, HubBlock, Submission, as_text, read_blocks
from brierly.sources.hub_oracle import open_oracle, with_oracle
from brierly.sources.matches import shown
from brierly.sources.names import wide_name
from brierly.sources.options import Reading
from brierly.sources.rows import Origins
from brierly.sources.shaped import Read, ShapedSource, origins_at
from brierly.sources.source import Layout, Source, joint_digest
from brierly.sources.survey import Survey
from brierly.sources.table import Table

_KEYWORDS = {"quantile": "quantiles", "sample": "members", "pmf": "prob"}
_FORMATS = (".csv", ".parquet", ".arrow")
_TARGET_DATES = ("target_end_date", "target_date", "date")
_ROUND_DATES = ("reference_date", "origin_date", "forecast_date")
_SETTLED = ("long", "on", "id", "forecaster", "events", "follow_up", "logits", "query")
# The cluster of a forecast whose target has no date of its own, such as a season's peak.
_OCCASION = "date or outcome"


@frozen
class HubSource(Source):
    columns_are_the_users = False

    folder: Path
    sha256: str

    @property
    def arguments(self) -> tuple[Path | str, ...]:
        return (self.folder,)

    def digest(self, of_files: list[str] | None = None) -> str:
        return self.sha256


@frozen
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
        raise InputError(
            f"{printable(path)} is not a valid JSON object. Correct it.", code="unreadable"
        ) from None


def _model_output(folder: Path) -> Path:
    return folder / str(_config(folder, "admin.json").get("model_output_dir", "model-output"))


def _submissions(folder: Path, notes: list[str]) -> list[Submission]:
    output = _model_output(folder)
    found, others = [], []
    for name in sorted(glob.glob("**", root_dir=output, recursive=True)):
        model, is_inside, _ = name.partition(os.sep)
        path = output / name
        if is_inside and name.lower().removesuffix(".gz").endswith(_FORMATS) and not path.is_dir():
            found.append(Submission(printable(model), path, printable(path)))
        elif not (name.lower().endswith(".md") or path.is_dir()):
            others.append(printable(path))
    if others:
        notes.append(f"Not read, as they are no model's CSV or Parquet files: {listed(others, 3)}.")
    if not found:
        raise InputError(
            f"{printable(output)} has no forecasts. A hub keeps each model's CSV or Parquet files "
            "in a folder of the model's name there.",
            code="nothing_to_score",
        )
    return found


@frozen
class Hub:
    """Its forecasts of one output type: the task, values and place of each."""

    folder: Path
    files: tuple[File, ...]
    sha256: str
    notes: tuple[str, ...]
    kind: str
    tasks: pl.DataFrame
    values: pl.DataFrame
    origins: Origins
    oracle: Source

    @classmethod
    def read(cls, folder: Path, truth: Source | None, options: Options, reading: Reading) -> "Hub":
        for keyword in (*_SETTLED, *options.holding("probabilities", "numbers")):
            if options.is_set(keyword):
                raise InputError(
                    f"A hub's layout says what its columns hold, so leave out {flag_name(keyword)}."
                    " Choose forecasts with --output-type and --where.",
                    code="option_clash",
                    option=keyword,
                )
        name, kind = printable(folder), options.output_type or "quantile"
        notes = [f"In the hub {name}, each {kind} forecast counts as one row."]
        files = _submissions(folder, notes)
        oracle = truth or open_oracle(folder, reading)
        blocks, digests = read_blocks(files, kind, reading)
        on_disk = tuple(File(one.name, one.path.absolute()) for one in files)
        found = _together(name, blocks, kind, reading)
        return cls(folder, on_disk, joint_digest(digests), tuple(notes), kind, *found, oracle)

    def __fspath__(self) -> str:
        return str(self.folder)

    def only(self, rows: pl.Series) -> "Hub":
        origins = origins_at(self.origins, rows.arg_true().to_numpy().astype(np.int64))
        tasks, values = self.tasks.filter(rows), self.values.filter(rows)
        return replace(self, tasks=tasks, values=values, origins=origins)

    def source(self, frame: pl.DataFrame, options: Options) -> tuple[Source, dict[str, Any]]:
        """These columns of its forecasts, joined to the outcomes."""
        store = replace(from_polars(frame, printable(self.folder)), notes=self.notes)
        layout = Layout(store.name, store.columns, frozenset(), self.oracle.layout.reading, None)
        root = HubSource(layout, (store,), self.files, self.folder.absolute(), self.sha256)
        placed = ShapedSource.of(root).then(Placed(self.origins), ())
        return with_oracle(placed, self.oracle, self.tasks.columns, self.kind, options)


class SeveralTargets(InputError):
    """A verb that can take them one by one finds each target's own hub in `each`."""

    def __init__(self, hub: Hub, targets: pl.DataFrame) -> None:
        self._hub, self._targets, self.forecasts = hub, targets, hub.tasks.height
        first = targets.row(0, named=True).items()
        where = " and ".join(f"{key} = '{value}'" for key, value in first)
        super().__init__(
            f"{printable(hub.folder)} has the targets {listed(map(quoted, shown(targets)))}, which "
            f'are never pooled. Choose one, as in --where "{printable(where)}".',
            code="several_targets",
            option="where",
        )

    def has_model(self, name: object) -> bool:
        return bool((self._hub.tasks[MODEL].unique().str.to_lowercase() == str(name).lower()).any())

    @property
    def each(self) -> Iterator[tuple[dict[str, str | None], Hub]]:
        for group in self._targets.iter_rows(named=True):
            same = pl.all_horizontal(pl.col(key).eq_missing(value) for key, value in group.items())
            yield group, self._hub.only(self._hub.tasks.select(same).to_series())


def open_hub(hub: Hub, options: Options) -> tuple[Source, dict[str, Any]]:
    """The source, with a row for each forecast and its outcome, and the options to add."""
    tasks, kind, described = hub.tasks, hub.kind, _model_tasks(hub.folder)
    kept = _kept(hub, options)
    chosen = tasks.filter(kept)
    keys = [key for key in _target_keys(described) if key in tasks.columns]
    # An audit scores nothing, so it has nothing to pool.
    if keys and not isinstance(options, AuditOptions) and chosen[keys].n_unique() > 1:
        raise SeveralTargets(hub, chosen[keys].unique().sort(keys))
    slots = long.in_order([one.name for one in hub.values if (one.is_not_null() & kept).any()])
    if not slots:
        message = f"No forecast that is chosen from {printable(hub.folder)} has all its values."
        raise InputError(message, code="nothing_to_score")
    implied: dict[str, Any] = {"forecaster": MODEL, "id": tasks.columns[1:]}
    if isinstance(options, RankOptions) and options.min_questions is None:
        implied["min_questions"] = 2  # A hub's leaderboard has every model that can be compared.
    if kind == "pmf" and (order := _scale(described, slots)):
        slots, implied["ordered"] = order, True
    values = pl.DataFrame({wide_name(VALUE, label): hub.values[label] for label in slots})
    sizes = values.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    is_ragged = sizes.filter(kept).is_between(1, len(slots) - 1).any()
    if kind == "pmf" and is_ragged:
        # A model may leave out a category to which it gives no chance.
        values = values.select(
            pl.when(sizes > 0).then(pl.col(c).fill_null(0)).alias(c) for c in values.columns
        )
    implied[_KEYWORDS[kind]] = [long.named(_KEYWORDS[kind], VALUE, VALUE, slots)]
    frame = _dependence(tasks, chosen, options, implied).hstack(values)
    source, outcome = hub.source(frame, options)
    return replace(source, layout=replace(source.layout, is_ragged=is_ragged)), implied | outcome


def _together(
    name: str, blocks: list[HubBlock], kind: str, reading: Reading
) -> tuple[pl.DataFrame, pl.DataFrame, Origins]:
    """The tasks, values and places of all forecasts."""
    types = sorted({one for block in blocks for one in block.types})
    if not (blocks := [block for block in blocks if block.tasks.height]):
        others = " or ".join(f"--output-type {one}" for one in types if one in _KEYWORDS)
        raise InputError(
            f"{name} has no {kind} forecasts; it has {listed(types) or 'no rows'}. "
            + (f"Add {others}." if others else "Only quantile, sample and pmf can be scored."),
            code="nothing_to_score",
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
                code="bad_column",
                column=odd[0],
            )
    if len(usual) < 2:
        raise InputError(
            f"{name}: no column says what was forecast. Add one, such as location.",
            code="no_column",
        )
    tasks = pl.concat([block.tasks for block in blocks], how="diagonal", rechunk=True)
    values = pl.concat([block.values for block in blocks], how="diagonal")
    origins = Origins(tuple(run for block in blocks for run in block.runs))
    tasks = _written_alike(tasks, origins, reading)
    _refuse_repeats(tasks, origins)
    spellings: dict[str, list[str]] = {}
    for label, key in zip(values.columns, keys_of(values.columns), strict=True):
        spellings.setdefault(key, []).append(label)
    return tasks, values.fill_nan(None).select(map(pl.coalesce, spellings.values())), origins


def _written_alike(tasks: pl.DataFrame, origins: Origins, reading: Reading) -> pl.DataFrame:
    """A file with its dates written otherwise, or its capitals, still has the same tasks."""
    table: Table = Table(tasks, origins, reading, Survey(lambda name: [table.frame[[name]]]))
    for name in tasks.drop(MODEL).columns:
        values = tasks[name].unique()
        is_iso = values.str.contains(r"^\d{4}-\d\d-\d\d$")
        if name in (*_TARGET_DATES, *_ROUND_DATES) and is_iso.any() and not is_iso.all():
            tasks = tasks.with_columns(as_text(pl.Series(name, table.times(name).as_written)))
        elif folded(values).n_unique() < len(values):
            labels = table.labels(name, markers=False)
            tasks = tasks.with_columns(labels.by_row(labels.text).alias(name))
    return tasks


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


def _kept(hub: Hub, options: Options) -> pl.Series:
    """Which forecasts are chosen, on which depend the targets, levels and categories."""
    if not (where := options.where):
        return pl.repeat(True, hub.tasks.height, eager=True)
    source, _ = hub.source(hub.tasks, options)
    kept = pl.Series(source.read(source.expression_columns(where, "--where")).kept_by(where))
    if not kept.any():
        raise InputError(
            f"--where {quoted(where)} keeps no forecast of {source.name}. Check its spelling.",
            code="nothing_to_score",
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
