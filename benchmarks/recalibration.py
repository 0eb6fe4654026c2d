"""How often `recalibrate` claims a gain, for calibrated forecasts and for faulty ones.

Run: python -m benchmarks.recalibration [RUNS]
"""

import sys

import numpy as np
from scipy.special import expit, softmax

import brierly


def forecasts(random, n, centre=0.0, boldness=1.0, per_event=1):
    """With `per_event` above 1, that many rows share each outcome and nearly its forecast."""
    odds = random.normal(centre, 1.2, n)
    event = np.repeat(np.arange(n), per_event)
    happened = random.random(n) < expit(odds)
    return {"p": expit(boldness * odds[event]), "y": happened[event], "item": event}


def categories(random, n):
    prob = softmax(random.normal(0, 1.2, (n, 3)), axis=1)
    happened = (random.random((n, 1)) > prob.cumsum(axis=1)[:, :2]).sum(axis=1)
    return {"0": prob[:, 0], "1": prob[:, 1], "2": prob[:, 2], "y": happened}


SCENARIOS = {
    "calibrated, n = 100, folds": (lambda r: forecasts(r, 100), {}),
    "calibrated, n = 1,000, folds": (lambda r: forecasts(r, 1000), {}),
    "calibrated, n = 400, later period": (lambda r: forecasts(r, 400), {"time": "item"}),
    "calibrated, n = 400, isotonic": (lambda r: forecasts(r, 400), {"method": "isotonic"}),
    "calibrated, n = 400, beta": (lambda r: forecasts(r, 400), {"method": "beta"}),
    "calibrated, 3% events, n = 400": (lambda r: forecasts(r, 400, centre=-4.1), {}),
    "calibrated, 60 ids of 10 rows": (lambda r: forecasts(r, 60, per_event=10), {"id": "item"}),
    "calibrated, 3 categories, n = 400": (lambda r: categories(r, 400), {"prob": "0,1,2"}),
    "log-odds doubled, n = 1,000, folds": (lambda r: forecasts(r, 1000, boldness=2), {}),
}


def main(runs):
    print("| forecasts | helps | unclear | no help |\n| --- | --- | --- | --- |")
    for name, (make, options) in SCENARIOS.items():
        random = np.random.default_rng(0)
        results = (
            brierly.recalibrate(make(random), outcome="y", simulations=0, **options)
            for _ in range(runs)
        )
        verdicts = [result.gains[0].verdict for result in results]
        shares = (f"{verdicts.count(one) / runs:.1%}" for one in ("helps", "unclear", "no_help"))
        print(f"| {name} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
