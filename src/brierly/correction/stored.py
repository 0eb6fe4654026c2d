"""A correction as it is stored: its JSON is checked in full before any of it is used."""

import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from brierly.errors import InputError, printable, quoted
from brierly.stats.calibration.corrections import IDENTITY, Curve
from brierly.stats.calibration.temperature import COLDEST, HOTTEST

KIND, FORMAT = "brierly correction", 1
LARGEST_FILE = 16 * 2**20


def fields_in(content: bytes, name: str) -> dict[str, Any]:
    """Those of the correction that a file holds."""
    name, remedy = printable(name), "Make one with `brierly recalibrate FILE --save fix.json`."
    try:
        stored = json.loads(content[:LARGEST_FILE])
    except json.JSONDecodeError as error:
        problem = f"it stops being JSON at line {error.lineno:,}"
        raise InputError(
            f"{name} is not a saved correction: {problem}. {remedy}", code="damaged"
        ) from None
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or stored.get("kind") != KIND:
        raise InputError(f"{name} is not a saved correction. {remedy}", code="damaged")
    if isinstance(version := stored.get("format"), int) and version > FORMAT:
        raise InputError(
            f"{name} has format {version}, and this release reads format {FORMAT}. "
            "Upgrade brierly.",
            code="newer_format",
        )
    try:
        return _of_stored(stored)
    except KeyError as key:
        raise InputError(f"{name} is damaged: it lacks {key}. {remedy}", code="damaged") from None
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{name} is damaged: {printable(error)[:200]}. {remedy}", code="damaged"
        ) from None


def _of_stored(stored: Mapping[str, Any]) -> dict[str, Any]:
    _expect(stored["format"] == FORMAT, f"its format is not the number {FORMAT}")
    curve, labels = _curve_of(stored["curve"]), stored["categories"]
    categories = None if labels is None else tuple(map(str, labels))
    columns = tuple(map(str, stored["columns"]))
    _expect(
        (curve.method == "temperature") == bool(categories), "its method is for other forecasts"
    )
    _expect(len(columns) in (0, len(categories or "1")), "its columns do not fit its categories")
    _expect(stored["hold"] in ("prob", "logits", "odds"), "what its columns hold is unknown")
    _expect(isinstance(stored["percent"], bool), "percent is neither true nor false")
    texts = ("forecaster", "hold", "verdict", "data_sha256", "version")
    words = {key: str(stored[key]) for key in texts}
    return dict(
        curve=curve,
        columns=columns,
        percent=stored["percent"],
        categories=categories,
        horizon=None if stored["horizon"] is None else _number(stored, "horizon"),
        cases=_number(stored, "cases"),
        **words,
    )


def _curve_of(stored: Mapping[str, Any]) -> Curve:
    method, floor, ceiling = stored["method"], _number(stored, "floor"), _number(stored, "ceiling")
    parameters = {name: _number(stored["parameters"], name) for name in stored["parameters"]}
    knots = tuple((float(said), float(corrected)) for said, corrected in stored["knots"])
    _expect(method in IDENTITY, "its method is unknown")
    _expect(parameters.keys() == IDENTITY[method].keys(), "its parameters are not its method's")
    _expect(all(abs(value) < 1e100 for value in parameters.values()), "a parameter is no number")
    _expect(
        COLDEST <= round(parameters.get("temperature", 1), 9) <= HOTTEST,
        f"its temperature is not from {COLDEST:g} to {HOTTEST:g}",
    )
    below_1 = ceiling == 1 if method == "temperature" else ceiling < 1
    _expect(0 < floor < ceiling and below_1, "its floor and ceiling are not between 0 and 1")
    _expect(bool(knots) == (method == "isotonic"), "knots belong to the isotonic method")
    rising = all(a <= c and b <= d for (a, b), (c, d) in pairwise([(0.0, 0.0), *knots, (1.0, 1.0)]))
    _expect(rising, "its knots do not rise from 0 to 1")
    return Curve(method, floor, ceiling, parameters, knots)


def _number(stored: Mapping[str, Any], key: str) -> float:
    try:
        return float(stored[key])
    except (TypeError, ValueError):
        raise ValueError(f"{quoted(key)} is no number") from None


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
