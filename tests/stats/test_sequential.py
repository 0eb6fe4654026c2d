import itertools

import numpy as np
import pytest

import brierly
from benchmarks.sequences import STREAMS, ever_missed, stream
from brierly.stats.comparison.sequential import BETS, PRIOR, confidence_sequence


def within(values, bound, **options):
    ends = np.full(len(values), float(bound))
    return confidence_sequence(values, -ends, ends, **options)


def test_the_limit_is_where_the_mixture_of_bets_reaches_forty():
    values, _, least, most = stream(np.random.default_rng(0), 300)
    found = confidence_sequence(values, least, most)
    wealth = BETS * 300 * (found.high[-1] - found.mean[-1])
    for at, (value, low, high) in enumerate(zip(values, least, most, strict=True)):
        centre = min(max(values[:at].mean() if at else 0, low), high)
        size = 2 ** (np.ceil(2 * np.log2(high - low)) / 2)
        for k, bet in enumerate(BETS):
            if bet * size <= 0.501:
                wealth[k] += (np.log(1 - bet * size) + bet * size) * ((value - centre) / size) ** 2
            else:
                wealth[k] -= (bet * (high - low)) ** 2 / 8
    assert PRIOR @ np.exp(wealth) == pytest.approx(40)


@pytest.mark.parametrize("chance", [0.1, 0.5])
def test_every_path_of_a_short_stream_keeps_the_level(chance):
    missed = 0
    for path in map(np.array, itertools.product([0.0, 1.0], repeat=9)):
        found = confidence_sequence(path, np.zeros(9), np.ones(9), level=0.2)
        if (found.low > chance).any():
            missed += np.where(path, chance, 1 - chance).prod()
    assert 0 < missed <= 0.4


def test_later_rows_change_nothing():
    values = np.random.default_rng(1).uniform(-1, 1, 100_000)
    whole = within(values, 1)
    assert (len(whole.rows), whole.rows[-1]) == (300, 99_999)
    assert whole.mean == pytest.approx(np.cumsum(values)[whole.rows] / (whole.rows + 1))
    for point in (1, 150, 250):
        part = within(values[: whole.rows[point] + 1], 1, points=1)
        assert part.low[0] == pytest.approx(whole.low[point])


def test_the_limits_follow_the_scale():
    values = np.random.default_rng(2).uniform(-1, 1, 200)
    assert within(2 * values, 2, scale=2).high == pytest.approx(2 * within(values, 1).high)


def test_batches_give_nearly_what_their_cases_do():
    events = np.random.default_rng(3).random((200, 25)) < 0.4
    counts = np.stack([events.sum(axis=1), (~events).sum(axis=1)]).astype(float)
    gaps = np.repeat([[0.3], [-0.2]], 200, axis=1)
    batches = confidence_sequence(gaps, gaps[1], gaps[0], counts=counts)
    ends = np.repeat([[-0.2], [0.3]], 5000, axis=1)
    cases = confidence_sequence(np.where(events, 0.3, -0.2).ravel(), *ends)
    assert batches.n[-1] == 5000
    assert batches.high[-1] == pytest.approx(cases.high[-1], abs=1e-4)


def test_no_rows_give_no_points_and_equal_forecasts_no_width():
    assert not len(within(np.array([]), 1).mean)
    assert not within(np.zeros(5), 0).high.any()


@pytest.mark.parametrize("name", ["opposites", "lead changes hands", "close"])
def test_looking_after_every_row_is_safe(name):
    sequence, repeated, width = ever_missed(name, 60, length=400)
    assert sequence <= 0.05 < 0.2 < repeated
    assert width < 2.5


def test_rare_events_are_charged_by_their_variance():
    values, _, least, most = STREAMS["rare events"](np.random.default_rng(0), 100_000)
    found = confidence_sequence(values, least, most)
    assert found.high[-1] - found.mean[-1] < 2.1 * 1.96 * values.std() / np.sqrt(100_000)


ODDS = ["B365:H=B365H,D=B365D,A=B365A", "PS:H=PSH,D=PSD,A=PSA"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("odds_england_2025", {"odds": ODDS, "outcome": "FTR"}),
        ("niamey", {"prob": ["EMOS", "Logistic"], "outcome": "obs"}),
        ("flares", {"prob": ["NOAA", "SIDC"], "outcome": "y"}),
        ("baseball", {"prob": ["fivethirtyeight", "vegas"], "outcome": "y"}),
    ],
)
def test_real_sequences_are_not_much_wider_than_the_fixed_interval(data, name, options):
    (pair,) = brierly.compare(data / f"{name}.csv", **options).pairs
    running, fixed = pair.confidence_sequence, pair.difference
    assert 1 < (running.high[-1] - running.low[-1]) / (fixed.high - fixed.low) <= 2.5
    assert (running.low[-1] > 0) == (name == "baseball")
