"""Odds as the baseline, and the two scales of the RPS."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import brierly
from brierly import InputError

MODEL = {"prob": "H=home,D=draw,A=away", "outcome": "result"}
FOOTBALL = "examples/football.csv"


def market():
    table = pl.read_csv(FOOTBALL)
    implied = 1 / table.select("odds_H", "odds_D", "odds_A").to_numpy()
    happened = np.equal.outer(table["result"].to_numpy(), ["H", "D", "A"])
    return table, implied / implied.sum(axis=1, keepdims=True), happened


def test_skill_is_the_gain_over_the_market():
    _, fair, happened = market()
    result = brierly.score(FOOTBALL, baseline="odds_*", **MODEL)
    assert result.results[0].baseline.brier == approx(((fair - happened) ** 2).sum(axis=1).mean())
    assert "The baseline is odds" in str(result)


def test_the_baseline_is_not_counted_against_itself():
    result = brierly.score(FOOTBALL, odds="book:odds_*", baseline="book", **MODEL)
    assert str(result).splitlines()[0].endswith('do worse than "book".')


def test_the_monitor_takes_odds_as_it_takes_their_probabilities():
    table, fair, _ = market()
    table = table.with_columns(p_H=fair[:, 0], p_D=fair[:, 1], p_A=fair[:, 2])
    odds, plain = (
        brierly.monitor(table, time="date", baseline=columns, **MODEL).table()
        for columns in ("odds_*", "p_*")
    )
    assert odds["whole_skill"].to_list() == approx(plain["whole_skill"].to_list())


@pytest.mark.parametrize(
    "cells",
    [(1.5, 2.5), ("-200", "+150"), ("1/2", "6/4")],
    ids=["decimal", "American", "fractions"],
)
@pytest.mark.parametrize(
    "options",
    [
        {"prob": "p", "outcome": "y", "baseline": "0=against,1=for"},
        {"prob": "p", "outcome": "side", "positive": "H", "baseline": "A=against,H=for"},
        {"prob": "H=p,A=q", "outcome": "side", "baseline": "A=against,H=for", "halve": True},
    ],
)
def test_both_sides_of_one_event(cells, options):
    table = {"p": [0.7, 0.6], "q": [0.3, 0.4], "y": [1, 0], "side": ["H", "A"]}
    table |= {"for": [cells[0]] * 2, "against": [cells[1]] * 2}
    assert brierly.score(table, **options).results[0].baseline.brier == approx(
        (0.375**2 + 0.625**2) / 2
    )


def test_percentages_are_never_taken_for_odds():
    table = {"a": [0.1], "b": [0.1], "c": [0.8], "x": [1.5], "y": [1.5], "z": [97], "o": ["c"]}
    with pytest.raises(InputError, match="--percent"):
        brierly.score(table, prob="a,b,c", outcome="o", baseline="a=x,b=y,c=z")


def test_sides_that_do_not_say_which_is_the_event():
    table = {"p": [0.7], "y": [1], "a": [1.5], "b": [2.5]}
    with pytest.raises(InputError, match="1=COLUMN,0=COLUMN"):
        brierly.score(table, prob="p", outcome="y", baseline="a,b")


def test_the_rps_names_both_scales():
    table = {"home": [0.2], "draw": [0.3], "away": [0.5], "result": ["A"]}
    lines = str(brierly.score(table, ordered=True, **MODEL)).splitlines()
    shown = {tuple(line.split()[1:3]) for line in lines if line.startswith("RPS")}
    assert {("(0-2)", "0.290"), ("(0-1)", "0.145")} <= shown
