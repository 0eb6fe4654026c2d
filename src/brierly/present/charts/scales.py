"""An axis of probability that gives low ones room."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from brierly.frozen import frozen
from brierly.present.charts.drawing import RARE, SQUARE, Spec, percent_axis, stretched

_TOPS = (1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
# Forecasts that span this ratio crowd even on a square-root scale.
_WIDE_SPAN = 100
_LOWEST_FLOOR = 1e-6


@frozen(slots=True)
class Scale:
    """From `floor`, which is 0 unless the scale is logarithmic, up to `top`."""

    kind: Literal["linear", "sqrt", "log"]
    floor: float
    top: float

    @classmethod
    def of(cls, highest: float, rates: Iterable[float], forecasts: Sequence[float]) -> "Scale":
        """With room up to `highest`, for events of these `rates` and these typical `forecasts`."""
        # A forecast on a bin's edge belongs to the bin above, whose bar needs room.
        top = next((end for end in _TOPS if highest < end), 1)
        if any(rate >= min(RARE, top / 8) for rate in rates):
            return cls("linear", 0, top)
        least = max(min((one for one in forecasts if one > 0), default=top), _LOWEST_FLOOR)
        if max(forecasts) < _WIDE_SPAN * least:
            return cls("sqrt", 0, top)
        return cls("log", 10.0 ** math.floor(math.log10(least / 1.5)), top)

    @property
    def caption(self) -> str:
        return {
            "linear": "",
            "sqrt": " Probabilities are stretched near zero (square root).",
            "log": " Probabilities are on a log scale, and any below it are drawn at its end.",
        }[self.kind]

    def axis(self, title: str | None, size: int, **look: Any) -> Spec:
        ticks = 5 if size == SQUARE else 2
        plain = percent_axis(title, self.floor, self.top, tickCount=ticks, **look)
        if self.kind != "log":
            return stretched(plain) if self.kind == "sqrt" else plain
        powers = [10.0**power for power in range(round(math.log10(self.floor)), 1)]
        shown = plain["axis"] | {"values": [one for one in powers if one <= self.top]}
        del shown["tickCount"]
        return plain | {"scale": plain["scale"] | {"type": "log"}, "axis": shown}

    def within(self, layers: Iterable[Spec], axes: str = "xy") -> list[Spec]:
        """These layers with nothing below the floor, since 0 has no logarithm."""

        def raised(row: Spec) -> Spec:
            own = (key for key in row if key.removesuffix("2") in axes and row[key] is not None)
            return row | {key: max(row[key], self.floor) for key in own}

        return [
            one | {"data": {"values": list(map(raised, one["data"]["values"]))}} for one in layers
        ]

    def middle(self, low: float, high: float) -> tuple[float, float]:
        """The probability that is drawn halfway between two, and its share of the axis."""
        if self.kind == "log":
            middle = math.sqrt(max(low, self.floor) * max(high, self.floor))
            return middle, math.log(middle / self.floor) / math.log(self.top / self.floor)
        power = 0.5 if self.kind == "sqrt" else 1
        along = ((low / self.top) ** power + (high / self.top) ** power) / 2
        return self.top * along ** (1 / power), along
