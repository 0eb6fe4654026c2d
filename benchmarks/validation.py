"""ICI against the truth; coverage of the smooth band, the measures at a threshold and the decision
curve; and how often `compare` names a winner at some threshold between equal forecasters.

python -m benchmarks.validation [RUNS]
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

import brierly
from benchmarks.runs import as_groups

# Few enough groups for each to get its curves.
AT_ONCE = 50
TRUTHS = {
    "calibrated": lambda p: p,
    "slope 0.7": lambda p: expit(0.7 * logit(p) - 0.3),
    "wave": lambda p: expit(logit(p) + 0.4 * np.sin(2 * logit(p))),
    "floor": lambda p: 0.1 + 0.7 * p,
}
PERCENTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
MEASURES = ("sensitivity", "specificity", "ppv", "npv", "net_benefit")


@dataclass(frozen=True)
class Design:
    """The log-odds of the forecasts are normal about `centre`."""

    truth: str
    n: int = 5000
    centre: float = -0.8
    threshold: float = 0.2
    rows: str = "independent"

    def forecasts(self, percentiles):
        return expit(self.centre + 1.2 * ndtri(percentiles))

    def table(self, rng):
        p = self.forecasts(rng.random(self.n))
        risk, luck, more = TRUTHS[self.truth](p), rng.random(self.n), {}
        if "clusters" in self.rows:
            more["cluster"] = np.arange(self.n) % 50
            more["cluster"][: self.n // 2 if "uneven" in self.rows else 0] = 0
            shared = rng.normal(size=50)[more["cluster"]]
            luck = ndtr(np.sqrt(0.1) * shared + np.sqrt(0.9) * ndtri(luck))
        table = {"p": p, "y": luck < risk} | more
        if "censored" in self.rows:
            event, lost = np.log1p(-luck) / np.log1p(-risk), rng.exponential(1 / 0.65, self.n)
            lost *= np.exp(-0.4 * (logit(p) - self.centre)) if "by risk" in self.rows else 1
            table |= {"y": event <= lost, "follow_up": np.minimum(event, lost)}
        if self.rows == "case-control":
            kept = table["y"] | (rng.random(self.n) < 0.1)
            table["weight"] = np.where(table["y"], 1.0, 10.0)
            table = {name: column[kept] for name, column in table.items()}
        return table

    def true_values(self):
        p = self.forecasts((np.arange(400_000) + 0.5) / 400_000)
        risk, acts, t = TRUTHS[self.truth](p), p >= self.threshold, self.threshold
        tp, fp, fn, tn = (np.mean(x * side) for side in (acts, ~acts) for x in (risk, 1 - risk))
        shares = tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)
        return np.abs(risk - p).mean(), [*shares, tp - fp * t / (1 - t)]


DESIGNS = [
    *(Design(truth, rows=rows) for rows in ("independent", "40% censored") for truth in TRUTHS),
    Design("slope 0.7", n=400),
    Design("slope 0.7", n=400, rows="40% censored"),
    Design("slope 0.7", centre=-5, threshold=0.02),
    Design("slope 0.7", centre=-4, threshold=0.05, rows="case-control"),
    Design("slope 0.7", rows="50 clusters"),
    Design("slope 0.7", n=2000, rows="uneven clusters"),
    Design("slope 0.7", n=2000, rows="censored by risk"),
]


def entries_of(design, runs, rng):
    for _ in range(-(-runs // AT_ONCE)):
        table, options = as_groups([design.table(rng) for _ in range(AT_ONCE)])
        result = brierly.score(table, prob="p", act_at=design.threshold, simulations=0, **options)
        yield from result.results[1:]


def measured(design, runs, rng):
    ici, values = design.true_values()
    at = design.forecasts(PERCENTILES)
    risk, errors, band, held, censored = TRUTHS[design.truth](at), [], [], [], []
    for entry in entries_of(design, runs, rng):
        smooth, curve = entry.calibration.smooth, entry.decision_curve
        errors.append(smooth.ici - ici)
        low, high = (
            np.interp(at, smooth.curve.prob, x) for x in (smooth.curve.low, smooth.curve.high)
        )
        band.append((low <= risk) & (risk <= high))
        found = [getattr(entry.decisions[0], name) for name in MEASURES]
        point = curve.threshold.index(design.threshold)
        ends = [*((one.low, one.high) for one in found), (curve.low[point], curve.high[point])]
        held.append([a <= x <= b for (a, b), x in zip(ends, [*values, values[-1]], strict=True)])
        censored.append(entry.censoring.censored / entry.n if entry.censoring else 0)
    return (
        f"{np.mean(censored):8.0%} {ici:6.3f} {np.mean(errors):+7.4f}"
        f" {np.mean(np.abs(errors)):7.4f}"
        f" {np.mean(np.abs(errors) <= 0.01):6.0%} {np.mean(band, axis=0).min():6.1%} "
        + " ".join(f"{share:6.1%}" for share in np.mean(held, axis=0))
    )


def winners(runs, rng, noise, clusters=None):
    """The share of runs with a winner somewhere, for two noisy views of the same log-odds."""
    named = 0
    for _ in range(runs):
        x, draws = rng.normal(-0.8, 1.2, 1000), rng.normal(size=(2, 1000))
        luck, table = rng.random(1000), {}
        if clusters:
            table["cluster"] = np.arange(1000) % clusters
            shared = rng.normal(size=(3, clusters))[:, table["cluster"]]
            draws, luck = (
                (draws + shared[:2]) / np.sqrt(2),
                ndtr((ndtri(luck) + shared[2]) / np.sqrt(2)),
            )
        a, b = expit(x + np.array(noise)[:, None] * draws)
        options = {"prob": ["a", "b"], "simulations": 0, "cluster": "cluster" if clusters else None}
        result = brierly.compare(table | {"a": a, "b": b, "y": luck < expit(x)}, **options)
        named += bool(result.thresholds[0].curves.wins)
    return named / runs


def main():
    runs, rng = int(sys.argv[1]) if sys.argv[1:] else 1000, np.random.default_rng(0)
    print("'band' is the least coverage at five percentiles of the forecasts, from 5% to 95%.")
    header = (
        "censored    ICI    bias   error  ±0.01   band   sens   spec    PPV    NPV     NB  curve"
    )
    print(f"{'':44}{header}")
    for one in DESIGNS:
        name = f"{one.truth}, n = {one.n}, {one.rows}{', rare' if one.centre < -3 else ''}"
        print(f"{name:44}{measured(one, runs, rng)}", flush=True)
    print(f"A winner between equals: {winners(runs, rng, (0.5, 0.5)):.1%}")
    print(f"The same, in 25 clusters: {winners(runs, rng, (0.5, 0.5), 25):.1%}")
    print(f"With noise of 0.3 against 1: {winners(runs // 5, rng, (0.3, 1.0)):.1%}")


if __name__ == "__main__":
    main()
