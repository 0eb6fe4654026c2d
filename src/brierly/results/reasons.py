"""Why a row can be left out: the code, a few words for it, and how much it matters."""

from brierly.results.base import Severity

REASONS: dict[str, tuple[str, Severity]] = {
    "filtered": ("outside --where", "note"),
    "void": ("void", "note"),
    "zero_weight": ("weight 0", "note"),
    "no_cases": ("no cases", "note"),
    "superseded": ("another update counts", "note"),
    "not_standing": ("not the forecast standing at --lead", "note"),
    "joined_late": ("first forecast after the due date", "note"),
    "after_as_of": ("issued after --as-of", "note"),
    "missing_outcome": ("no outcome", "warning"),
    "missing_forecast": ("no forecast", "warning"),
    "missing_baseline": ("no baseline", "warning"),
    "missing_weight": ("no weight", "warning"),
    "missing_forecaster": ("no forecaster", "warning"),
    "missing_id": ("no id", "warning"),
    "missing_cluster": ("no cluster", "warning"),
    "missing_time": ("no time", "warning"),
    "late_forecast": ("issued too late", "warning"),
    "duplicate": ("exact copy", "warning"),
    "not_shared": ("not forecast by everyone", "warning"),
    "unranked": ("forecaster not ranked", "note"),
    "not_due": ("due after the as-of date", "note"),
    "across_split": ("on both sides of the split", "note"),
    "conflicting_outcome": ("conflicting outcomes", "warning"),
    "not_chosen": ("forecaster not named with --only", "note"),
    "fitted_on": ("used to fit the correction", "note"),
}
