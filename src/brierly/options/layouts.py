"""The ways in which a table holds forecasts, each with its options. A form offers them all."""

from typing import Literal

from brierly.frozen import frozen


@frozen(slots=True)
class ColumnMap:
    """A column for each `key`. `options` are those that take such a map, with what they hold."""

    key: str
    keys_from: Literal["outcomes", "headers"]
    options: dict[str, str]


@frozen(slots=True)
class TableLayout:
    """Those of its `options` that name columns must be given, but for `long`."""

    title: str
    help: str
    options: tuple[str, ...]
    column_map: ColumnMap | None = None


LAYOUTS = {
    "event": TableLayout(
        "One event",
        "Each row gives a chance, such as 70%, and whether it happened.",
        ("prob", "outcome", "positive", "percent"),
    ),
    "categories": TableLayout(
        "Several categories",
        "A chance or odds for each, such as win, draw and loss.",
        ("outcome", "long", "percent", "ordered"),
        ColumnMap("outcome", "outcomes", {"prob": "Probabilities", "odds": "Odds"}),
    ),
    "counts": TableLayout(
        "Counts",
        "Each row gives a chance, how many cases had it, and how many events.",
        ("prob", "events", "total", "percent", "bin_means"),
    ),
    "risk": TableLayout(
        "Risk with follow-up",
        "A risk by some horizon, and cases that were followed for different times.",
        ("prob", "outcome", "positive", "follow_up", "horizon", "competing", "percent"),
    ),
    "ensemble": TableLayout(
        "An ensemble",
        "Several members forecast a number, such as rainfall.",
        ("members", "outcome", "long", "fair", "log_scale"),
    ),
    "normal": TableLayout(
        "A mean and a spread",
        "A normal distribution forecasts a number.",
        ("mean", "sd", "outcome", "log_scale"),
    ),
    "quantiles": TableLayout(
        "Quantiles",
        "Values that a number should stay under, each with its chance.",
        ("outcome", "long", "log_scale"),
        ColumnMap("level", "headers", {"quantiles": "Quantiles"}),
    ),
}
