import numpy as np
import polars as pl
import pytest
from scipy import integrate

from benchmarks.sequences import ever_missed
from brierly.errors import InputError
from brierly.stats.comparison.sequential import confidence_sequence


def test_the_limit_is_where_the_mixture_of_bets_reaches_forty():
    values = np.random.default_rng(0).uniform(-1, 1, 500)
    found = confidence_sequence(values, 1)
    squares = sum((x - (values[:i].mean() if i else 0)) ** 2 for i, x in enumerate(values))
    excess = 500 * (found.high[-1] - found.mean[-1])
    shape = 10 / (2 * np.log(20) + np.log(1 + 2 * np.log(20))) / 4

    def prior(bet):
        return (1 - 2 * bet) ** (shape - 1) * np.exp(2 * bet * shape)

    def wealth(bet):
        return prior(bet) * np.exp(bet * excess + (np.log(1 - 2 * bet) + 2 * bet) / 4 * squares)

    assert integrate.quad(wealth, 0, 0.5)[0] / integrate.quad(prior, 0, 0.5)[0] == pytest.approx(40)


def test_later_rows_change_nothing():
    values = np.random.default_rng(1).uniform(-2, 2, 100_000)
    whole = confidence_sequence(values, 2)
    assert (len(whole.rows), whole.rows[-1]) == (300, 99_999)
    assert whole.mean == pytest.approx(np.cumsum(values)[whole.rows] / (whole.rows + 1))
    for point in (1, 150, 250):
        part = confidence_sequence(values[: whole.rows[point] + 1], 2, points=1)
        assert part.low[0] == pytest.approx(whole.low[point])


def test_the_limits_scale_with_the_bound():
    values = np.random.default_rng(2).uniform(-1, 1, 200)
    doubled = confidence_sequence(2 * values, 2)
    assert doubled.high == pytest.approx(2 * confidence_sequence(values, 1).high)


def test_batches_give_nearly_what_their_cases_do():
    events = np.random.default_rng(3).random((200, 25)) < 0.4
    counts = np.column_stack([events.sum(axis=1), (~events).sum(axis=1)]).astype(float)
    batches = confidence_sequence(np.tile([0.3, -0.2], (200, 1)), 1, counts=counts)
    cases = confidence_sequence(np.where(events, 0.3, -0.2).ravel(), 1)
    assert batches.n[-1] == 5000
    assert batches.high[-1] == pytest.approx(cases.high[-1], abs=1e-4)


def test_no_rows_give_no_points():
    assert not len(confidence_sequence(np.array([]), 1).mean)


def test_a_difference_beyond_the_bound_is_refused():
    with pytest.raises(InputError, match="±1"):
        confidence_sequence(np.array([0.1, -1.5]), 1)


@pytest.mark.parametrize("stream", ["opposites", "lead changes hands"])
def test_looking_after_every_row_is_safe(stream):
    sequence, repeated = ever_missed(stream, 100, length=500)
    assert sequence <= 0.05 < 0.2 < repeated


def test_the_market_beats_the_model_at_baseball(data):
    games = pl.read_csv(data / "baseball.csv", infer_schema_length=None)
    model, market = ((games[name] - games["y"]) ** 2 for name in ("fivethirtyeight", "vegas"))
    found = confidence_sequence((model - market).to_numpy(), 1)
    assert found.mean[-1] == pytest.approx(0.001633, abs=1e-6)
    assert found.low[-1] > 0
