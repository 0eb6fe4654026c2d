"""The tables of `compare`."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from brierly.present import tables, validation
from brierly.present.tables import Line
from brierly.results.compare import Candidate, CompareResult, Pair, Thresholds

_TAKEN = {*Pair.__slots__, *Candidate.__slots__}


def _keys(result: CompareResult, record: Pair | Candidate) -> Line:
    return tables.GroupColumns.of(result.pairs, _TAKEN).cells(record.group) | _horizon(record)


def _horizon(record: Pair | Candidate | Thresholds) -> Line:
    return {} if record.horizon is None else {"horizon": record.horizon}


def _differences(result: CompareResult) -> pl.DataFrame:
    def line(pair: Pair) -> Line:
        own = tables.flat(replace(pair, confidence_sequence=None))
        if pair.log_loss and own["log_loss_difference"] == float("inf"):
            own["log_loss_difference"] = None
        first = {"a": pair.a, "b": pair.b} | _keys(result, pair)
        return (
            first | own | {key: getattr(pair, key) for key in ("adjusted_p_value", "more_events")}
        )

    return tables.of_lines(map(line, result.pairs))


def _confidence_set(result: CompareResult) -> pl.DataFrame:
    return tables.of_lines(
        {"forecaster": one.forecaster} | _keys(result, one) | tables.flat(one)
        for one in result.confidence_set
    )


def _confidence_sequence(result: CompareResult) -> pl.DataFrame:
    columns = ("n", "time", "difference", "low", "high")
    return tables.of_lines(
        {"a": pair.a, "b": pair.b} | dict(zip(columns, point, strict=True))
        for pair in result.pairs
        if (running := pair.confidence_sequence)
        for point in zip(*(getattr(running, column) for column in columns), strict=True)
    )


def _curves(result: CompareResult) -> Iterator[tuple[Line, Thresholds, int]]:
    for one in result.thresholds:
        keys = _horizon(one) | ({} if one.category is None else {"category": one.category})
        for at, name in enumerate(result.forecasters):
            yield {"forecaster": name} | keys, one, at


def _murphy(result: CompareResult) -> pl.DataFrame:
    return tables.of_lines(
        keys | {"threshold": threshold, "score": score}
        for keys, one, at in _curves(result)
        for threshold, score in zip(one.curves.threshold, one.curves.murphy[at], strict=True)
    )


def _decision_curve(result: CompareResult) -> pl.DataFrame:
    """Of all rows. The entries have the intervals, unless they are many or have categories."""
    limits = {
        (entry.forecaster, entry.horizon, at): {"low": low, "high": high}
        for entry in result.overall
        if (curve := entry.decision_curve)
        for at, low, high in zip(curve.threshold, curve.low, curve.high, strict=True)
    }
    return tables.of_lines(
        keys
        | {"threshold": threshold, "net_benefit": benefit}
        | limits.get((keys["forecaster"], one.horizon, threshold), {})
        | {"act_on_all": always}
        for keys, one, at in _curves(result)
        for threshold, benefit, always in zip(
            one.curves.threshold, one.curves.net_benefit[at], one.curves.act_on_all, strict=True
        )
    )


TABLES: dict[str, tables.Maker] = {
    "differences": _differences,
    "confidence_set": _confidence_set,
    "confidence_sequence": _confidence_sequence,
    "murphy": _murphy,
    "decision_curve": _decision_curve,
    "coverage": lambda result: tables.of_records(result.coverage),
    **tables.ENTRY_TABLES,
    **validation.TABLES,
    "lead_time": lambda result: tables.of_records(result.by_lead),
}
