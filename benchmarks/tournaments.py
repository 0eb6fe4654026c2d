"""Simulated tournaments: does the ranking find the true order, and are its claims calibrated?

python -m benchmarks.tournaments [RUNS] [SCENARIO ...]
"""

import sys
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import sparse, special, stats
from scipy.sparse.linalg import lsqr

from brierly.stats.inference.partition import unit_codes
from brierly.stats.ranking import rank_forecasters


@dataclass(frozen=True)
class Tournament:
    """`truth` is each forecaster's expected Brier score, on time, on a question drawn at random.

    `marked` are those whose choice of questions or times should earn nothing.
    """

    loss: np.ndarray
    forecaster: np.ndarray
    question: np.ndarray
    truth: np.ndarray
    options: dict = field(default_factory=dict)
    marked: np.ndarray | None = None

    def rank(self):
        return rank_forecasters(
            self.loss, self.forecaster, self.question, **{"worst": 1} | self.options
        )


def expected_loss(noise, spread, boldness=1.0):
    """Of a forecast Phi(boldness z + noise e) of an event with chance Phi(z), z ~ N(0, spread²)."""

    def both(first, second, shared):
        return 0.25 + np.arcsin(shared / np.sqrt((1 + first) * (1 + second))) / (2 * np.pi)

    signal, said = spread**2, (boldness * spread) ** 2 + noise**2
    return both(said, said, said) - 2 * both(said, signal, boldness * signal) + 0.5


def play(rng, noise, choose, questions=100, spread=1.0, together=1, boldness=1.0, memory=0.0):
    """`choose` maps the questions' hardness, 0 to 1, to who answers what.

    Each run of `together` questions shares one outcome and most of each forecaster's error.
    `memory` is the autocorrelation of that error from one run to the next.
    """
    cluster = np.arange(questions) // together
    signal = rng.normal(0, spread, cluster[-1] + 1)
    outcome = (rng.random(len(signal)) < special.ndtr(signal))[cluster]
    hardness = 2 * special.ndtr(-np.abs(signal) / spread)[cluster]
    who, what = np.nonzero(choose(hardness))
    lean = rng.normal(size=(len(noise), len(signal)))
    for at in range(1, len(signal) if memory else 0):
        lean[:, at] = memory * lean[:, at - 1] + np.sqrt(1 - memory**2) * lean[:, at]
    error = 0.8 * lean[who, cluster[what]] + 0.6 * rng.normal(size=len(who))
    belief = np.broadcast_to(boldness, noise.shape)[who] * signal[cluster[what]]
    loss = (special.ndtr(belief + noise[who] * error) - outcome[what]) ** 2
    options = {"cluster": cluster[what]} if together > 1 else {}
    return Tournament(loss, who, what, expected_loss(noise, spread, boldness), options)


def at_random(rng, noise, share, **options):
    def choose(hardness):
        return rng.random((len(noise), len(hardness))) < np.reshape(share, (-1, 1))

    return play(rng, noise, choose, **options)


def dated(rng, **options):
    """The questions fall due one after another, so the units are blocks of time."""
    game = at_random(rng, **options)
    return replace(game, options={"block": unit_codes(None, game.question.astype(float))[0]})


def strong_take_hard(rng, questions=300, taste=None):
    """`taste` is the hardness that each prefers; by default, the better the harder."""
    taste = (np.linspace(1, 0, 30) if taste is None else taste)[:, None]

    def choose(hardness):
        chance = 0.03 + 0.8 * np.exp(-(((hardness - taste) / 0.25) ** 2))
        return rng.random(chance.shape) < chance

    return play(rng, np.linspace(0.1, 2, 30), choose, questions, spread=1.5)


def skip_hard(rng):
    """Every other forecaster answers only the easier half."""
    marked = np.arange(30) % 2 == 1

    def choose(hardness):
        return (rng.random((30, len(hardness))) < 0.7) & ~(marked[:, None] & (hardness > 0.5))

    game = play(rng, np.repeat(np.linspace(0.1, 0.9, 15), 2), choose)
    return Tournament(game.loss, game.forecaster, game.question, game.truth, marked=marked)


def two_leagues(rng, bridge):
    """Two groups with their own questions, and one person who answers a few of the other's."""

    def choose(hardness):
        chosen = (np.arange(20) % 2)[:, None] == np.arange(len(hardness)) % 2
        chosen[10, 1 : 2 * bridge : 2] = True
        return chosen

    return play(rng, np.linspace(0.3, 0.6, 20), choose, 200)


def open_site(rng, people=400, questions=300):
    """Most answer a handful and a few answer all. Some are far too bold, and some timid."""
    answers = np.minimum(3 / rng.random(people), questions)
    noise, boldness = rng.uniform(0.1, 1, people), rng.lognormal(0.3, 0.7, people)

    def choose(hardness):
        return rng.random((people, questions)).argsort(axis=1) < np.floor(answers)[:, None]

    return play(rng, noise * boldness, choose, questions, boldness=boldness)


def in_groups(rng, sizes, correlation=0.6, people=10):
    """Each group of questions, such as a hospital's or a year's, shares a part of its outcomes
    and of each forecaster's error. The truth is that of groups to come."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)

    def draw(*shape):
        shared = rng.normal(size=(*shape, len(sizes)))[..., cluster]
        own = rng.normal(size=(*shape, len(cluster)))
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own

    signal, noise = draw(), np.linspace(0.5, 0.52, people)
    outcome = signal + draw() > 0
    who, what = np.nonzero(rng.random((people, len(cluster))) < 0.7)
    loss = (special.ndtr(signal + noise[:, None] * draw(people)) - outcome)[who, what] ** 2
    return Tournament(loss, who, what, expected_loss(noise, 1), {"cluster": cluster[what]})


def in_periods(rng, **options):
    """The groups are due dates, and no cluster is named."""
    game = in_groups(rng, **options)
    return replace(game, options={"block": game.options["cluster"]})


def unbounded(rng, **options):
    """Ranked as the CRPS is, with no outcome that could have gone the other way."""
    game = in_groups(rng, **options)
    return replace(game, options=game.options | {"worst": None})


def bold_rival(rng, questions=20):
    """Events have a chance of 90%. One says so; the others say more, and are often luckier."""
    said = np.array([0.9, 0.97, 0.99])
    who, what = np.divmod(np.arange(3 * questions), questions)
    outcome = rng.random(questions) < 0.9
    return Tournament((said[who] - outcome[what]) ** 2, who, what, (said - 0.9) ** 2 + 0.09)


def join_late(rng, updating, always=False, questions=60, days=20):
    """Evidence builds up day by day. Every other forecaster tends to join late, or always does."""
    noise = np.repeat(np.linspace(0.1, 0.9, 15), 2)
    marked = np.arange(30) % 2 == 1
    walk = np.cumsum(rng.normal(size=(questions, days + 1)), axis=1) + rng.normal(
        0, 2, (questions, 1)
    )
    left = np.arange(days, 0, -1)
    signal = walk[:, :-1] / np.sqrt(left)
    late = (
        rng.random((30, questions))
        < np.where(marked, 1 if always else 0.8, 0 if always else 0.2)[:, None]
    )
    joined = np.where(late, rng.integers(days // 2, days, late.shape), 0)[..., None]
    day = np.arange(days)
    issues = (day == joined) | (updating & (day > joined) & (day % 2 == 0))
    who, what, when = np.nonzero(issues & (rng.random((30, questions, 1)) < 0.6))
    error = 0.8 * rng.normal(size=late.shape)[who, what] + 0.6 * rng.normal(size=len(who))
    loss = (special.ndtr(signal[what, when] + noise[who] * error) - (walk[what, -1] > 0)) ** 2
    spread = np.sqrt((day + 5) / left)[:: 2 if updating else days]
    truth = expected_loss(noise[:, None], spread).mean(axis=1)
    times = {"issued": when.astype(float), "due": np.full(len(who), float(days))}
    return Tournament(loss, who, what, truth, times, marked)


SKILLS = np.linspace(0.1, 1.2, 30)
SCENARIOS = {
    "complete": partial(at_random, noise=SKILLS, share=1),
    "long": partial(at_random, noise=SKILLS, share=0.6, questions=500),
    "strong-take-hard": strong_take_hard,
    "strong-take-hard-long": partial(strong_take_hard, questions=1500),
    "mixed-tastes-long": partial(
        strong_take_hard, questions=1500, taste=np.resize([0, 1, 0.5], 30)
    ),
    "skip-hard": skip_hard,
    "few-questions": partial(at_random, noise=SKILLS, share=0.2, questions=30),
    "unequal-records": partial(at_random, noise=SKILLS, share=np.resize([0.08, 0.9, 0.3], 30)),
    "open-site": open_site,
    "near-ties": partial(at_random, noise=np.linspace(0.5, 0.51, 30), share=0.5),
    "near-ties-few": partial(at_random, noise=np.linspace(0.5, 0.51, 30), share=0.08),
    # The bold, who are best by a hair, have far more variable losses than the timid.
    "unequal-variances": partial(
        at_random, noise=np.full(30, 0.2), share=0.3, boldness=np.resize([2.5, 0.43, 0.43], 30)
    ),
    "two-near-ties": partial(at_random, noise=np.array([0.5, 0.51]), share=1),
    "sharp": partial(at_random, noise=SKILLS, share=0.7, questions=40, spread=4.0),
    "bold-rival": bold_rival,
    "clustered": partial(at_random, noise=SKILLS, share=0.5, questions=200, together=8),
    "one-large-cluster": partial(in_groups, sizes=[1000] + [40] * 24),
    "one-huge-cluster": partial(in_groups, sizes=[1000] + [10] * 99),
    "eight-clusters": partial(in_groups, sizes=[100] * 8),
    "eight-periods": partial(in_periods, sizes=[100] * 8),
    "three-periods": partial(in_periods, sizes=[300] * 3),
    "one-large-cluster-unbounded": partial(unbounded, sizes=[1000] + [40] * 24),
    "three-periods-unbounded": partial(unbounded, sizes=[300] * 3),
    "dated": partial(dated, noise=SKILLS, share=0.6, questions=300),
    "dated-near-ties-few": partial(dated, noise=np.linspace(0.5, 0.51, 30), share=0.08),
    "dated-streaks": partial(
        dated, noise=np.linspace(1, 1.01, 30), share=0.6, questions=200, memory=0.9
    ),
    "one-answer-link": partial(two_leagues, bridge=1),
    "ten-answer-link": partial(two_leagues, bridge=10),
    "late-updating": partial(join_late, updating=True),
    "late-once": partial(join_late, updating=False),
    "always-late-updating": partial(join_late, updating=True, always=True),
    "always-late-once": partial(join_late, updating=False, always=True),
}


def fixed_effects(loss, forecaster, question):
    """Two-way fixed effects by SciPy: the reference."""
    people = forecaster.max() + 1
    columns = np.column_stack([forecaster, people + question]).ravel()
    design = sparse.csr_array((np.ones(len(columns)), columns, np.arange(0, len(columns) + 1, 2)))
    return lsqr(design, loss, atol=1e-10, btol=1e-10)[0][:people]


def judge(game):
    """One tournament's figures, among those who were ranked."""
    ranked = game.rank().ranked
    who = np.array([entry.forecaster for entry in ranked])
    value, low, high = np.array(
        [(entry.adjusted.value, entry.adjusted.low, entry.adjusted.high) for entry in ranked]
    ).T
    raw = np.array([entry.raw for entry in ranked])
    hopeful = np.array([entry.could_be_first for entry in ranked])
    truth = game.truth[who]
    effects = fixed_effects(game.loss, game.forecaster, game.question)[who]
    worse = truth > truth.min() + 0.05

    def order(scores):
        return np.corrcoef(stats.rankdata(np.round(scores, 8)), stats.rankdata(truth))[0, 1]

    def top_ten(scores):
        """How much better than the average forecaster they truly are."""
        return truth.mean() - truth[np.argsort(scores)[:10]].mean() if len(truth) > 100 else np.nan

    def earned(scores):
        if game.marked is None:
            return np.nan
        return (truth - scores)[game.marked[who]].mean() - (truth - scores)[
            ~game.marked[who]
        ].mean()

    return {
        "order: raw": order(raw),
        "order: fixed effects": order(effects),
        "order: rank": order([entry.rank for entry in ranked]),
        "top ten: fixed effects": top_ten(effects),
        "top ten: rank": top_ten([entry.rank for entry in ranked]),
        "best kept": hopeful[truth.argmin()],
        "worse ruled out": 1 - hopeful[worse].mean() if worse.any() else np.nan,
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "width": np.median(high - low),
        "earned: raw": earned(raw),
        "earned: rank": earned(value),
    }


def measure(scenario, runs, seed=0):
    rng = np.random.default_rng(seed)
    figures = [judge(SCENARIOS[scenario](rng)) for _ in range(runs)]
    columns = {name: np.array([run[name] for run in figures], float) for name in figures[0]}
    return {
        name: np.nanmean(all_) if np.isfinite(all_).any() else None
        for name, all_ in columns.items()
    }


def main(runs=2000, *scenarios):
    for index, scenario in enumerate(scenarios or SCENARIOS):
        figures = measure(scenario, int(runs))
        if not index:
            print("| scenario |", " | ".join(figures), "|\n|" + " --- |" * (len(figures) + 1))
        cells = ("" if value is None else f"{value:.3f}" for value in figures.values())
        print(f"| {scenario} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
