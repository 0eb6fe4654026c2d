"""Score, compare, audit and monitor probability forecasts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from brierly.errors import InputError
from brierly.version import __version__

if TYPE_CHECKING:
    from brierly.journal import Journal
    from brierly.metrics import auc, brier, crps, decompose, log_loss, rps
    from brierly.verbs.score import score

__all__ = [
    "InputError",
    "Journal",
    "__version__",
    "auc",
    "brier",
    "crps",
    "decompose",
    "log_loss",
    "rps",
    "score",
]

# Each name loads on first use, so that `import brierly` loads nothing heavy.
_HOMES = {
    "Journal": "journal",
    **dict.fromkeys(("auc", "brier", "crps", "decompose", "log_loss", "rps"), "metrics"),
    **{
        verb: f"verbs.{verb}"
        for verb in ("score", "compare", "rank", "audit", "recalibrate", "monitor")
    },
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brierly' has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"brierly.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
