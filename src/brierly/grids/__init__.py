"""Scores of xarray's labelled arrays, with dimensions kept or reduced by name."""

from brierly.grids.results import to_xarray
from brierly.grids.scores import brier, crps, log_loss, rps

__all__ = ["brier", "crps", "log_loss", "rps", "to_xarray"]
