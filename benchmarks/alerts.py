"""False alerts and delays of the monitor's detectors, on simulated streams.

python benchmarks/alerts.py [--runs 2000] [--soccer PATH] [--only WORD]
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit, ndtr, ndtri, softmax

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


def daily(rng, size, fault=unchanged, start=CHANGE):
    """Independent rows, `size` to a day. The time is the number of the day's last row."""
    prob, outcome, row = binary(rng, fault, start)
    return prob, outcome, row // size * size + size - 1


def together(rng, prob, shared, correlation):
    """Each outcome's chance, given the one normal factor of its code in `shared`."""
    factor = rng.normal(size=shared.max() + 1)[shared]
    return ndtr((ndtri(prob) + np.sqrt(correlation) * factor) / np.sqrt(1 - correlation))


GRADES = np.array([0.0003, 0.001, 0.004, 0.012, 0.04, 0.1, 0.25])
OBLIGORS = np.array([5000, 8000, 8000, 6000, 3000, 1000, 300])


def years(rng, count=12, correlation=0.12, by_grade=False, shift=0.0, start=0):
    """A count row for each credit grade and year. From year `start`, the log-odds are shifted."""
    year, grade = np.divmod(np.arange(7 * count), 7)
    prob, cases = GRADES[grade], OBLIGORS[grade]
    truth = expit(np.log(prob / (1 - prob)) + shift * (year >= start))
    rate = rng.binomial(cases, together(rng, truth, year, correlation)) / cases
    return prob, rate, year * 1.0, grade if by_grade else None, cases * 1.0


def obligors(rng):
    """The years of grades, with a row for each of a fifth as many obligors."""
    prob, time = np.tile(np.repeat(GRADES, OBLIGORS // 5), 12), np.repeat(np.arange(12), 6260)
    return prob, (rng.random(len(prob)) < together(rng, prob, time, 0.12)) * 1.0, time * 1.0


def daily_counts(rng, days=500, size=1, memory=0.9, spread=1.0):
    """Sound count rows of 200 cases, `size` a day, whose forecasts wander together."""
    level = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(0, spread, days))
    own = np.linspace(-2.5, 2.5, size) - 3 if size > 1 else 0
    prob, time = expit(level[:, None] - 1 + own).ravel(), np.repeat(np.arange(days), size)
    return prob, rng.binomial(200, prob) / 200, time * 1.0, None, np.full(len(prob), 200.0)


def flat_grades(rng, start=24):
    """A count row for each grade and month. From month `start`, all get the mean forecast."""
    prob, rate, month, _, cases = years(rng, start + 12, correlation=0)
    return np.where(month < start, prob, np.average(prob, weights=cases)), rate, month, None, cases


def after_a_burst(rng, size=2000, burst=3, start=24):
    """2.6% events, but 31% at time `burst`. A shift of 0.8 begins at time `start`."""
    time = np.repeat(np.arange(start + 12), size)
    x = log_odds(rng, len(time), mean=-4)
    truth = expit(x + 3 * (time == burst) + 0.8 * (time >= start))
    return expit(x), (rng.random(len(x)) < truth) * 1.0, time * 1.0


def shared_days(rng, size, correlation, groups=None, span=1, mean=-0.2, since=0):
    """`size` rows a day. From day `since`, each `span` days have a factor that all groups share."""
    prob, day = expit(log_odds(rng, mean=mean)), np.arange(ROWS) // size
    luck = rng.random(ROWS)
    outcome = luck < np.where(day < since, prob, together(rng, prob, day // span, correlation))
    return prob, outcome * 1.0, day * 1.0, groups and np.arange(ROWS) % groups


def batches(rng, size, correlation, every, most=1):
    """Times of up to `most` independent rows; but `every` so many has `size` that move together."""
    sizes = np.where(np.arange(ROWS) % every == every - 1, size, rng.integers(1, most + 1, ROWS))
    prob, time = expit(log_odds(rng)), np.arange(ROWS).repeat(sizes)[:ROWS]
    chance = np.where(sizes[time] == size, together(rng, prob, time, correlation), prob)
    return prob, (rng.random(ROWS) < chance) * 1.0, time * 1.0


def varying(rng, sizes, correlation=0.12, fault=unchanged, start=0):
    """A time for each of `sizes(rng)`, whose rows move together. A fault begins at time `start`."""
    time = np.repeat(np.arange(len(counts := sizes(rng))), counts)
    x = log_odds(rng, len(time))
    prob, truth = unchanged(rng, x)
    prob[time >= start], truth[time >= start] = fault(rng, x[time >= start])
    return prob, (rng.random(len(x)) < together(rng, truth, time, correlation)) * 1.0, time * 1.0


# Each has about 4,000 rows.
SIZES = {
    "growing by 3% a day from 3 rows": lambda rng: rng.poisson(3 * 1.03 ** np.arange(126)),
    "5 rows on weekdays and 80 at weekends": lambda rng: rng.poisson(([5] * 5 + [80] * 2) * 22),
    "lognormal sizes about 20": lambda rng: rng.lognormal(3, 1, 120).astype(int) + 1,
}


def growing_months(rng):
    """Volume grows by 3% a month from 500 rows."""
    return np.rint(500 * 1.03 ** np.arange(48)).astype(int)


def repeated(rng, copies, events_a_day):
    """Each event has several rows, with nearly the same forecast, and nothing names it."""
    x = np.repeat(log_odds(rng, ROWS // copies), copies)
    outcome = np.repeat(rng.random(ROWS // copies), copies) < expit(x)
    day = np.arange(ROWS) // (copies * events_a_day)
    return expit(x + rng.normal(0, 0.05, ROWS)), outcome * 1.0, day * 1.0


def numeric_days(rng, size=50):
    """As `numeric`, but half of the variance of signal and of noise is each day's own."""
    day = np.arange(ROWS) // size
    signal, noise = rng.normal(size=(2, ROWS)) + rng.normal(size=(2, day[-1] + 1))[:, day]
    return np.abs(noise), np.abs(signal + noise), day * 1.0


def numeric_break(rng, start, size=500, bias=6.0):
    """Losses of 24 times. The forecast knows most of the variance, but is biased from `start`."""
    time = np.repeat(np.arange(24), size)
    signal, noise = rng.normal(size=(2, len(time)))
    return np.abs(noise - bias * (time >= start)), np.abs(3 * signal + noise), time * 1.0


DEPENDENT = {
    "12 years of grades, correlation 0.12": years,
    "the same, by grade": partial(years, by_grade=True),
    "12 years of grades, correlation 0.02": partial(years, correlation=0.02),
    "12 years of grades, a row for each of 6,260 obligors": obligors,
    "40 years of grades, correlation 0.12": partial(years, count=40),
    "10 rows a day, correlation 0.2": partial(shared_days, size=10, correlation=0.2),
    "50 rows a day, correlation 0.03": partial(shared_days, size=50, correlation=0.03),
    "50 rows a day, correlation 0.12": partial(shared_days, size=50, correlation=0.12),
    "50 rows a day, correlation 0.3": partial(shared_days, size=50, correlation=0.3),
    "200 rows a day, correlation 0.03": partial(shared_days, size=200, correlation=0.03),
    "400 rows a day, correlation 0.12": partial(shared_days, size=400, correlation=0.12),
    "a row a day in 20 groups, correlation 0.3": partial(
        shared_days, size=20, correlation=0.3, groups=20
    ),
    "single rows, and batches of 50 with correlation 0.3": partial(
        batches, size=50, correlation=0.3, every=100
    ),
    "1 to 3 rows a time, and batches of 400 with correlation 0.12": partial(
        batches, size=400, correlation=0.12, every=50, most=3
    ),
    **{f"{name}, correlation 0.12": partial(varying, sizes=one) for name, one in SIZES.items()},
    "5 rows an event, an event a day": partial(repeated, copies=5, events_a_day=1),
    "20 rows an event, 4 events a day": partial(repeated, copies=20, events_a_day=4),
    "100 rows a day, 2.6% events, correlation 0.12": partial(
        shared_days, size=100, correlation=0.12, mean=-4
    ),
    "100 rows a day, 2.6% events, correlation 0.3": partial(
        shared_days, size=100, correlation=0.3, mean=-4
    ),
    "20 rows a day, correlation 0.3 only from halfway": partial(
        shared_days, size=20, correlation=0.3, since=100
    ),
    "a count row a day, whose forecast wanders": daily_counts,
    "7 count rows a day, whose forecasts wander together": partial(
        daily_counts, size=7, spread=0.5
    ),
    "the same, twice as far": partial(daily_counts, size=7),
    "10 rows a day, correlation 0.1 within weeks": partial(
        shared_days, size=10, correlation=0.1, span=7
    ),
}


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
    for name, make in DEPENDENT.items():
        yield f"together: {name}", make, forecast_alerts, None, 0.5
    yield "together: losses only, 50 rows a day", numeric_days, loss_alerts, None, 0.5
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
    for size in 10, 50:
        for name, fault in (
            ("ignored", ignored),
            ("shift of 0.8", shifted),
            ("base rate", base_rate),
        ):
            make = partial(daily, size=size, fault=fault)
            yield f"{size} rows a day, {name}", make, forecast_alerts, CHANGE, 0.5
        make = partial(daily, size=size, fault=shifted, start=0)
        yield f"{size} rows a day, standing shift of 0.8", make, forecast_alerts, 0, 0.5
    for start in 0, 8:
        make = partial(years, correlation=0, shift=0.8, start=start)
        yield (
            f"independent grades, shift of 0.8 after {start} years (years)",
            make,
            forecast_alerts,
            start,
            0.5,
        )
    make = partial(varying, sizes=growing_months, correlation=0, fault=shifted, start=37)
    yield "growing volume, shift of 0.8 after 37 months (months)", make, forecast_alerts, 37, 0.5
    yield "grades go flat after 24 months (months)", flat_grades, forecast_alerts, 24, 0.5
    yield "shift of 0.8, 21 months after a burst (months)", after_a_burst, forecast_alerts, 24, 0.1
    for start in 3, 6, 12:
        make = partial(numeric_break, start=start)
        yield f"losses only, a bias after {start} months (months)", make, loss_alerts, start, 0.5
    make = partial(years, count=40, shift=1.5, start=20)
    yield "correlated grades, shift of 1.5 after 20 years (years)", make, forecast_alerts, 20, 0.5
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
