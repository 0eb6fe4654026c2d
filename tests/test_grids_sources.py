"""Labelled arrays and NetCDF files as the source of a verb."""

import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
import xarray as xr

import brierly
from brierly import InputError, grids
from brierly.sources import Upload, open_source

score = partial(brierly.score, simulations=0)


@pytest.fixture
def weather():
    random = np.random.default_rng(0)
    coords = {
        "time": np.datetime64("2025-01-01") + np.arange(30),
        "lat": [10.5, 30.5, 50.5],
        "lon": [0, 90],
    }
    p = xr.DataArray(random.random((30, 3, 2)), coords)
    rain = p.copy(data=random.gamma(1, 5, p.shape))
    members = rain + xr.DataArray(random.normal(size=(5, 30)), dims=("member", "time"))
    unrelated = xr.DataArray(np.ones((3, 2)), dims=("lat", "bounds"))
    y = random.random(p.shape) < p
    return xr.Dataset({"p": p, "q": p**2, "y": y, "rain": rain, "ens": members, "edges": unrelated})


def test_a_dataset_scores_as_its_table_does(weather):
    table = weather[["p", "y"]].to_dataframe()
    assert score(weather, by="lat").results == score(table, by="lat", time="time").results
    assert score(weather).made.data_sha256 != score(weather.assign(p=weather.q)).made.data_sha256


def test_a_dict_is_aligned_and_what_one_side_lacks_is_counted(weather):
    result = score({"p": weather.p[::-1].T, "y": weather.y[4:]})
    expected = ((weather.p - weather.y[4:]) ** 2).mean().item()
    assert result.results[0].brier.value == pytest.approx(expected)
    assert result.rows.excluded == {"missing_outcome": 24}


def test_results_come_back_labelled(weather):
    found = score(weather, by=["lat", "lon"], weight="area").to_xarray().sel(forecaster="p")
    expected = grids.brier(weather.y, weather.p, reduce="time")
    xr.testing.assert_allclose(found.brier.drop_vars("forecaster"), expected.drop_vars("n"))
    daily = score(weather, by="time", weight="area").to_xarray()
    weighed = grids.brier(weather.y, weather.p, keep="time", weight="area")
    np.testing.assert_allclose(daily.brier.sel(forecaster="p", time=weighed.time), weighed)
    bins = score(weather, by="lon").to_xarray("bins")
    assert dict(bins.n.sizes) == {"forecaster": 1, "lon": 2, "line": 10} and bins.n.sum() == 180


def test_members_and_categories_are_dimensions(weather):
    (entry,) = score(weather, members="ens", outcome="rain").results
    assert entry.crps.value == pytest.approx(grids.crps(weather.rain, weather.ens).item())
    renamed = weather.rename(member="run")
    with pytest.raises(InputError, match=r"ens\[DIMENSION\]"):
        score(renamed, members="ens", outcome="rain")
    assert score(renamed, members="ens[run]", outcome="rain").results == (entry,)
    both = xr.concat([weather.p, 1 - weather.p], "kind").assign_coords(kind=["wet", "dry"])
    source = {"both": both, "y": xr.where(weather.y, "wet", "dry")}
    found = score(source, prob="both[kind]").results[0].brier.value
    assert found == pytest.approx(2 * grids.brier(weather.y, weather.p).item())


def test_nothing_is_broadcast_by_accident(weather):
    with pytest.raises(InputError, match='"p" has the dimension "latitude"'):
        score({"p": weather.p.rename(lat="latitude"), "y": weather.y})
    with pytest.raises(InputError, match='the outcome has the dimension "time"'):
        score({"p": weather.p.mean("time"), "y": weather.y})
    with pytest.raises(InputError, match='"edges" varies along "bounds"'):
        score(weather, weight="edges")
    with pytest.raises(InputError, match="no coordinates"):
        score({"p": weather.p[:, 0, 0], "y": [1] * 30})


@pytest.mark.parametrize("cut", [{}, {"time": slice(5)}, {"time": 0}])
def test_repeating_an_outcome_adds_no_information(weather, cut):
    once = weather[["p", "y"]].isel(cut)
    leads = once.assign(p=once.p.expand_dims(lead=np.arange(4).astype("m8[D]")))
    overall, *each = score(leads, by="lead").results
    assert [entry.group["lead"] for entry in each] == ["0", "1", "2", "3"]
    assert overall.brier.se == pytest.approx(score(once).results[0].brier.se)


def test_other_verbs(weather):
    (pair,) = brierly.compare(weather, prob=["p", "q"], outcome="y", simulations=0).pairs
    models = {"p": weather[["p", "q"]].to_dataarray("model"), "y": weather.y}
    (long,) = brierly.compare(models, forecaster="model", simulations=0).pairs
    assert long.difference.value == pytest.approx(pair.difference.value)
    assert long.difference.se == pytest.approx(pair.difference.se)
    assert brierly.recalibrate(weather, simulations=0).design.holdout_from == "2025-01-16"
    assert len(brierly.rank(models, forecaster="model").ranking) == 2
    assert brierly.monitor(weather).rows.used == 180
    assert not brierly.audit(weather, simulations=0).failed


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_64BIT"])
def test_netcdf_files(weather, tmp_path, form):
    expected = score(weather).results
    weather[["y"]].to_netcdf(tmp_path / "observed.nc", format=form)
    weather[["p"]].isel(time=slice(10)).to_netcdf(tmp_path / "p2.nc", format=form)
    weather[["p"]].isel(time=slice(10, None)).to_netcdf(tmp_path / "p1.nc", format=form)
    assert score(tmp_path / "*.nc").results == expected
    weather[["p"]].isel(time=slice(9, 11)).to_netcdf(tmp_path / "p3.nc", format=form)
    with pytest.raises(InputError, match=r"overlap|do not continue"):
        score(tmp_path / "*.nc")
    weather.to_netcdf(path := tmp_path / "all.nc", format=form)
    assert score(Upload("all.nc", path.read_bytes())).results == expected
    for lost in (8, 3000):
        (cut := tmp_path / f"cut{lost}.nc").write_bytes(path.read_bytes()[:-lost])
        with pytest.raises(InputError, match="NetCDF"):
            score(cut)


def test_parts_travel_and_add_up_to_the_whole(weather, tmp_path):
    weather[["p", "y"]].to_netcdf(tmp_path / "all.nc")
    source = open_source(tmp_path / "all.nc")
    tables = [pickle.loads(pickle.dumps(part)).read(["p", "time"]) for part in source.parts(40)]
    assert pl.concat(table.frame for table in tables).equals(source.read(["p", "time"]).frame)
    assert tables[1].row_numbers(np.array([0])) == tables[0].height + 1


def test_a_label_left_by_sel_does_not_hide_the_dimension(weather):
    source = {"w": weather.rain.isel(time=0), "p": weather.p, "y": weather.y}
    (entry,) = score(source, weight="w").results
    assert (entry.dependence.units, entry.dependence.kind) == (10, "blocks of time")
    assert len(score(source, weight="w", by="time").results) == 1 + 30


def test_numeric_groups_keep_their_type_beside_a_blank_one():
    table = {"p": [0.2, 0.4, 0.9], "y": [0, 0, 1], "lat": [30, 60, None]}
    scores = brierly.score(table, by="lat").to_xarray()
    assert scores["brier"].sel(lat=30).item() == pytest.approx(0.04)
