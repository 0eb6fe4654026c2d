"""The plan: a small TOML file that fixes an evaluation before its results are seen."""

from brierly.options.plan import Worksheet
from brierly.plan.record import Plan
from brierly.plan.tables import FORMAT

__all__ = ["FORMAT", "Plan", "Worksheet"]
