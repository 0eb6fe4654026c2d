"""Scores per grid point, against `scores` and plain xarray."""

import sys

import numpy as np
import pytest
import scores.probability
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import brierly
from brierly import InputError, grids
from brierly.extras import require

DIMS = ("time", "lat", "lon")


def field(shape=(12, 4, 5), seed=0):
    random = np.random.default_rng(seed)
    coords = {
        "time": np.datetime64("2025-01-01") + np.arange(shape[0]),
        "lat": np.linspace(-60.1, 60.1, shape[1]),
        "lon": np.arange(shape[2]) * 1.0,
    }
    prob = xr.DataArray(random.random(shape), coords)
    return (random.random(shape) < prob).astype(float), prob


def same(ours, theirs):
    xr.testing.assert_allclose(ours.drop_vars("n"), theirs.transpose(*ours.dims), rtol=1e-12)


@pytest.mark.parametrize("keep", [[], ["lat", "lon"], ["time"], ["lon", "time"]])
@pytest.mark.parametrize("shape", [(40, 50, 70), (3, 300, 301)])
def test_brier_agrees_with_scores_over_many_tiles(keep, shape):
    outcome, prob = field(shape)
    outcome[0, 1, 2], prob[:, 3, 4] = np.nan, np.nan
    ours = grids.brier(outcome, prob, keep=keep, missing="skip")
    reduced = [dim for dim in DIMS if dim not in keep]
    same(ours, scores.probability.brier_score(prob, outcome, reduce_dims=reduced))
    assert (ours.n == (outcome + prob).count(reduced)).all()
    assert list(ours.dims) == keep


@given(st.permutations(DIMS), st.sets(st.sampled_from(DIMS)), st.sampled_from([bool, "i1", "f4"]))
def test_the_order_of_dimensions_and_labels_changes_nothing(order, reduce, dtype):
    outcome, prob = field()
    moved = (
        outcome.astype(dtype).transpose(*order).isel(lat=[2, 0, 3, 1], time=slice(None, None, -1))
    )
    moved = moved.assign_coords(lat=moved.lat.astype("f4"))
    ours = grids.log_loss(moved, prob, reduce=reduce)
    ours = ours.sortby(list(ours.dims))
    theirs = -np.log(prob.where(outcome == 1, 1 - prob)).mean(list(reduce))
    np.testing.assert_allclose(ours, theirs.transpose(*ours.dims))
    assert (ours.n == prob.size // ours.size).all()


def test_area_weights_are_the_cosine_on_a_regular_grid():
    outcome, prob = field()
    cosine = np.cos(np.radians(prob.lat))
    theirs = ((prob - outcome) ** 2).weighted(cosine).mean(["lat", "lon"])
    same(grids.brier(outcome, prob, keep="time", weight="area"), theirs)
    same(grids.brier(outcome, prob, keep="time", weight=cosine[::-1]), theirs)


def test_a_weight_of_0_masks_gaps_and_infinite_losses():
    prob, outcome = (xr.DataArray(each, dims="x") for each in ([0, np.nan, 0.5], [1, 1, 1]))
    found = grids.log_loss(outcome, prob, weight=xr.DataArray([0, 0, 2], dims="x"))
    assert (found.item(), found.n.item()) == (pytest.approx(np.log(2)), 1)
    assert grids.log_loss(outcome, prob, missing="skip") == np.inf


@pytest.mark.parametrize(("fair", "method"), [(False, "ecdf"), (True, "fair")])
def test_crps_agrees_with_scores(fair, method):
    observed = field()[1]
    members = xr.concat([field(seed=seed)[1] for seed in range(1, 8)], "number")
    theirs = scores.probability.crps_for_ensemble(
        members, observed, "number", method=method, reduce_dims=["time"]
    )
    same(grids.crps(observed, members, member="number", fair=fair, reduce="time"), theirs)


def test_categories_are_matched_by_label():
    labels = {"kind": ["home", "draw", "away"]}
    prob = xr.DataArray([[0.7, 0.2, 0.1], [0.2, 0.5, 0.3], [0.1, 0.3, 0.6]], labels, ("x", "kind"))
    outcome = xr.DataArray(labels["kind"], dims="x")
    assert grids.brier(outcome, prob[:, ::-1].T, categories="kind") == pytest.approx(0.26)
    assert grids.rps(outcome, prob, categories="kind") == pytest.approx((0.1 + 0.13 + 0.17) / 3)
    with pytest.raises(InputError, match="none of the categories"):
        grids.brier(outcome.str.upper(), prob, categories="kind")


def test_nothing_is_repeated_unless_its_dimension_is_named():
    outcome, prob = field()
    with pytest.raises(InputError, match='prob has the dimension "latitude"'):
        grids.brier(outcome, prob.rename(lat="latitude"), reduce="time")
    leads = xr.concat([prob, prob**2], "lead")
    same(grids.brier(outcome, leads, keep="lead"), ((leads - outcome) ** 2).mean(DIMS))


def test_labels_that_one_side_lacks_are_missing():
    outcome, prob = field()
    with pytest.raises(InputError, match=r'time="2025-01-01".* is missing'):
        grids.brier(outcome[2:] == 1, prob)
    found = grids.brier(outcome[2:] == 1, prob, missing="skip")
    assert found.item() == pytest.approx(((prob - outcome)[2:] ** 2).mean().item())
    assert found.n == 200


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y, p: (y, p.where(p.lon != 3, 1.5)), r'prob at .*lon="3.0" is 1.5, not a prob'),
        (lambda y, p: (y.where(y.lon != 3, 0.5), p), "outcome at .* is 0.5, not 0 or 1"),
        (lambda y, p: (y, p.assign_coords(lon=p.lon + 0.5)), "different grids"),
        (lambda y, p: (y, p.drop_vars("lon")), "cannot be paired"),
        (lambda y, p: (y, p.assign_coords(time=range(12))), "no label .* in common"),
        (lambda y, p: (y.to_numpy(), p), "no coordinates"),
        (lambda y, p: (y[:0], p[:0]), "nothing to score"),
        (lambda y, p: (y * np.nan, p), "nothing to score"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        grids.brier(*change(*field()), missing="skip")


def test_plain_functions_never_pair_by_position():
    outcome, prob = (each[:, 0, 0] for each in field())
    assert brierly.brier(outcome, prob) == pytest.approx(((prob - outcome) ** 2).mean().item())
    for other in (prob[::-1], prob.rename(time="day"), prob.to_series()[::-1]):
        with pytest.raises(InputError, match="cannot be paired"):
            brierly.brier(outcome, other)
    with pytest.raises(InputError, match="cannot be paired"):
        brierly.crps(outcome, xr.concat([prob] * 12, "member"))
    swapped = xr.concat([prob, 1 - prob], "kind").assign_coords(kind=[1, 0]).T
    with pytest.raises(InputError, match="by label"):
        brierly.brier(outcome, swapped)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(InputError, match=r'needs xarray.*pip install "\.\[xarray\]"'):
        require("xarray", "xarray")
