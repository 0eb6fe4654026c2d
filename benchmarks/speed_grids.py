"""The Brier score per grid point, and the scores of many ensembles and quantiles."""

import numpy as np
import properscoring
import scoringrules
import xarray as xr
import xskillscore
from scores.probability import brier_score

import brierly
from benchmarks.timing import Case, scaled
from brierly import grids


def cases():
    yield from _grid()
    yield from _ensembles()
    yield from _quantiles()


def _grid():
    random = np.random.default_rng(0)
    coords = {
        "time": np.datetime64("2025-01-01") + np.arange(scaled(365)),
        "lat": np.arange(180) - 89.5,
        "lon": np.arange(360) + 0.5,
    }
    prob = xr.DataArray(random.random([len(labels) for labels in coords.values()]), coords)
    outcome = (random.random(prob.shape) < prob).astype(np.float64)

    def ours():
        return grids.brier(outcome, prob, reduce="time")

    peers = {
        "scores": lambda: brier_score(prob, outcome, reduce_dims=["time"]),
        "xskillscore": lambda: xskillscore.brier_score(outcome, prob, dim="time"),
    }
    work = "`grids.brier` per grid point, 365 x 180 x 360"
    for peer, theirs in peers.items():
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-12)
        yield Case(work, peer, ours, theirs, goal=2)


def _ensembles():
    random = np.random.default_rng(0)
    observed = random.normal(size=scaled(200_000))
    members = random.normal(size=(len(observed), 50))

    def ours():
        return brierly.crps(observed, members)

    def theirs():
        return properscoring.crps_ensemble(observed, members).mean()

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-12)
    work = "`crps`, 200,000 of 50"
    yield Case(work, "properscoring with Numba", ours, theirs, goal=2)


def _quantiles():
    random, rows = np.random.default_rng(0), scaled(200_000)
    levels = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
    observed, quantiles = random.normal(size=rows), np.sort(random.normal(size=(rows, 23)))
    lower, median, upper = (np.ascontiguousarray(x) for x in np.split(quantiles, [11, 12], axis=1))
    ends = median[:, 0], lower, upper[:, ::-1].copy(), 2 * levels[:11]

    def ours():
        return brierly.wis(observed, quantiles, levels)

    peers = {
        "`crps_quantile`": lambda: scoringrules.crps_quantile(observed, quantiles, levels).mean(),
        "`weighted_interval_score`": lambda: scoringrules.weighted_interval_score(
            observed, *ends
        ).mean(),
    }
    np.testing.assert_allclose(ours(), peers["`crps_quantile`"](), rtol=1e-12)
    for name, theirs in peers.items():
        yield Case("`wis`, 200,000 x 23", f"scoringrules' {name}", ours, theirs, goal=2)
