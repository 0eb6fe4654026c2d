"""Alerts with a stated false-alarm rate. docs/methods/monitoring.md gives the method."""

from brierly.stats.drift.budget import HORIZON, RATE, released
from brierly.stats.drift.records import Detection, Sensitivity, Stoppage, Watch
from brierly.stats.drift.stoppage import GRACE, find_stoppages
from brierly.stats.drift.watch import watch_forecasts, watch_losses

__all__ = [
    "GRACE",
    "HORIZON",
    "RATE",
    "Detection",
    "Sensitivity",
    "Stoppage",
    "Watch",
    "find_stoppages",
    "released",
    "watch_forecasts",
    "watch_losses",
]
