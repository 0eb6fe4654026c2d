"""False alerts and delays of the monitor's detectors, on simulated streams.

python benchmarks/alerts.py [--runs 2000] [--soccer PATH] [--only WORD]
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from brierly.stats.drift import find_stoppages, watch_forecasts, watch_losses

ROWS, CHANGE = 4000, 2000


def log_odds(rng, rows=ROWS, mean=-0.2, deviation=0.9):
    return rng.normal(mean, deviation, rows)


def unchanged(rng, x):
    return expit(x), expit(x)


def ignored(rng, x):
    """Outcomes stop depending on the forecast."""
    return expit(x), expit(rng.permutation(x))


def shifted(rng, x, by=0.8):
    return expit(x), expit(x + by)


def stretched(rng, x, by):
    return expit(x), expit(by * x)


def base_rate(rng, x):
    """The model falls back to the base rate."""
    return np.full_like(x, expit(x).mean()), expit(x)


def same_score(rng, x):
    """Events get rarer and the model only knows their rate: its Brier score stays at 0.21."""
    return np.full_like(x, 0.3), np.full_like(x, 0.3)


def blunted(rng, x):
    """Still calibrated, with a third of the spread."""
    return unchanged(rng, x.mean() + (x - x.mean()) / 3)


def binary(rng, fault=unchanged, start=CHANGE, stop=None, x=None):
    """Forecasts, outcomes and times of a stream with a fault from `start` to `stop`."""
    x = log_odds(rng) if x is None else x
    prob, truth = unchanged(rng, x)
    prob[start:stop], truth[start:stop] = fault(rng, x[start:stop])
    return prob, (rng.random(len(x)) < truth).astype(float), np.arange(len(x), dtype=float)


def rare(rng, mean=-5.0):
    """Events in 1% of rows, by default."""
    return binary(rng, x=log_odds(rng, mean=mean))


def seasonal(rng):
    """Calibrated, with the deviation of the log-odds at 1.2 and 0.6 by turns of 500 rows."""
    return binary(rng, x=log_odds(rng, deviation=np.where(np.arange(ROWS) // 500 % 2, 0.6, 1.2)))


def draw(rng, prob):
    """A category for each row of probabilities."""
    edges = np.cumsum(prob, axis=1)
    return (rng.random((len(prob), 1)) * edges[:, -1:] >= edges[:, :-1]).sum(axis=1)


def three(rng, ignore_from=ROWS):
    prob = softmax(rng.normal([0.4, -0.1, 0], [0.6, 0.1, 0.6], (ROWS, 3)), axis=1)
    outcome = draw(rng, prob)
    rng.shuffle(outcome[ignore_from:])
    return prob, outcome, np.arange(ROWS, dtype=float)


def counts(rng, fault=unchanged, rows=ROWS):
    """Count rows of up to 200 cases, five to a day, with a fault in the second half."""
    x, cases = log_odds(rng, rows), rng.integers(1, 201, rows)
    prob, truth = unchanged(rng, x)
    prob[rows // 2 :], truth[rows // 2 :] = fault(rng, x[rows // 2 :])
    return prob, rng.binomial(cases, truth) / cases, np.arange(rows) // 5 * 1.0, None, cases * 1.0


def grouped(rng, groups=200, fault=unchanged, stagger=0):
    """Ten rows a day in each group, each `stagger` days after the last. Group 0 has the fault."""
    streams = [binary(rng, unchanged if code else fault) for code in range(groups)]
    prob, outcome, row = map(np.concatenate, zip(*streams, strict=True))
    group = np.repeat(np.arange(groups), ROWS)
    return prob, outcome, row // 10 + stagger * group, group


def numeric(rng, fall_back_from=ROWS, dry=1.0):
    """Absolute errors of a forecast that knows half of the variance, and of a baseline.

    Every other season of 500 rows, all quantities are `dry` times as large.
    """
    signal, noise = rng.normal(size=(2, ROWS)) * np.where(np.arange(ROWS) // 500 % 2, dry, 1)
    said = np.where(np.arange(ROWS) < fall_back_from, signal, 0)
    return np.abs(signal + noise - said), np.abs(signal + noise), np.arange(ROWS, dtype=float)


def arrivals(rng, groups=5, stop_from=np.inf):
    """Due and arrival times, with an off-season, lags, lost outcomes and lost match days."""
    group = np.repeat(np.arange(groups), ROWS)
    day = rng.integers(800, size=len(group))
    due = day + 90.0 * (day // 250)
    lost = (rng.random(len(day)) < 0.03) | (rng.random((groups, 800)) < 0.01)[group, day]
    known = np.where(lost | (due >= stop_from), np.nan, due + rng.poisson(2, len(day)))
    return due, known, due.max(), group


def soccer(path):
    """A maker of streams: the fixtures of a FiveThirtyEight file, with simulated outcomes."""
    table = pl.read_csv(path, try_parse_dates=True, infer_schema_length=None)
    prob = table.select("prob1", "probtie", "prob2").to_numpy()
    time = table["date"].cast(pl.Float64).to_numpy()
    league = table["league"].rank("dense").to_numpy() - 1
    return lambda rng, by_league=True: (prob, draw(rng, prob), time, league if by_league else None)


def forecast_alerts(*stream):
    return watch_forecasts(*stream).alerts


def loss_alerts(*stream):
    return watch_losses(*stream).alerts


def simulate(make, runs, find=forecast_alerts, seed=0):
    """Each run's alerts."""
    return [find(*make(np.random.default_rng([seed, run]))) for run in range(runs)]


def alerted(results):
    return np.mean([bool(alerts) for alerts in results])


def median_delay(results, change=CHANGE):
    """Steps from the change to the first alert after it. A run with none counts as infinite."""
    firsts = [min((a.time for a in run if a.time >= change), default=np.inf) for run in results]
    return np.median(firsts) - change + 1


def scenarios(soccer_path):
    """Name, maker, detector, the time of the change (if any), and the share of the runs."""
    for name, make, share in [
        ("no change", binary, 1),
        ("log-odds 0.92 times", partial(binary, fault=partial(stretched, by=0.92), start=0), 1),
        ("three categories", three, 1),
        ("1% events", rare, 1),
        ("0.1% events", partial(rare, mean=-7.3), 1),
        ("seasons", seasonal, 1),
        ("count rows", counts, 0.5),
        ("200 groups", grouped, 0.05),
        ("20 groups in turn", partial(grouped, groups=20, stagger=400), 0.1),
    ]:
        yield name, make, forecast_alerts, None, share
    if soccer_path:
        fixtures = soccer(soccer_path)
        yield "soccer by league", fixtures, forecast_alerts, None, 1
        yield "soccer as one", partial(fixtures, by_league=False), forecast_alerts, None, 1
    yield "losses only", numeric, loss_alerts, None, 1
    yield "losses only, dry seasons", partial(numeric, dry=0.2), loss_alerts, None, 1
    yield "ordinary arrivals", arrivals, find_stoppages, None, 1
    for name, fault in [
        ("outcomes ignore the forecast", ignored),
        ("shift of 0.8", shifted),
        ("shift of 0.4", partial(shifted, by=0.4)),
        ("base rate", base_rate),
        ("same raw score", same_score),
        ("a third of the spread", blunted),
    ]:
        yield name, partial(binary, fault=fault), forecast_alerts, CHANGE, 1
    for by in 0.8, 0.4:
        standing = partial(binary, fault=partial(shifted, by=by), start=0)
        yield f"standing shift of {by}", standing, forecast_alerts, 0, 1
    yield (
        "three categories, ignored",
        partial(three, ignore_from=CHANGE),
        forecast_alerts,
        CHANGE,
        1,
    )
    yield "one of 200 ignored (days)", partial(grouped, fault=ignored), forecast_alerts, 200, 0.025
    yield "losses only, baseline", partial(numeric, fall_back_from=CHANGE), loss_alerts, CHANGE, 1
    yield "all outcomes stop (days)", partial(arrivals, stop_from=500), find_stoppages, 500, 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--soccer", help="FiveThirtyEight's spi_matches.csv")
    parser.add_argument("--only", default="", help="run the scenarios whose name holds this")
    options = parser.parse_args()
    print("| stream | runs | alerted | median delay | exactly one alert | first alert's kind |")
    for name, make, find, change, share in scenarios(options.soccer):
        if options.only not in name:
            continue
        results = simulate(make, max(1, round(options.runs * share)), find)
        delay = "" if change is None else f"{median_delay(results, change):.0f}"
        single = np.mean([len(alerts) == 1 for alerts in results])
        kinds = dict(Counter(alerts[0].kind for alerts in results if alerts))
        cells = name, len(results), f"{alerted(results):.2%}", delay, f"{single:.1%}", kinds
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
