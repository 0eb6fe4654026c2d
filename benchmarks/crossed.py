"""Coverage, width, level and power of every default interval and test, over random designs.

python -m benchmarks.crossed [DESIGNS [RUNS [SEED]]]

The truth is the value on 100,000 independent cases. A run counts unless its result says that it
cannot tell: it gives no interval, or warns of too few events, clusters, periods or subjects at
risk. Those that warn are summed up apart. Width is over that of the central 95% of the estimates.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

import brierly
from benchmarks.designs import Design
from benchmarks.runs import options_for
from brierly.evaluation.caveats import FEWEST_AT_RISK, has_few_events, too_few_units

# The calibration test simulates each run on its own, so it gets fewer runs, and fewer draws.
TEST_RUNS, DRAWS = 10, 39
# Among thousands of shares some are low by chance. A design with one gets more runs, all new.
DOUBTFUL, MORE_RUNS = 0.89, 5
SCORES = ("brier", "log_loss", "crps", "wis", "skill", "auc")
FITS = ("intercept", "slope", "observed_over_expected")


@dataclass(frozen=True)
class Row:
    """Of so many `runs`, the `share` whose interval held the truth, or whose test rejected."""

    design: Design
    statistic: str
    warned: bool
    runs: int
    share: float
    width: float = np.nan


def options_of(table):
    """The search for unnamed dependence would see all runs as one sample."""
    return options_for(table) | {"independent": not {"cluster", "time"} & set(table)}


def compared(design, table):
    """For each run, and first for all together: the entry of `a`, and the pair."""
    options = options_of(table) | design.options() | ({"by": "run"} if table["run"].any() else {})
    # The default bins follow the sample, and the truth needs the same ones in every run.
    options |= {"bins": 10} if design.kind == "event" else {}
    result = brierly.compare(table, simulations=0, **options)
    return list(zip(result.results[::2], result.pairs, strict=True))


def estimates_of(entry, pair, place):
    """`place` is that of the bin to look at."""
    found = {name: getattr(entry, name, None) for name in SCORES}
    for event in entry.categories[:1] if entry.categories else [entry] if entry.bins else []:
        found |= {name: getattr(event.calibration, name) for name in FITS}
        found |= {"auc": event.auc, "bin": event.bins[place].observed}
    for interval in (getattr(entry, "interval_coverage", None) or ())[-1:]:
        found["interval_coverage"] = interval.observed
    found["difference"] = pair.difference
    found["log_loss difference"] = pair.log_loss and pair.log_loss.difference
    found["auc difference"] = pair.auc and pair.auc.difference
    if pair.split:
        found["reliability difference"] = pair.split.reliability
        found["resolution difference"] = pair.split.resolution
    return {name: one for name, one in found.items() if one is not None}


@cache
def truth(population):
    """The place of the fullest bin, and each statistic's value."""
    ((entry, pair),) = compared(population, population.runs(np.random.default_rng(0), 1))
    bins = entry.categories[0].bins if entry.categories else entry.bins
    place = int(np.argmax([one.n for one in bins])) if bins else 0
    found = {name: one.value for name, one in estimates_of(entry, pair, place).items()}
    if population.rival == "equal":
        found |= {name: 0.0 for name in found if name.endswith("difference")}
    return place, found


def warns(entry):
    seen = entry.censoring
    is_thin = seen is not None and seen.at_risk < min(FEWEST_AT_RISK, seen.censored)
    return has_few_events(entry) or bool(too_few_units(entry.dependence)) or is_thin


def measured(design, runs, rng):
    """A design counts as one that warns if it does in most runs. The other runs are left out."""
    (place, true), found = truth(design.population()), defaultdict(list)
    results = compared(design, design.runs(rng, runs))[1:]
    warned = bool(np.mean([warns(entry) for entry, _ in results]) > 0.5)
    results = [(entry, pair) for entry, pair in results if warned or not warns(entry)]
    for entry, pair in results:
        for name, one in estimates_of(entry, pair, place).items():
            if one.low is not None and name in true:
                found[name].append((one.value, one.low, one.high))
    rows = []
    for name, each in found.items():
        value, low, high = np.transpose(each)
        held = np.mean((low <= true[name]) & (true[name] <= high))
        spread = np.ptp(np.quantile(value, [0.025, 0.975])) or np.nan
        if len(each) >= runs / 4:
            rows.append(Row(design, name, warned, len(each), held, np.median(high - low) / spread))
    rejects = [(pair.p_value or 1) <= 0.05 for _, pair in results]
    name = "level" if design.rival == "equal" else "power"
    return [*rows, Row(design, f"compare: {name}", warned, len(rejects), np.mean(rejects))]


def tested(design, rng):
    """The calibration test, on `a` where that is calibrated and else on `b`, which is too bold."""
    table, is_level = design.runs(rng, TEST_RUNS), design.rival == "worse"
    options = options_of(table) | design.options("a" if is_level else "b")
    seed = int(rng.integers(1 << 30))
    entries = brierly.score(table, by="run", simulations=DRAWS, seed=seed, **options).results[1:]
    found = [one.calibration_p_value <= 0.05 for one in entries if one.calibration_p_value]
    name, warned = "level" if is_level else "power", warns(entries[0])
    return (
        [Row(design, f"calibration: {name}", warned, len(found), np.mean(found))] if found else []
    )


def crossed(designs, runs, seed):
    for at in range(designs):
        rng = np.random.default_rng([seed, at])
        design = Design.drawn(rng)
        rows = measured(design, runs, rng)
        if any(row.share < DOUBTFUL for row in rows if ":" not in row.statistic and not row.warned):
            rows = measured(design, MORE_RUNS * runs, rng)
        yield from rows
        yield from tested(design, rng) if design.kind in ("event", "categories") else ()


def report(rows):
    for warned in (False, True):
        own = [row for row in rows if row.warned == warned]
        intervals = [row for row in own if ":" not in row.statistic]
        designs = sum(row.statistic.startswith("compare") for row in own)
        print(f"\n{designs} designs {'with' if warned else 'without'} a warning")
        print(
            "\n| interval | designs | median | lowest | under 90% | width |\n| --- |"
            + " ---: |" * 5
        )
        for name in (*dict.fromkeys(row.statistic for row in intervals), "all"):
            some = [row for row in intervals if name in (row.statistic, "all")]
            shares, width = (
                np.array([row.share for row in some]),
                np.nanmedian([r.width for r in some]),
            )
            cells = f"{np.median(shares):.1%} | {shares.min():.1%} | {(shares < 0.9).sum()}"
            print(f"| {name} | {len(some):,} | {cells} | {width:.2f} |")
        print("\n| test | designs | rejects | most |\n| --- |" + " ---: |" * 3)
        for name in sorted({row.statistic for row in own if ":" in row.statistic}):
            shares, runs = np.transpose([(r.share, r.runs) for r in own if r.statistic == name])
            most = f"{shares.max():.1%}" if name == "compare: level" else ""
            print(f"| {name} | {len(runs)} | {np.average(shares, weights=runs):.1%} | {most} |")
        print("\n| design | interval | covers | runs |\n| --- | --- | ---: | ---: |")
        for row in sorted(intervals, key=lambda row: row.share)[:10]:
            print(f"| {row.design} | {row.statistic} | {row.share:.1%} | {row.runs:,} |")


def main(designs=200, runs=200, seed=1):
    report(list(crossed(designs, runs, seed)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
