"""Score, compare, audit and monitor probability forecasts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from brierly.errors import InputError
from brierly.version import __version__

if TYPE_CHECKING:
    from brierly.correction import Correction
    from brierly.journal import Journal
    from brierly.metrics import auc, brier, crps, decompose, log_loss, rps
    from brierly.plan import Plan
    from brierly.summary import Summary
    from brierly.verbs.audit import audit
    from brierly.verbs.compare import compare
    from brierly.verbs.monitor import monitor
    from brierly.verbs.plan import draft_plan
    from brierly.verbs.rank import rank
    from brierly.verbs.recalibrate import recalibrate
    from brierly.verbs.score import score

__all__ = [
    "Correction",
    "InputError",
    "Journal",
    "Plan",
    "Summary",
    "__version__",
    "auc",
    "audit",
    "brier",
    "compare",
    "crps",
    "decompose",
    "draft_plan",
    "log_loss",
    "monitor",
    "rank",
    "recalibrate",
    "rps",
    "score",
]

# Each name loads on first use, so that `import brierly` loads nothing heavy.
_VERBS = ("score", "compare", "rank", "audit", "recalibrate", "monitor")
_HOMES = {
    "Correction": "correction",
    "Journal": "journal",
    "Plan": "plan",
    "Summary": "summary",
    "draft_plan": "verbs.plan",
    **dict.fromkeys(("auc", "brier", "crps", "decompose", "log_loss", "rps"), "metrics"),
    **{verb: f"verbs.{verb}" for verb in _VERBS},
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brierly' has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"brierly.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
