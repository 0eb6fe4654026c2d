"""For every kind of forecast, the result depends on the rows alone: not on batches, on the order of
files, or on the other groups."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import brierly
from tests.alike import assert_alike

ROWS = 90
KINDS = {
    "event": {"prob": ["p", "r"], "outcome": "won"},
    "count rows": {"prob": ["p", "r"], "events": "events", "total": "total"},
    "categories": {
        "prob": ["one:a=p,b=pb,c=pc", "two:a=pc,b=pb,c=p"],
        "outcome": "label",
        "ordered": True,
    },
    "ensemble": {"members": ["x:lo,mid,far", "z:lo,far"], "outcome": "y"},
    "normal": {"mean": ["mid", "lo"], "sd": ["sd", "sd"], "outcome": "y"},
    "quantiles": {
        "quantiles": ["x:.1=lo,.5=mid,.9=hi", "z:.1=lo,.5=lo2,.9=hi"],
        "outcome": "y",
        "log_scale": True,
    },
}
DESIGNS = [
    {},
    {"weight": "w"},
    {"cluster": "site"},
    {"time": "day"},
    {"cluster": "site", "weight": "w"},
]


def untidy(seed):
    """As text, with decimal commas, percent signs, gaps, spaces and mixed letter case. Only a few
    cells show the order of day and month, and which mark is the decimal one."""
    rng = np.random.default_rng(seed)
    p, mid = expit(rng.normal(size=ROWS)).round(2), rng.uniform(5, 9, ROWS).round(1)
    rest, total = ((1 - p) / 3).round(2), rng.integers(1, 30, ROWS)

    def typed(values):
        cells = np.array([f"{value:g}".replace(".", ",") for value in values], object)
        cells[rng.random(ROWS) < 0.03] = rng.choice(["", "NA"])
        return cells.tolist()

    def spelled(labels):
        return [rng.choice([label, label, label.upper(), f" {label}"]) for label in labels]

    numbers = {"pb": rest, "pc": 1 - p - rest, "p": p, "lo": mid - 1, "lo2": mid - 0.5, "mid": mid}
    numbers |= {"hi": mid + 1.5, "sd": 0.5 + p, "y": (mid + rng.normal(size=ROWS)).round(1)}
    numbers |= {"total": total, "events": rng.binomial(total, p)}
    return pl.DataFrame(
        {name: typed(values) for name, values in numbers.items()}
        | {
            "r": [f"{share}%" for share in rng.integers(1, 100, ROWS)],
            "won": spelled(np.where(rng.random(ROWS) < p, "yes", "no")),
            "label": spelled(rng.choice(["a", "b", "c"], ROWS)),
            "w": [*rng.choice(["1,250", "2"], ROWS - 1), "1,5"],
            "region": spelled(rng.choice(["east", "north", "west"], ROWS)),
            "site": spelled([f"s{at}" for at in rng.integers(0, 25, ROWS)]),
            "day": [f"{day:02}/03/2025" for day in [*rng.integers(1, 13, ROWS - 1), 13]],
        }
    ).with_columns(far="hi")


def numbers_of(result):
    """Without the spelling of groups, which is the first one met, and what only memory gives."""
    found = result.to_dict()
    for record in (*found["results"], *found.get("pairs", ())):
        record["group"] = {name: label.lower() for name, label in record["group"].items()}
        record.pop("confidence_sequence", None)
    return {key: found.get(key) for key in ("rows", "results", "pairs", "coverage", "thresholds")}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6)
@given(
    seed=st.integers(0, 999),
    design=st.sampled_from(DESIGNS),
    verb=st.sampled_from([brierly.score, brierly.compare]),
    batch_rows=st.integers(8, 100),
    order=st.permutations(range(3)),
)
def test_memory_batches_and_any_order_of_files_agree(
    tmp_path_factory, kind, seed, design, verb, batch_rows, order
):
    folder, table = tmp_path_factory.mktemp("files"), untidy(seed)
    for at, part in enumerate(table.iter_slices(ROWS // 3)):
        part.write_csv(folder / f"{at}.csv", separator=";")
    table.write_csv(folder / "all.csv", separator=";")
    options = KINDS[kind] | design | {"by": "region", "simulations": 19}
    wanted, files = (
        numbers_of(verb(folder / "all.csv", **options)),
        [folder / f"{at}.csv" for at in order],
    )
    assert_alike(numbers_of(verb(files, **options)), wanted, 1e-8)
    assert_alike(numbers_of(verb(files, batch_rows=batch_rows, **options)), wanted, 1e-8)


@pytest.mark.parametrize("design", DESIGNS[::2] + DESIGNS[3:4], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_each_group_is_scored_as_if_alone(kind, design, tmp_path):
    untidy(1).write_csv(path := tmp_path / "all.csv", separator=";")
    options = KINDS[kind] | design | {"simulations": 19, "date_order": "dmy", "decimal": ","}
    together = numbers_of(brierly.compare(path, by="region", **options))
    alone = numbers_of(brierly.compare(path, where="lower(trim(region)) = 'north'", **options))
    # Holm's adjustment, and what follows from it, counts the groups.
    apart = dict.fromkeys(("adjusted_p_value", "calibration_adjusted_p", "verdict", "more_events"))
    apart["group"] = {}
    for records in ("results", "pairs"):
        own = [one | apart for one in together[records] if one["group"] == {"region": "north"}]
        assert_alike(own, [one | apart for one in alone[records]], 1e-8)


@pytest.mark.parametrize("named", [{"time": "day"}, {"cluster": "match", "time": "day"}])
def test_a_long_table_in_order_of_date_is_scored_as_the_same_rows_in_short_batches(named):
    rng, match = np.random.default_rng(0), np.arange(140_000) // 5
    prob = rng.integers(1, 10, len(match)) / 10
    columns = {"p": prob, "y": rng.random(len(match)) < prob, "w": rng.random(len(match))}
    table = pl.DataFrame(columns | {"match": match, "day": match // 100, "g": match // 7 % 2})
    asked = {"prob": "p", "outcome": "y", "weight": "w", "by": "g", "simulations": 0} | named
    whole, batched = (brierly.score(table, **asked, batch_rows=rows) for rows in (None, 50_000))
    assert_alike(whole.to_dict()["results"], batched.to_dict()["results"], 1e-8)
