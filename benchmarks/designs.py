"""Study designs drawn at random, each of which can make samples of itself and knows its truth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import signal, special

# Each trait is drawn on its own, with these chances.
TRAITS = {
    "kind": {"event": 11, "categories": 2, "normal": 2, "ensemble": 2, "quantiles": 3},
    "rival": {"equal": 1, "worse": 1},
    "n": {40: 1, 150: 2, 400: 3, 1000: 2},
    "rate": {0.5: 3, 0.15: 3, 0.03: 2},
    "sharpness": {0.4: 1, 1.0: 2, 2.5: 1},
    "tail": {"normal": 1, "skewed": 1},
    "weights": {"": 6, "lognormal": 2, "by risk": 1, "by outcome": 1},
    "clusters": {"": 9, "8 equal": 1, "equal": 2, "skewed": 2, "one giant": 1, "repeats": 1},
    "time": {"": 9, "idle": 1, "8 periods": 1, "fast": 2, "slow": 1},
    "censoring": {"": 4, "random": 1, "by risk": 1},
}
LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
MEMBERS = 6
# The share of the variance of signal and noise that a cluster, a period or a series has in common.
SHARED = {"clusters": 0.1, "8 periods": 0.1, "fast": 0.5, "slow": 0.5}
# Outcomes that are "slow" take about a twentieth of the record to forget the past.
AUTOCORRELATION = {"fast": lambda days: 0.6, "slow": lambda days: 1 - 22 / days}


@dataclass(frozen=True)
class Design:
    """Forecaster `b` adds noise to the truth. `a` is calibrated or, for an equal `rival`, adds as
    much noise of its own."""

    kind: str = "event"
    rival: str = "worse"
    n: int = 400
    rate: float = 0.5
    sharpness: float = 1.0
    tail: str = ""
    weights: str = ""
    clusters: str = ""
    time: str = ""
    censoring: str = ""

    @classmethod
    def drawn(cls, rng):
        def draw(chances):
            odds = np.array(list(chances.values()))
            return list(chances)[rng.choice(len(odds), p=odds / odds.sum())]

        found = cls(**{trait: draw(chances) for trait, chances in TRAITS.items()})
        if found.kind != "event":
            weights = found.weights.replace("by outcome", "by risk")
            found = replace(found, censoring="", rate=0.5, weights=weights)
        if found.kind in ("event", "categories"):
            found = replace(found, tail="")
        if found.weights == "by outcome":
            found = replace(found, censoring="")
        return found

    def __str__(self):
        said = [self.kind, f"n {self.n:,}", f"sharpness {self.sharpness:g}"]
        said += [f"rate {self.rate:.0%}"] if self.kind == "event" else []
        traits = ("tail", "weights", "clusters", "time", "censoring")
        return ", ".join(said + [f"{x} {getattr(self, x)}" for x in traits if getattr(self, x)])

    def population(self):
        """The same cases, independent and seen in full."""
        return replace(self, weights="", clusters="", time="", censoring="", n=100_000)

    def options(self, names="ab"):
        """Those that name these forecasters."""
        if self.kind == "event":
            return {"prob": list(names)}
        if self.kind == "normal":
            return {"mean": list(names), "sd": [f"sd_{name}" for name in names]}
        if self.kind == "ensemble":
            return {"members": [f"{name}_*" for name in names]}
        labels = LEVELS if self.kind == "quantiles" else range(3)
        columns = [
            f"{n}:" + ",".join(f"{x}={n}_{at}" for at, x in enumerate(labels)) for n in names
        ]
        return {"quantiles" if self.kind == "quantiles" else "prob": columns}

    def runs(self, rng, runs):
        """One table of so many samples."""
        rows = self.n * (1 if self.weights in ("", "lognormal") else 4)
        layout = self._layout(rows)
        known, noise, *own = (self._normal(rng, runs, rows, layout) for _ in range(4))
        table = {name: np.tile(values, (runs, 1)) for name, values in layout.items()}
        table["run"] = np.arange(runs)[:, None].repeat(rows, axis=1)
        is_equal = self.rival == "equal"
        guesses = {"true": known, "a": known + own[0] / 2 * is_equal, "b": known + own[1] / 2}
        make = self._events if self.kind in ("event", "categories") else self._numbers
        table |= make(rng, guesses, noise)
        if self.weights == "lognormal":
            table["weight"] = rng.lognormal(0, 0.8, known.shape)
        elif self.weights:
            is_sought = known > 1 if self.weights == "by risk" else table["y"] > 0
            table["weight"] = np.where(is_sought, 1.0, 8.0)
        is_sampled = self.weights in ("by risk", "by outcome")
        kept = rng.random(known.shape) * table["weight"] < 1 if is_sampled else slice(None)
        return {name: values[kept].ravel() for name, values in table.items()}

    def _layout(self, rows):
        """Rows lie in order of time. Clusters that are many lie within a stretch of it."""
        place, found = (np.arange(rows) + 0.5) / rows, {}
        if self.clusters:
            sizes = {
                "8 equal": np.ones(8),
                "equal": np.ones(max(self.n // 15, 20)),
                "skewed": np.exp(special.ndtri((np.arange(30) * 7 % 30 + 0.5) / 30)),
                "one giant": np.append(25, np.ones(24)),
                "repeats": np.ones(self.n // 4),
            }[self.clusters]
            is_brief = self.clusters in ("equal", "repeats")
            order = place if is_brief else np.random.default_rng(0).permutation(place)
            found["cluster"] = (sizes.cumsum() / sizes.sum()).searchsorted(order)
        if self.time:
            days = 8 if self.time == "8 periods" else min(self.n, 730)
            found["time"] = (place * days).astype(int)
        return found

    def _normal(self, rng, runs, rows, layout):
        """Standard normal values that depend on each other as the design says."""
        found = rng.normal(size=(runs, rows))

        def mixed(share, common):
            return np.sqrt(1 - share) * found + np.sqrt(share) * common

        if self.clusters:
            common = rng.normal(size=(runs, layout["cluster"].max() + 1))[:, layout["cluster"]]
            found = mixed(1 if self.clusters == "repeats" else SHARED["clusters"], common)
        if self.time in SHARED:
            common = rng.normal(size=(runs, days := layout["time"].max() + 1))
            if self.time in AUTOCORRELATION:
                r = max(AUTOCORRELATION[self.time](days), 0.6)
                common[:, 1:] *= np.sqrt(1 - r * r)
                common = signal.lfilter([1], [1, -r], common)
            found = mixed(SHARED[self.time], common[:, layout["time"]])
        return found

    def _events(self, rng, guesses, noise):
        luck = special.ndtr(noise)
        if self.kind == "categories":
            lean = np.array([-1, 0, 1])[:, None, None] * self.sharpness / 1.5
            prob = {name: special.softmax(lean * x, axis=0) for name, x in guesses.items()}
            table = {f"{name}_{at}": one[at] for name, one in prob.items() for at in range(3)}
            return table | {"y": (luck > prob["true"].cumsum(axis=0)[:2]).sum(axis=0)}
        # This keeps the event rate near the one asked for.
        centre = special.logit(self.rate) * np.sqrt(1 + self.sharpness**2 * 0.35)
        table = {name: special.expit(centre + self.sharpness * x) for name, x in guesses.items()}
        if not self.censoring:
            return table | {"y": (luck < table["true"]).astype(int)}
        ends = np.log1p(-luck) / np.log1p(-np.minimum(table["true"], 1 - 1e-12))
        hazard = 0.5 * np.exp(0.4 * guesses["true"] * (self.censoring == "by risk"))
        leaves = rng.exponential(1 / hazard)
        # A horizon beyond all follow-up is refused, so one subject of each run stays.
        ends[:, 0], leaves[:, 0] = np.where(ends[:, 0] > 1, 2, ends[:, 0]), 2
        return table | {"y": (ends <= leaves).astype(int), "follow_up": np.minimum(ends, leaves)}

    def _numbers(self, rng, guesses, noise):
        def seen(values):
            return np.exp(values / (1 + self.sharpness)) if self.tail == "skewed" else values

        table = {"y": seen(self.sharpness * guesses["true"] + noise)}
        for name in "ab":
            centre = self.sharpness * guesses[name]
            if self.kind == "normal":
                table |= {name: seen(centre), f"sd_{name}": seen(centre + 0.5) - seen(centre - 0.5)}
                continue
            steps = special.ndtri(LEVELS)
            steps = rng.normal(size=(MEMBERS, *noise.shape)) if self.kind == "ensemble" else steps
            table |= {f"{name}_{at}": seen(centre + step) for at, step in enumerate(steps)}
        return table
