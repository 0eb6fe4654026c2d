"""How often the confidence sequence and the model confidence set lose the truth.

python -m benchmarks.sequences [RUNS]
"""

import sys
from functools import partial

import numpy as np
from scipy import special

from brierly.stats.comparison.confidence_set import confidence_set_p_values, simulated_means
from brierly.stats.comparison.sequential import confidence_sequence


def stream(rng, length, centre=0.0, noise=0.5, drift=0.0):
    """Two forecasters' Brier differences: those that came, were expected, and could have come."""
    logit = rng.normal(centre, 1, length)
    bias = drift * np.sin(np.linspace(0, 6, length))
    first = special.expit(logit + bias + rng.normal(0, noise, length))
    second = special.expit(logit + rng.normal(0, noise, length))
    chance = special.expit(logit)
    outcome = rng.random(length) < chance
    return differences(first, second, outcome, chance)


def differences(first, second, outcome, chance):
    came, expected, *ends = (
        (first - second) * (first + second - 2 * y) for y in (outcome, chance, 0, 1)
    )
    return came, expected, np.minimum(*ends), np.maximum(*ends)


def opposites(rng, length):
    """The widest differences there can be: one is sure of heads, the other of tails."""
    return differences(np.ones(length), np.zeros(length), rng.random(length) < 0.5, 0.5)


def both_wrong(rng, length, chance=0.01):
    """Both say far too little, and the odds change after each event: the hardest case for a bound
    that learns the variance as it goes."""
    draws, chances, outcome = rng.random(length), np.empty(length), np.zeros(length + 1, bool)
    for at in range(length):
        chances[at] = 0.5 if outcome[at - 1] else chance
        outcome[at] = draws[at] < chances[at]
    return differences(np.full(length, 0.003), np.full(length, 0.001), outcome[:-1], chances)


STREAMS = {
    "equal": stream,
    "close": partial(stream, noise=0.03),
    "noisy": partial(stream, noise=3.0),
    "rare events": partial(stream, centre=-5.0, noise=1.5),
    "lead changes hands": partial(stream, drift=2.0),
    "opposites": opposites,
    "both wrong, events in runs": both_wrong,
}


def ever_missed(name, runs, length=2000, seed=0):
    """The shares of streams in which the sequence, and a repeated 95% interval, ever miss; and
    the median ratio of their last widths."""
    rng = np.random.default_rng(seed)
    n = np.arange(1, length + 1)
    misses, widths = [], []
    for _ in range(runs):
        difference, expected, least, most = STREAMS[name](rng, length)
        truth = np.cumsum(expected) / n
        found = confidence_sequence(difference, least, most, points=length)
        se = np.sqrt(np.maximum(np.cumsum(difference**2) / n - found.mean**2, 0) / n)
        repeated = np.abs(found.mean - truth) > 1.96 * se
        misses.append((((truth < found.low) | (truth > found.high)).any(), repeated[30:].any()))
        widths.append((found.high[-1] - found.low[-1]) / (2 * 1.96 * se[-1]))
    return *np.mean(misses, axis=0), np.median(widths)


# Each model's error on the log-odds scale, and the number of events. The first model is the best.
FIELDS = {
    "2 tied, 200 events": (np.full(2, 0.5), 200),
    "10 tied, 30 events": (np.full(10, 0.5), 30),
    "10 tied, 500 events": (np.full(10, 0.5), 500),
    "10 spread, 500 events": (np.linspace(0.2, 2, 10), 500),
    "50 tied, 500 events": (np.full(50, 0.5), 500),
}


def best_kept(name, runs, seed=0):
    """How often the 95% set holds the best model, and every model; and its mean size."""
    rng = np.random.default_rng(seed)
    noise, events = FIELDS[name]
    sets = []
    for run in range(runs):
        logit = rng.normal(size=(events, 1))
        outcome = rng.random((events, 1)) < special.expit(logit)
        loss = (special.expit(logit + noise * rng.normal(size=(events, len(noise)))) - outcome) ** 2
        means = loss.mean(axis=0)
        draws = simulated_means(means, np.cov(loss.T) / events, events - 1, seed=run)
        sets.append(confidence_set_p_values(means, draws) >= 0.05)
    return np.mean(sets, axis=0)[0], np.all(sets, axis=1).mean(), np.sum(sets) / runs


def main(runs=2000):
    print("| stream | sequence misses | repeated interval misses | width |\n" + "| --- " * 4 + "|")
    for name in STREAMS:
        figures = ever_missed(name, int(runs))
        print("| {} | {:.3f} | {:.3f} | {:.1f} |".format(name, *figures), flush=True)
    print("\n| models | best kept | all kept | mean size |\n| --- | --- | --- | --- |")
    for name in FIELDS:
        print(
            "| {} | {:.3f} | {:.3f} | {:.1f} |".format(name, *best_kept(name, int(runs))),
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
