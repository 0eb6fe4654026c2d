import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tournaments import SCENARIOS, expected_loss, fixed_effects, measure
from brierly.errors import InputError
from brierly.stats.ranking import rank_forecasters
from brierly.stats.ranking.shrinkage import Skills


def rank(table, **options):
    """Rank a forecasters-by-questions table of losses, with NaN where there is no answer."""
    table = np.asarray(table, dtype=float)
    who, what = np.nonzero(~np.isnan(table))
    per_row = {name: np.asarray(options[name])[what] for name in {"weight", "cluster"} & {*options}}
    return rank_forecasters(table[who, what], who, what, **{"worst": 1, **options, **per_row})


def by_code(ranking):
    return sorted(ranking.ranked, key=lambda entry: entry.forecaster)


def scores(ranking):
    return np.array([entry.adjusted.value for entry in by_code(ranking)])


def unshrunk(ranking):
    return np.array([entry.unshrunk for entry in by_code(ranking)])


def test_a_complete_design_gives_the_raw_mean_and_its_standard_error():
    table = np.random.default_rng(0).random((6, 40))
    ranking = rank(table)
    assert scores(ranking) == pytest.approx(table.mean(axis=1), abs=1e-12)
    se = [entry.adjusted.se for entry in by_code(ranking)]
    assert se == pytest.approx(table.std(axis=1, ddof=1) / np.sqrt(40))


def test_weights_count_in_a_complete_design_and_a_zero_drops_the_question():
    table, weight = np.random.default_rng(0).random((4, 10)), np.arange(10.0)
    ranking = rank(table, weight=weight)
    assert scores(ranking) == pytest.approx(np.average(table, axis=1, weights=weight))
    assert ranking.questions == 9


def test_copies_of_a_question_in_one_cluster_add_no_certainty():
    table = np.random.default_rng(1).random((5, 20))
    copied = rank(np.tile(table, 4), cluster=np.tile(np.arange(20), 4))
    for once, often in zip(rank(table).ranked, copied.ranked, strict=True):
        assert often.adjusted.low == pytest.approx(once.adjusted.low)
        assert often.adjusted.high == pytest.approx(once.adjusted.high)
    assert copied.clusters == 20


@pytest.mark.parametrize("clusters", [2, 5, 40])
def test_naming_clusters_narrows_no_interval(clusters):
    rng = np.random.default_rng(clusters)
    for _ in range(10):
        table = np.where(rng.random((6, 120)) < 0.8, rng.random((6, 120)), np.nan)
        plain, named = rank(table), rank(table, cluster=np.arange(120) % clusters, min_questions=2)
        for one, other in zip(by_code(plain), by_code(named), strict=True):
            assert other.adjusted.high - other.adjusted.low >= one.adjusted.high - one.adjusted.low


def test_one_cluster_gives_no_interval_and_rules_out_nobody():
    ranking = rank([[0.1] * 9, [0.9] * 9], cluster=[3] * 9)
    assert [(e.adjusted.low, e.could_be_first) for e in ranking.ranked] == [(None, True)] * 2


def test_a_tiny_tournament_is_ranked_and_ties_share_a_rank():
    ranking = rank([[0.3, 0.2, 0.1], [0.04, 0.01, 0.09], [0.1, 0.2, 0.3], [0.5, 0.3, 0.4]])
    assert [(e.forecaster, e.rank) for e in ranking.ranked] == [(1, 1), (0, 2), (2, 2), (3, 4)]


@pytest.mark.parametrize("worst", [1, None])
def test_identical_forecasters_could_all_be_first(worst):
    ranking = rank(np.zeros((3, 5)), worst=worst)
    assert [(entry.rank, entry.could_be_first) for entry in ranking.ranked] == [(1, True)] * 3


def test_those_who_cannot_be_compared_are_set_apart():
    table = np.full((8, 30), np.nan)
    table[:3, :12] = [[0.1], [0.2], [0.3]]
    table[3:5, 12:24] = 0.0
    table[6, 0] = table[7, 24:] = 0.0
    ranking = rank(table)
    assert scores(ranking) == pytest.approx([0.1, 0.2, 0.3])
    assert [(e.forecaster, e.questions, e.shared, e.reason) for e in ranking.unranked] == [
        (3, 12, 12, "not_linked"),
        (4, 12, 12, "not_linked"),
        (6, 1, 1, "too_few_questions"),
        (7, 6, 0, "too_few_questions"),
    ]
    assert not rank(table, min_questions=13).ranked


def test_the_default_minimum_counts_clusters():
    table = np.random.default_rng(0).random((5, 150))
    table[4, 15:] = np.nan
    assert not rank(table).unranked
    clustered = rank(table, cluster=np.arange(150) // 3)
    assert (clustered.min_questions, [e.forecaster for e in clustered.unranked]) == (30, [4])


def test_an_infinite_loss_is_refused():
    with pytest.raises(InputError, match="finite"):
        rank([[np.inf, 0.1], [0.1, 0.1]])


def test_the_unit_of_an_unbounded_loss_does_not_matter():
    game = SCENARIOS["unequal-records"](np.random.default_rng(0))
    small, large = (
        rank_forecasters(game.loss * unit, game.forecaster, game.question, worst=None).ranked
        for unit in (1e-9, 1e6)
    )
    assert [(e.rank, e.could_be_first) for e in small] == [
        (e.rank, e.could_be_first) for e in large
    ]
    assert [e.adjusted.high * 1e15 for e in small] == pytest.approx(
        [e.adjusted.high for e in large]
    )


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_any_small_design_accounts_for_everyone(seed, timed, clustered):
    rng = np.random.default_rng(seed)
    who, what, day = rng.integers(6, size=(3, rng.integers(40)), dtype=np.uint32)
    ranking = rank_forecasters(
        rng.random(len(who)),
        who,
        what,
        worst=1,
        issued=day.astype(float) if timed else None,
        cluster=what // 2 if clustered else None,
        min_questions=1,
    )
    assert sorted(e.forecaster for e in ranking.ranked + ranking.unranked) == sorted(set(who))
    for entry in ranking.ranked if ranking.clusters > 1 else ():
        assert 0 <= entry.adjusted.low <= entry.adjusted.value <= entry.adjusted.high <= 1
    assert all(entry.could_be_first for entry in ranking.ranked[:1])


def test_a_long_chain_of_links_is_solved():
    skill, table = np.linspace(0.1, 0.5, 200), np.full((200, 201), np.nan)
    for person in range(200):
        table[person, person : person + 2] = skill[person]
    assert unshrunk(rank(table, min_questions=1)) == pytest.approx(skill)


def test_those_on_time_get_their_time_average_however_often_they_repeat_themselves():
    def average(days, losses):
        who = np.tile([0] * len(days) + [1], 3)
        issued, loss = np.tile([*days, 0.0], 3), np.tile([*losses, 0.3], 3)
        what = np.repeat(np.arange(3), len(days) + 1)
        return scores(
            rank_forecasters(loss, who, what, worst=1, issued=issued, due=0 * issued + 10)
        )

    assert average([0, 8], [0.25, 0.05]) == pytest.approx([0.21, 0.3])
    assert average([9, 0, 3, 8, 8], [0.05, 0.25, 0.25, 0.7, 0.05]) == pytest.approx([0.21, 0.3])


def test_joining_when_the_answer_is_plain_does_not_win():
    game = SCENARIOS["late-updating"](np.random.default_rng(0))
    extra = {"issued": 19.9, "due": 20.0}
    ranking = rank_forecasters(
        np.append(game.loss, np.zeros(60)),
        np.append(game.forecaster, np.full(60, 30)),
        np.append(game.question, np.arange(60)),
        worst=1,
        **{name: np.append(game.options[name], np.full(60, extra[name])) for name in extra},
    )
    assert by_code(ranking)[30].raw == 0
    assert by_code(ranking)[30].rank > 3


def test_luck_does_not_lead():
    figures = measure("open-site", 10)
    assert figures["top ten: fixed effects"] < 0 < 0.005 < figures["top ten: rank"]
    assert figures["order: rank"] > figures["order: fixed effects"]


def test_the_spread_of_skill_is_recovered_from_noisy_scores():
    rng = np.random.default_rng(0)
    variance = rng.uniform(0.1, 4, 20_000)
    skills = Skills.of(rng.normal(5, np.sqrt(0.5 + variance)), variance)
    assert (skills.mean, skills.variance) == pytest.approx((5, 0.5), abs=0.04)


def test_long_records_on_unlike_questions_keep_the_best_and_cover():
    for scenario in "strong-take-hard-long", "mixed-tastes-long":
        figures = measure(scenario, 8)
        assert figures["best kept"] == 1
        assert min(figures["coverage"], figures["worse ruled out"]) > 0.93


def test_a_large_cluster_of_unlike_questions_cannot_go_wrong_as_one():
    figures = measure("eight-clusters", 10)
    assert figures["coverage"] > 0.93 and figures["width"] < 0.25


def test_the_simulations_truth_is_the_mean_loss():
    games = [SCENARIOS["complete"](np.random.default_rng(seed)) for seed in range(300)]
    means = np.mean([game.loss.reshape(30, -1).mean(axis=1) for game in games], axis=0)
    assert means == pytest.approx(games[0].truth, abs=0.005)
    assert expected_loss(0, 1) == pytest.approx(1 / 6)


def test_the_order_is_found_where_the_strong_take_hard_questions():
    figures = measure("strong-take-hard", 40)
    assert figures["order: raw"] < 0
    assert figures["order: rank"] >= figures["order: fixed effects"] - 0.001 > 0.85
    assert figures["best kept"] >= 0.95
    assert figures["worse ruled out"] > 0.4
    assert figures["coverage"] > 0.93


@pytest.mark.parametrize(
    "scenario",
    [
        "near-ties-few",
        "unequal-variances",
        "bold-rival",
        "clustered",
        "three-periods-unbounded",
        "one-answer-link",
        "dated-streaks",
        "dated-near-ties-few",
    ],
)
def test_the_best_is_kept_and_intervals_cover(scenario):
    figures = measure(scenario, 100)
    assert figures["best kept"] >= 0.95
    assert figures["coverage"] >= 0.92


@pytest.mark.parametrize("scenario", ["skip-hard", "late-updating", "always-late-once"])
def test_choosing_questions_or_times_earns_nothing(scenario):
    figures = measure(scenario, 25)
    assert figures["earned: raw"] > 0.04
    assert abs(figures["earned: rank"]) < 0.006


def test_the_recession_survey_agrees_with_least_squares(data):
    rows = pl.read_csv(data / "recession.csv", infer_schema_length=None)
    who, quarter, what = (
        rows.select(pl.struct(names).rank("dense") - 1).to_series().to_numpy()
        for names in (["ID"], ["DATE.FC.due"], ["DATE.FC.due", "FC.Horizon"])
    )
    loss = ((rows["Prob.Forecast"] - rows["gdp.first.recess"]) ** 2).to_numpy()
    ranking = rank_forecasters(loss, who, what, worst=1, cluster=quarter)
    assert len(ranking.ranked) + len(ranking.unranked) == 440
    effects = fixed_effects(loss, who, what)[[entry.forecaster for entry in by_code(ranking)]]
    # The survey's average answered everything, so its score is its raw mean.
    expected = effects - effects[0] + loss[who == 0].mean()
    assert unshrunk(ranking) == pytest.approx(np.maximum(expected, 0), abs=1e-6)
