"""Writes the example files. Every row is simulated."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent


def expit(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def dates(start, days):
    return [date.fromisoformat(start) + timedelta(int(day)) for day in days]


def forecasts(rng):
    """One person's predictions, typed by hand and a little too bold."""
    n = 80
    chance = np.clip(np.round(expit(rng.normal(0.3, 1.3, n)) * 20) * 5, 5, 95).astype(int)
    happened = rng.random(n) < expit(0.75 * np.log(chance / (100 - chance)))
    outcome = np.where(happened, "yes", "no").astype(object)
    outcome[[4, 41, 42, 71]], outcome[21] = None, "void"
    topics = [
        "Release ships on time",
        "Parcel arrives by Friday",
        "Home side wins",
        "Bid is accepted",
    ]
    return {
        "Date": dates("2025-01-06", np.arange(n) * 4),
        "Question": [f"{topics[at % 4]} ({at // 4 + 1})" for at in range(n)],
        "Chance": [f"{each}%" for each in chance],
        "Happened?": outcome.tolist(),
    }


def rain(rng):
    """Two years at three stations: a forecaster, a raw model that is too sure, and its ensemble."""
    days, wetness = 730, {"Coast": 0.1, "Hills": 0.5, "Plain": -0.5}
    parts = []
    for station, wet in wetness.items():
        signal = np.zeros(days)
        for day in range(1, days):
            signal[day] = 0.5 * signal[day - 1] + rng.normal(0, 0.9)
        signal += wet - 0.3
        seen = signal + rng.normal(0, 0.35, days)
        members = np.maximum(seen[:, None] + rng.normal(0.1, 0.6, (days, 8)), 0) * 4
        parts.append(
            {
                "date": dates("2024-01-01", range(days)),
                "station": [station] * days,
                "p": expit(1.75 * (signal - 0.06)).round(2).clip(0.01, 0.99),
                "model": expit(2.6 * seen).round(3).clip(0.001, 0.999),
                "mm": (np.maximum(signal + rng.normal(0, 0.95, days), 0) * 4).round(1),
            }
            | {f"member_{at + 1}": members[:, at].round(1) for at in range(8)}
        )
    table = pl.concat(map(pl.DataFrame, parts)).sort("date", "station")
    return table.insert_column(4, (table["mm"] > 0.2).cast(int).alias("rained"))


def demand(rng):
    """Weekly sales at three shops: one model's quantiles are right, and another's too narrow."""
    weeks, normal = 104, {"0.05": -1.645, "0.25": -0.674, "0.5": 0, "0.75": 0.674, "0.95": 1.645}
    week = np.tile(np.arange(weeks), 3)
    centre = (
        np.repeat([4.0, 4.6, 5.2], weeks) + 0.4 * np.sin(week / 8.3) + rng.normal(0, 0.2, 3 * weeks)
    )
    table = {
        "week": dates("2024-01-07", 7 * week),
        "shop": np.repeat(["Harbour", "Market", "Station"], weeks),
        "sold": np.exp(centre + rng.normal(0, 0.25, len(week))).round().astype(int),
    }
    guess = centre + rng.normal(0, 0.08, len(week))
    for name, middle, spread in (("q", centre, 0.25), ("old_q", guess, 0.13)):
        table |= {name + at: np.exp(middle + spread * z).round(1) for at, z in normal.items()}
    return table


def football(rng):
    """Four leagues. In the East the model's ratings go stale after 500 matches."""
    parts = []
    for league in ("North", "South", "East", "West"):
        n = 900
        edge = rng.normal(0.25, 0.85, n)

        def chances(edge):
            home, away = expit(edge - 0.55), expit(-edge - 0.55)
            return np.column_stack([home, 1 - home - away, away])

        believed = edge + rng.normal(0, 0.2, n)
        if league == "East":
            believed[500:] = rng.normal(0.25, 0.85, n - 500)
        result = (rng.random(n)[:, None] > chances(edge).cumsum(axis=1)).sum(axis=1)
        model, odds = chances(believed).round(3), (1 / (1.05 * chances(edge))).round(2).clip(1.01)
        parts.append(
            {
                "date": dates("2024-08-03", np.arange(n) // 10 * 7),
                "league": [league] * n,
                "match": [f"{league[0]}{at + 1:03}" for at in range(n)],
                **{name: model[:, at] for at, name in enumerate(("home", "draw", "away"))},
                **{f"odds_{name}": odds[:, at] for at, name in enumerate("HDA")},
                "result": np.array(list("HDA"))[result].tolist(),
            }
        )
    return pl.concat(map(pl.DataFrame, parts)).sort("date", "match")


def patients(rng):
    """Two models' five-year risks of relapse, with censoring, other deaths and gaps."""
    n = 1200
    known, marker = rng.normal(0, 0.7, n), rng.normal(0, 0.55, n)
    hazard = 0.00019 * np.exp(known + marker)
    times = [rng.uniform(500, 4200, n), rng.exponential(1 / hazard), rng.exponential(24_000, n)]

    def risk(hazard, days):
        total = hazard + 1 / 24_000
        return (hazard / total * (1 - np.exp(-total * days))).round(3)

    enrolled = rng.integers(0, 900, n)
    table = pl.DataFrame(
        {
            "patient": [f"P{at + 1:04}" for at in range(n)],
            "site": rng.choice(["A", "B", "C"], n).tolist(),
            "predicted_on": dates("2012-01-02", enrolled),
            "labs_on": dates("2012-01-02", enrolled - rng.integers(1, 30, n)),
            "old_risk": risk(0.00028 * np.exp(known), 1825),
            "new_risk": risk(hazard, 1825),
            "new_risk_2y": risk(hazard, 730),
            "days": np.ceil(np.min(times, axis=0)).astype(int),
            "status": np.array(["censored", "relapse", "died"])[np.argmin(times, axis=0)].tolist(),
        }
    )
    for column, gaps in (("new_risk", 24), ("status", 9)):
        table[rng.choice(n, gaps, replace=False), column] = None
    return table


def grades(rng):
    """Count rows: borrowers and defaults per rating grade and year."""
    rates = {"A": 0.001, "B": 0.004, "C": 0.012, "D": 0.04, "E": 0.15}
    rows = []
    for year in range(2004, 2025):
        cycle = np.exp(rng.normal(-0.05, 0.35))
        for grade, rate in rates.items():
            total = int(rng.integers(150, 900))
            rows.append((year, grade, rate, int(rng.binomial(total, rate * cycle)), total))
    return pl.DataFrame(rows, ["year", "grade", "pd", "defaults", "total"], orient="row")


def tournament(rng):
    """Twelve forecasters on 120 questions, with updates. The stronger pick harder questions."""
    questions, people = 120, 12
    clarity, opened = rng.uniform(0.3, 2.6, questions), np.sort(rng.integers(0, 300, questions))
    log_odds = clarity * rng.choice([-1, 1], questions)
    happened = rng.random(questions) < expit(log_odds)
    rows = []
    for person, noise in zip(rng.permutation(people), np.linspace(0.2, 2.2, people), strict=True):
        taste = expit((noise - 1.2) * (clarity - 1.4) * 1.5 + 0.8)
        for at in np.flatnonzero(rng.random(questions) < taste):
            for day in np.sort(rng.choice(55, rng.integers(1, 4), replace=False)):
                belief = log_odds[at] + rng.normal(0, noise * (1 - day / 120))
                issued, due = dates("2025-01-01", [opened[at] + day, opened[at] + 60])
                prob = float(np.clip(round(expit(belief), 2), 0.01, 0.99))
                rows.append(
                    (f"Q{at + 1:03}", f"F{person + 1:02}", issued, due, prob, int(happened[at]))
                )
    names = ["question", "forecaster", "issued", "due", "prob", "outcome"]
    return pl.DataFrame(rows, names, orient="row").sort("issued", "question", "forecaster")


def hub(rng):
    """A season of weekly admissions in the hubverse layout. One model joins late."""
    weeks, places = dates("2025-10-04", np.arange(13) * 7), ["01", "02", "US"]
    levels = {0.025: -1.96, 0.1: -1.282, 0.25: -0.674, 0.5: 0, 0.75: 0.674, 0.9: 1.282, 0.975: 1.96}
    wave = np.array([3.5, 4.0, 4.6]) + 1.2 * np.sin(np.arange(13) / 4)[:, None]
    truth = np.exp(wave + rng.normal(0, 0.1, wave.shape)).round()
    task = ["reference_date", "horizon", "target", "target_end_date", "location"]
    models = {"hub-baseline": (0.4, 0.4), "north-seir": (0.12, 0.16), "south-trend": (0.25, 0.12)}
    for model, (error, spread) in models.items():
        for week in range(3 if model == "south-trend" else 0, 12):
            rows = [
                (weeks[week], ahead, "admissions", weeks[week + ahead], place, "quantile", level, x)
                for ahead in range(2)
                for place, centre in zip(places, rng.normal(wave[week + ahead], error), strict=True)
                for level, z in levels.items()
                for x in [round(float(np.exp(centre + spread * z)), 1)]
            ]
            table = pl.DataFrame(
                rows, [*task, "output_type", "output_type_id", "value"], orient="row"
            )
            yield f"model-output/{model}/{weeks[week]}-{model}.csv", table
    seen = [
        ("admissions", weeks[w], p, truth[w, at]) for w in range(12) for at, p in enumerate(places)
    ]
    names = ["target", "target_end_date", "location", "oracle_value"]
    yield "target-data/oracle-output.csv", pl.DataFrame(seen, names, orient="row")


def contest(rng):
    """A long table of questions with two or three options, and their outcomes in another."""
    answers, questions = [], []
    for number in range(1, 41):
        options = list("abc")[: rng.integers(2, 4)]
        chances = rng.dirichlet(np.full(len(options), 0.7))
        outcome = str(rng.choice(options, p=chances)) if number < 39 else None
        questions.append((f"Q{number:02}", str(rng.choice(["economy", "sport"])), outcome))
        for name, sharpness in (("Ada", 40), ("Bo", 6), ("Cy", 2)):
            percent = rng.multinomial(100, rng.dirichlet(0.5 + sharpness * chances))
            answers += [
                (f"Q{number:02}", name, *one) for one in zip(options, percent / 100, strict=True)
            ]
    yield "answers.csv", pl.DataFrame(answers, ["question", "name", "option", "prob"], orient="row")
    yield "questions.csv", pl.DataFrame(questions, ["id", "topic", "outcome"], orient="row")


if __name__ == "__main__":
    for seed, make in enumerate((hub, contest), 100):
        for name, table in make(np.random.default_rng(seed)):
            (path := HERE / make.__name__ / name).parent.mkdir(parents=True, exist_ok=True)
            table.write_csv(path)
    for seed, make in enumerate((forecasts, rain, football, patients, grades, tournament, demand)):
        table = pl.DataFrame(make(np.random.default_rng(seed)))
        table.write_csv(HERE / f"{make.__name__}.csv")
