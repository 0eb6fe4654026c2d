"""Score, compare, audit and monitor probability forecasts."""

from importlib import import_module
from typing import Any

from brierly.errors import InputError
from brierly.version import __version__

# Each name loads on first use, so that `import brierly` loads nothing heavy. Editors and type
# checkers read __init__.pyi, which docs/make_reference.py writes from this table.
_VERBS = ("score", "compare", "rank", "audit", "recalibrate", "monitor")
_HOMES = {
    "Correction": "correction",
    "Journal": "journal",
    "Plan": "plan",
    "Summary": "summary",
    "draft_plan": "verbs.plan",
    **dict.fromkeys(("auc", "brier", "crps", "decompose", "log_loss", "rps", "wis"), "metrics"),
    **{verb: f"verbs.{verb}" for verb in _VERBS},
}
__all__ = ["InputError", "__version__", *sorted(_HOMES)]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brierly' has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"brierly.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
