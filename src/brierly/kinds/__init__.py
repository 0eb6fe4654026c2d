"""Kinds of forecast. Each is one module, with its columns, checks, rules, diagnostics and words."""

from brierly.columns.values import Forecaster
from brierly.kinds.base import Kind
from brierly.kinds.categories import Categories
from brierly.kinds.ensemble import Ensemble
from brierly.kinds.event import Event
from brierly.kinds.normal import Normal
from brierly.kinds.quantiles import Quantiles
from brierly.options import Options

KINDS: tuple[type[Kind], ...] = (Event, Categories, Ensemble, Normal, Quantiles)

BY_OPTION = {option: kind for kind in KINDS for option in kind.options}
RULES = {rule: words for kind in KINDS for rule, words in kind.rule_names.items()}
PROFILES = tuple(dict.fromkeys(name for kind in KINDS for name in kind.profile_names))


def kind_of(forecaster: Forecaster, categories: tuple[str, ...] | None, options: Options) -> Kind:
    kind = BY_OPTION[forecaster.holds]
    return (Event if kind is Categories and categories is None else kind).of(
        forecaster, categories, options
    )
