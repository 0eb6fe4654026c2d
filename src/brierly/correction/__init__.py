"""A fitted correction: saved as JSON, loaded again, and applied to new forecasts."""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from brierly.columns import arrays
from brierly.columns.limits import ROUNDING
from brierly.columns.values import values_of
from brierly.correction.stored import FORMAT, KIND, LARGEST_FILE, fields_in
from brierly.errors import InputError, listed, printable, quoted
from brierly.export import write_csv
from brierly.frozen import frozen
from brierly.journal import is_journal
from brierly.options import Options, flag_name
from brierly.options.keywords import with_options
from brierly.plan import Plan
from brierly.results.base import plain, unlisted
from brierly.sources import Reading, Source, label_key, open_source
from brierly.sources.frames import flattened
from brierly.sources.long import with_long
from brierly.sources.looks_long import refuse_ungathered
from brierly.sources.names import long_column
from brierly.sources.nested import implied_by_fields, with_fields
from brierly.sources.pivot import scattered
from brierly.sources.plain_headers import expected_headers
from brierly.stats.arrays import Floats
from brierly.stats.calibration.corrections import Curve
from brierly.validate.forecasters import forecasters_of
from brierly.writing import new_file, refuse_other_kind

if TYPE_CHECKING:
    from brierly import ApplyTableKeywords

_READING = ("missing", "sheet", "encoding", "separator", "decimal")
_LONG = ("long", "id", "forecaster", "issued")
_APPLYING = ("prob", "odds", "percent", "logits", *_LONG, *_READING)


@frozen(kw_only=True)
class Correction:
    """What `recalibrate` fitted on `cases`, with its `verdict` from other cases.

    One comes from that verb's result, or from `load`. `columns` held the forecasts, one for each of
    the `categories` if there are any. They `hold` "prob", "logits" or "odds"; there are none where
    the probabilities came from a numeric forecast.

    References:
        docs/formats/correction.md

    Examples:
        >>> import brierly
        >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
        >>> brierly.recalibrate(too_bold).correction.method
        'logistic'
    """

    kind: str = KIND
    format: int = FORMAT
    curve: Curve
    forecaster: str
    columns: tuple[str, ...]
    hold: str
    percent: bool
    categories: tuple[str, ...] | None
    horizon: float | None
    cases: float
    verdict: str
    data_sha256: str
    version: str
    inputs: tuple[Path, ...] = unlisted(default=())

    @property
    def method(self) -> str:
        """The kind of curve, such as "logistic"."""
        return self.curve.method

    @property
    def parameters(self) -> Mapping[str, float]:
        """The curve's fitted numbers, by name."""
        return self.curve.parameters

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Correction":
        """Read a saved correction.

        Parameters:
            path: A file that `save` wrote.

        Returns:
            The correction.

        References:
            docs/formats/correction.md

        Examples:
            >>> import brierly
            >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
            >>> brierly.recalibrate(too_bold).correction.save("fix.json")
            >>> brierly.Correction.load("fix.json").columns
            ('p',)
        """
        try:
            with open(path, "rb") as stream:
                content = stream.read(LARGEST_FILE)
        except OSError as error:
            raise InputError(
                f"Cannot read {printable(path)}: {error.strerror}.", code="unreadable"
            ) from None
        return replace(from_json(content, str(path)), inputs=(Path(path).absolute(),))

    def to_dict(self) -> dict[str, Any]:
        """The correction as JSON data.

        Returns:
            Exactly what `save` writes.

        References:
            docs/formats/correction.md

        Examples:
            >>> import brierly
            >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
            >>> brierly.recalibrate(too_bold).correction.to_dict()["format"]
            1
        """
        return dict(plain(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the correction as JSON.

        Parameters:
            path: The file to write. Only an earlier correction is replaced.

        References:
            docs/formats/correction.md

        Examples:
            >>> import brierly
            >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
            >>> brierly.recalibrate(too_bold).correction.save("fix.json")
        """
        with new_file(Path(path), self.inputs) as file:
            refuse_other_kind(Path(path), "correction", f'"{KIND}"'.encode())
            file.write(to_json(self))

    def apply(self, prob: Any) -> Floats:
        """Correct an array of probabilities. For named columns, see `apply_table`.

        Parameters:
            prob: Probabilities from 0 to 1. With categories, one column for each.

        Returns:
            The corrected ones, in the shape given. Gaps stay NaN.

        References:
            docs/recalibrate.md and docs/methods/recalibration.md

        Examples:
            >>> import brierly
            >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
            >>> correction = brierly.recalibrate(too_bold).correction
            >>> correction.apply([0.9, 0.1]).round(1)
            array([0.7, 0.3])
        """
        if isinstance(prob, Mapping | str | PathLike) or hasattr(prob, "columns"):
            raise InputError(
                "apply takes an array. For a table or a file, use apply_table.", code="bad_shape"
            )
        values = np.asarray(arrays.numbers(prob, "prob"), np.float64)
        width = () if self.categories is None else (len(self.categories),)
        if width and values.shape[-1:] != width:
            raise InputError(
                f"prob has the shape {values.shape}. Give one column for each of "
                f"{listed(map(quoted, self.categories or ()))}.",
                code="bad_shape",
            )
        rows, everything = values.reshape(-1, *width), slice(0, None)
        valid = ~((rows < 0) | (rows > 1))
        arrays.refuse_unless(valid, rows, everything, "prob", "a probability from 0 to 1")
        if width:
            sums = rows.sum(axis=1)
            valid = ~(np.abs(sums - 1) > ROUNDING)
            arrays.refuse_unless(valid, sums, everything, "the sum of prob", "1")
        return self.curve(rows).reshape(values.shape)

    @with_options(Options, only=lambda keyword, one: keyword in (*_APPLYING, "plan"))
    def apply_table(
        self,
        source: Any,
        output: str | PathLike[str] | None = None,
        **options: "Unpack[ApplyTableKeywords]",
    ) -> pl.DataFrame:
        """Correct the forecasts in a file or table.

        The columns are those of the fit, unless `prob` or `odds` names others. A long table needs
        `long` and `id`. A `plan` only says how files are read.

        Parameters:
            source: A file or table.
            output: A .csv or .parquet file to write.
            **options

        Returns:
            Every row and column, and a `_corrected` one for each forecast column.

        References:
            docs/recalibrate.md and docs/methods/recalibration.md

        Examples:
            >>> import brierly
            >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
            >>> correction = brierly.recalibrate(too_bold).correction
            >>> correction.apply_table({"p": [0.9]}).columns
            ['p', 'p_corrected']
        """
        inputs, given = self.inputs, dict(options)
        if (plan := given.pop("plan", None)) is not None:
            plan = Plan.given(plan)
            given = {key: plan.options[key] for key in _READING if key in plan.options} | given
            inputs += (plan.path,) if plan.path else ()
        checked = self._options(given)
        if isinstance(source, str | PathLike) and is_journal(source):
            raise InputError(
                "A journal keeps forecasts as they were made. Correct a file of them.",
                code="is_journal",
            )
        how = {keyword: getattr(checked, keyword) for keyword in _READING}
        opened = open_source(
            source, Reading(**how, every_column=True, expected=expected_headers(checked))
        )
        opened = with_fields(opened, checked)
        if not (checked.long or "prob" in given):
            refuse_ungathered(opened, self.columns)
        spread = Options.of(checked.as_keywords() | implied_by_fields(opened, checked))
        frame = self._corrected(opened, spread)
        if output is not None:
            _write(frame, Path(output), (*inputs, *opened.paths))
        return frame

    def _options(self, keywords: Mapping[str, Any]) -> Options:
        given = Options.of(keywords)
        for keyword in given.given:
            if keyword not in _APPLYING or (keyword in _LONG and not given.long):
                raise InputError(
                    f"{flag_name(keyword)} has no part in applying a correction, which keeps "
                    "every row and needs no outcomes. Leave it out.",
                    code="option_clash",
                )
        if given.prob or given.odds:
            return given
        if not self.columns:
            raise InputError(
                "This correction is for probabilities taken from a numeric forecast. "
                "Name a column of them with --prob.",
                code="option_clash",
                option="prob",
            )
        named = dict(zip(self.categories or (), self.columns, strict=False)) or self.columns[0]
        named = long_column(self.columns[0]) if given.long else named
        held = {"prob": named, "logits": True} if self.hold == "logits" else {self.hold: named}
        return Options.of(held | {"percent": self.percent} | given.as_keywords())

    def _corrected(self, source: Source, options: Options) -> pl.DataFrame:
        wide, implied = source, dict[str, Any]()
        if options.long:
            wide, implied = with_long(source, options, has_outcome=False)
        (one, *others), categories = forecasters_of(
            wide, Options.of(options.as_keywords() | implied)
        )
        fitted = self.categories or ()
        # New questions of a long table have options of their own.
        is_alike = {*map(label_key, categories or ())} == {*map(label_key, fitted)}
        if others or not (is_alike or (options.long and fitted)):
            what = f"the categories {listed(map(quoted, fitted))}" if fitted else "one event"
            raise InputError(
                f"This correction is for one forecaster of {what}. Name just that.",
                code="option_clash",
            )
        table = source.read(source.columns, carried={*source.columns} - {*one.columns})
        cells = wide.read(one.columns) if options.long else table
        prob, _ = values_of(cells, one, options.percent, bool(fitted))
        in_percent = options.percent and one.holds == "prob"
        corrected = self.curve(prob).reshape(len(prob), len(one.columns))
        frame = table.frame
        stems = one.columns if one.holds == "prob" else [f"p_{label}" for label in categories or ()]
        if options.long:
            stems, corrected = scattered(cells, one.columns, corrected)
        for stem, values in zip(stems, corrected.T * (100 if in_percent else 1), strict=True):
            if source.find(name := f"{stem}_corrected"):
                raise InputError(
                    f"{source.name} already has a column {quoted(name)}. Rename it.",
                    code="repeated",
                )
            frame = frame.with_columns(pl.Series(name, values, nan_to_null=True))
        return frame


def _write(frame: pl.DataFrame, path: Path, inputs: tuple[Path, ...]) -> None:
    with new_file(path, inputs) as file:
        if path.suffix.lower() == ".csv":
            write_csv(flattened(frame), file)
        elif path.suffix.lower() == ".parquet":
            # Polars would report a full disk as a fault of the format.
            frame.write_parquet(packed := io.BytesIO())
            file.write(packed.getbuffer())
        else:
            raise InputError(
                f"Cannot tell what to write to {quoted(path)}. End it in .csv or .parquet.",
                code="bad_suffix",
            )


def to_json(correction: Correction) -> bytes:
    return json.dumps(correction.to_dict(), indent=1).encode() + b"\n"


def from_json(content: bytes, name: str) -> Correction:
    return Correction(**fields_in(content, name))
