"""Level and power of the calibration test, and how often dependence is found, all through `score`.

python -m benchmarks.verdicts [RUNS] [WORD...]

Power takes a quarter of the runs. With words, only the designs whose names hold one of them.
"""

import sys

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr, ndtri

import brierly

GRADES = np.array([0.0003, 0.001, 0.004, 0.012, 0.04, 0.1, 0.25])
OBLIGORS = np.array([5000, 8000, 8000, 6000, 3000, 1000, 300])
# With this many draws the test is exact at 5% too, and takes less than half the time.
DRAWS = 199


def calibrated(prob):
    return prob


def slope(factor, centre):
    return lambda prob: expit(centre + factor * (logit(prob) - centre))


def grades(times=1.0, years=1, correlation=0.0):
    """Count rows. The obligors of a year share one normal factor."""

    def draw(rng):
        shared = np.sqrt(correlation) * rng.normal(size=(years, 1))
        risk = ndtr((ndtri(GRADES * times) + shared) / np.sqrt(1 - correlation))
        return {
            "year": np.arange(2001, 2001 + years).repeat(len(GRADES)),
            "p": np.tile(GRADES, years),
            "events": rng.binomial(OBLIGORS, risk).ravel(),
            "total": np.tile(OBLIGORS, years),
        }

    return draw


def rows(n, mean, deviation, truth=calibrated):
    def draw(rng):
        prob = expit(rng.normal(mean, deviation, n))
        return {"p": prob, "y": rng.random(n) < truth(prob)}

    return draw


def sampled(population, chance):
    """Each row is kept with a chance that depends on its forecast and outcome, and weighed up."""

    def draw(rng):
        table = population(rng)
        table["w"] = 1 / chance(table["p"], table["y"])
        kept = rng.random(len(table["w"])) * table["w"] < 1
        return {name: column[kept] for name, column in table.items()}

    return draw


def case_control(truth=calibrated):
    return sampled(rows(20_000, -5, 1, truth), lambda _, event: np.where(event, 1, 0.02))


def beside(design, **columns):
    """With more columns, each drawn from the generator and the table so far."""

    def draw(rng):
        table = design(rng)
        for name, column in columns.items():
            table[name] = column(rng, table)
        return table

    return draw


def labels(count):
    return lambda rng, table: rng.integers(count, size=len(table["p"]))


def censored(faster=1.0):
    def draw(rng):
        hazard = 0.1 * np.exp(0.8 * rng.normal(size=600))
        event, lost = rng.exponential(1 / hazard / faster), rng.exponential(5, 600)
        return {"p": -np.expm1(-5 * hazard), "y": event < lost, "t": np.minimum(event, lost)}

    return draw


def clustered(sizes, correlation, truth=calibrated, name="site"):
    def draw(rng):
        cluster = np.arange(len(sizes)).repeat(sizes)
        prob, own = expit(rng.normal(-1, 1, len(cluster))), rng.normal(size=len(cluster))
        shared = np.sqrt(correlation) * rng.normal(size=len(sizes))[cluster]
        happened = ndtr(shared + np.sqrt(1 - correlation) * own) < truth(prob)
        return {name: cluster, "p": prob, "y": happened}

    return draw


def updated(events, updates):
    """Calibrated forecasts of where a random walk ends, made as it goes."""

    def draw(rng):
        walk = rng.normal(size=(events, 1)) + rng.normal(size=(events, updates + 1)).cumsum(
            axis=1
        ) / np.sqrt(updates + 1)
        prob = ndtr(walk[:, :-1] / np.sqrt((updates - np.arange(updates)) / (updates + 1)))
        event = np.arange(events).repeat(updates)
        return {"question": event, "p": prob.ravel(), "y": walk[event, -1] > 0}

    return draw


def daily(autocorrelation, days=730):
    def draw(rng):
        shocks = np.sqrt(1 - autocorrelation**2) * rng.normal(size=(2, days + 200))
        known, noise = lfilter([1], [1, -autocorrelation], shocks)[:, 200:]
        return {"day": np.arange(days), "p": ndtr(known), "y": noise < known}

    return draw


def grouped(groups, n, mean, times=()):
    """The first groups' events come so many `times` as often as was said."""
    factor = np.append(times, np.ones(groups - len(times))).repeat(n)
    table = rows(groups * n, mean, 1, lambda prob: prob * factor)
    return beside(table, group=lambda *_: np.arange(groups).repeat(n))


def is_rejected(result):
    return result.results[0].calibration_p_value <= 0.05


def has_a_group_off(result):
    return any((entry.calibration_adjusted_p or 1) <= 0.05 for entry in result.results)


def is_dependent(result):
    return any(finding.code == "found_dependence" for finding in result.findings)


WEIGHT, SITE, BY = {"weight": "w"}, {"cluster": "site"}, {"by": "group", "simulations": 0}
FOLLOWED, UNTESTED = {"follow_up": "t", "horizon": 5}, {"simulations": 0}
SPARE = {"a": labels(3), "b": labels(30), "c": labels(30), "d": labels(300), "day": labels(40)}
TABLES = {
    ("calibrated", "rejected", is_rejected, 1): [
        ("grades", grades(), {}),
        ("30 rows", rows(30, 0, 1), {}),
        ("1,500 rows, 9% events", rows(1500, -2.8, 1.2), {}),
        ("case-control", case_control(), WEIGHT),
        (
            "survey of high risks",
            sampled(rows(5000, -3, 1.2), lambda p, _: (3 * p).clip(0.02, 1)),
            WEIGHT,
        ),
        (
            "log-normal weights",
            beside(rows(200, -1, 1), w=lambda rng, _: rng.lognormal(size=200)),
            WEIGHT,
        ),
        ("censored", censored(), FOLLOWED),
        ("clusters, one of 1,000 and 24 of 40", clustered([1000] + [40] * 24, 0.1), SITE),
        ("clusters, 40 of 15", clustered([15] * 40, 0.3), SITE),
        ("8 correlated years, not named", grades(years=8, correlation=0.12), {}),
        ("60 events of 10 updates, not named", updated(60, 10), {}),
        ("daily, autocorrelation 0.97, not named", daily(0.97), {}),
    ],
    ("with a fault", "rejected", is_rejected, 4): [
        ("grades, the best at 10 times", grades(np.array([10, 1, 1, 1, 1, 1, 1])), {}),
        ("grades, the best three at twice", grades(np.array([2, 2, 2, 1, 1, 1, 1])), {}),
        ("1,500 rows, slope 0.7", rows(1500, -2.8, 1.2, slope(0.7, -2.8)), {}),
        (
            "2,000 rows, a wave of ± 8 points",
            rows(2000, 0, 1.5, lambda p: p + 0.08 * np.sin(4 * np.pi * p)),
            {},
        ),
        ("case-control, twice the risk", case_control(lambda p: 2 * p), WEIGHT),
        ("censored, 1.4 times the hazard", censored(1.4), FOLLOWED),
        ("clusters, 40 of 15, slope 0.6", clustered([15] * 40, 0.1, slope(0.6, 0)), SITE),
        ("8 correlated years, 3 times the risk", grades(3, 8, 0.12), {}),
    ],
    ("calibrated groups", "any named", has_a_group_off, 1): [
        ("5 groups of 1,000", grouped(5, 1000, -2), BY),
        ("200 groups of 100, 1% events", grouped(200, 100, -5), BY),
        (
            "grades over 8 correlated years",
            grades(years=8, correlation=0.12),
            BY | {"by": "p", "cluster": "year"},
        ),
        (
            "10 groups of 30 events of 5 updates",
            beside(updated(300, 5), group=lambda _, table: table["question"] % 10),
            BY,
        ),
    ],
    ("groups with a fault", "any named", has_a_group_off, 4): [
        ("2 groups of 1,000, at 1.29 and 0.64 times", grouped(2, 1000, -2, [1.29, 0.64]), BY),
        ("200 groups of 100, one at 3 times", grouped(200, 100, -2, [3]), BY),
    ],
    ("independent rows", "found", is_dependent, 1): [
        ("5 spare columns", beside(rows(1000, 0, 1), **SPARE), UNTESTED),
        ("1% events", beside(rows(2000, -5, 1), **SPARE), UNTESTED),
        ("too timid", beside(rows(1000, 0, 1, slope(5, 0)), **SPARE), UNTESTED),
        ("8 years of grades", grades(years=8), UNTESTED),
        ("730 days", daily(0), UNTESTED),
    ],
    ("dependent rows", "found", is_dependent, 4): [
        ("25 events of 4 updates", updated(25, 4), UNTESTED),
        ("200 events of 10 updates", beside(updated(200, 10), **SPARE), UNTESTED),
        ("8 years, correlation 0.01", grades(years=8, correlation=0.01), UNTESTED),
        ("50 days of 20, correlation 0.1", clustered([20] * 50, 0.1, name="day"), UNTESTED),
        ("days with autocorrelation 0.6", daily(0.6), UNTESTED),
    ],
}


def main(runs="1000", *words):
    for (title, heading, judge, fewer), designs in TABLES.items():
        print(f"\n| {title} | {heading} |\n| --- | ---: |")
        for name, design, options in designs:
            if words and not any(word in f"{title}: {name}" for word in words):
                continue
            rng, options = np.random.default_rng(1), {"simulations": DRAWS, **options}
            seeds = range(int(runs) // fewer)
            results = (brierly.score(design(rng), seed=at, **options) for at in seeds)
            print(f"| {name} | {np.mean(list(map(judge, results))):.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
