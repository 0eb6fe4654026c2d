from dataclasses import asdict, replace
from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.special import expit, logit

from benchmarks import alerts as sim
from brierly.errors import InputError
from brierly.stats.drift import calibration, watch, watch_forecasts, watch_losses
from brierly.stats.drift.budget import HORIZON, Budget, thresholds
from brierly.stats.drift.cusum import first_crossing
from brierly.stats.drift.dispersion import Discount, design_effects
from brierly.stats.drift.steps import Steps, latest_max, running


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def assert_same(left, right):
    assert len(left) == len(right)
    for one, other in zip(left, right, strict=True):
        first, second = asdict(one), asdict(other)
        assert len(first.pop("parts", ())) == len(second.pop("parts", ()))
        assert first == pytest.approx(second)


def test_crossing_matches_the_cusum_recursion(rng):
    for _ in range(10):
        gains, threshold = rng.normal(-0.2, 1, (3, 3000)), rng.uniform(13, 16, 3000)
        gains[:, 2500:] += 1
        best, step = np.full(3, -np.inf), 39
        while best.max() < 0:
            step += 1
            best = np.maximum(best, -threshold[step]) + gains[:, step]
        found = first_crossing(running(gains), threshold, 40)
        assert (found.step, found.line) == (step, best.argmax())


@pytest.mark.parametrize("prob", [[0.7, 0.3], [1, 0], [0.2, 0.5, 0.3], [0, 0.001, 0.999]])
def test_every_likelihood_ratio_is_a_fair_bet(prob):
    size = len(prob)
    forecasts, centre = (
        np.tile(np.array(prob, float)[:, None], size),
        np.full((size, size), 1 / size),
    )
    steps = Steps.of(np.arange(size, dtype=float))
    table = calibration.evidence(steps, forecasts, np.eye(size), np.ones(size), centre)
    np.testing.assert_allclose(np.exp(table[:, : calibration.TILTS]) @ prob, 1)


@pytest.mark.parametrize("counts", [[1], [1, 90, 3]])
@pytest.mark.parametrize("stagger", [0, 7, 1500, HORIZON])
def test_the_budget_is_never_overspent_however_groups_arrive(stagger, counts):
    times = [np.arange(HORIZON, dtype=float) + stagger * code for code in range(60)]
    budget = Budget.plan(times, True, 0.05, per_group=False)
    spent = 0
    for code, time in [*enumerate(times), (None, np.sort(np.concatenate(times)))]:
        steps = Steps.of(time)
        cases = steps.rows * np.resize(counts, len(steps.rows))
        spent += np.exp(-thresholds(steps.rows, cases, budget.per_row(code, steps.time))).sum()
    assert 0.03 < spent <= 0.05
    assert (np.diff(budget.in_group) < 0).all()


@pytest.mark.parametrize("make", [sim.binary, sim.three, sim.rare, sim.seasonal, sim.counts])
def test_false_alerts_are_rare(make):
    assert sim.alerted(sim.simulate(make, 80)) <= 0.05


@pytest.mark.parametrize(
    "name",
    [
        "12 years of grades, correlation 0.12",
        "the same, by grade",
        "400 rows a day, correlation 0.12",
        "20 rows an event, 4 events a day",
        "single rows, and batches of 50 with correlation 0.3",
        "1 to 3 rows a time, and batches of 400 with correlation 0.12",
        "200 rows a day, correlation 0.03",
        "growing by 3% a day from 3 rows, correlation 0.12",
        "lognormal sizes about 20, correlation 0.12",
        "a count row a day, whose forecast wanders",
        "7 count rows a day, whose forecasts wander together",
    ],
)
def test_outcomes_that_move_together_seldom_alert(name):
    assert sim.alerted(sim.simulate(sim.DEPENDENT[name], 60)) <= 0.10


def test_a_vast_step_buys_no_low_threshold():
    size = np.full(3, 1e6)
    assert thresholds(size, size, np.full(3, 0.05 / 5000)).min() == pytest.approx(np.log(50))


def test_losses_that_move_together_seldom_alert():
    assert sim.alerted(sim.simulate(sim.numeric_days, 40, sim.loss_alerts)) <= 0.05


@pytest.mark.parametrize(("start", "delay"), [(0, 4), (8, 1)])
def test_a_real_fault_in_large_steps_is_one_prompt_alert(start, delay):
    results = sim.simulate(partial(sim.years, count=20, correlation=0, shift=0.8, start=start), 30)
    assert sim.median_delay(results, start) == delay
    assert [len(alerts) for alerts in results].count(1) >= 27


def test_a_fault_shows_at_once_whenever_it_begins_in_a_growing_stream():
    for start in range(10, 48):
        make = partial(sim.varying, sizes=sim.growing_months, correlation=0, fault=sim.shifted)
        assert sim.median_delay(sim.simulate(partial(make, start=start), 1), start) <= 2


def test_one_burst_does_not_hide_a_later_fault():
    assert sim.median_delay(sim.simulate(sim.after_a_burst, 9), 24) <= 2


def test_one_count_row_a_month_shows_a_fault_in_whichever_month_it_begins(rng):
    month, cases = np.arange(60.0), np.full(60, 5000)
    for start in range(26, 50, 4):
        rate = rng.binomial(cases, np.where(month < start, 0.03, 0.065)) / cases
        alerts = watch_forecasts(np.full(60, 0.03), rate, month, None, cases * 1.0).alerts
        assert [(alert.start, alert.time) for alert in alerts] == [(start, start)]


def test_count_rows_that_go_flat_alert_as_soon_as_their_cases_would():
    results = sim.simulate(sim.flat_grades, 9)
    assert sim.median_delay(results, 24) == 1
    assert all(alert.time >= 24 for alerts in results for alert in alerts)


@pytest.mark.parametrize(("start", "size"), [(3, 500), *product(range(4, 10), (50, 500))])
def test_losses_that_break_early_alert_once(start, size):
    results = sim.simulate(partial(sim.numeric_break, start=start, size=size), 5, sim.loss_alerts)
    assert all(len(found) == 1 and start <= found[0].time <= 12 for found in results)


def test_losses_of_a_few_times_are_too_little_data(rng):
    loss, rival, time = sim.numeric_break(rng, start=24)
    for count in range(1, 5):
        first = time < count
        assert watch_losses(loss[first], rival[first], time[first]).sensitivity[0].too_little


def test_one_change_of_a_forecast_that_all_rows_share_is_not_going_flat(rng):
    time = np.repeat(np.arange(60.0), 300)
    prob = np.where(time < 20, 0.2, 0.25)
    alerts = watch_forecasts(prob, (rng.random(len(time)) < prob) * 1.0, time).alerts
    assert "flat" not in [alert.direction for alert in alerts]


def test_the_stated_delay_is_at_least_one_step():
    assert sensitivity_after([1000] * 30).failure_delay == 1000


def test_the_latest_maximum(rng):
    values = rng.random(100)
    expected = [values[max(at - 15, 0) : at + 1].max() for at in range(100)]
    assert latest_max(values, 16).tolist() == expected


def test_a_fault_still_shows_among_correlated_years():
    results = sim.simulate(partial(sim.years, count=40, shift=1.5, start=20), 30)
    assert sim.median_delay(results, 20) <= 6


def test_the_design_effect_of_copies_is_their_number(rng):
    errors = rng.normal(size=(20_000, 3))
    effects = design_effects(np.full(20_000, 15.0), 5 * errors.sum(1), 5 * (errors**2).sum(1))
    assert effects[:, -1] == pytest.approx([5, 5], rel=0.05)


def test_a_few_large_steps_are_too_little_data(rng):
    watch = watch_forecasts(*sim.years(rng, count=3, shift=2))
    assert not watch.alerts and watch.sensitivity[0].too_little


def sensitivity_after(sizes, correlation=0):
    stream = sim.varying(np.random.default_rng(0), lambda _: sizes, correlation)
    return watch_forecasts(*stream).sensitivity[0]


@pytest.mark.parametrize(("days", "too_little"), [(0, False), (1, True), (4, True), (9, False)])
def test_so_are_the_first_steps_after_a_leap_in_volume(days, too_little):
    assert sensitivity_after([20] * 200 + [1000] * days).too_little == too_little


@pytest.mark.parametrize("before", [[], [20] * 200])
@pytest.mark.parametrize("fault", [sim.ignored, sim.shifted])
def test_a_fault_that_is_still_taken_for_dependence_is_never_fine(rng, before, fault):
    for sound, faulty in product(range(1, 7), range(1, 10)):
        sizes = before + [1000] * (sound + faulty)
        found = watch_forecasts(
            *sim.varying(rng, lambda _, n=sizes: n, 0, fault, len(before) + sound)
        )
        assert found.alerts or (found.sensitivity[0].too_little and sound + faulty < 9)


def test_a_few_steps_that_agree_are_enough_data(rng):
    streams = (sim.varying(rng, lambda _: [1000] * 6, 0) for _ in range(50))
    assert sum(watch_forecasts(*one).sensitivity[0].too_little for one in streams) <= 4


def test_steps_without_any_error_are_enough_data(rng):
    _, outcome, time = sim.daily(rng, 20)
    assert not watch_forecasts(outcome, outcome, time).sensitivity[0].too_little


@pytest.mark.parametrize("last", [1, 30])
def test_a_small_last_step_hardly_moves_the_stated_delay(last):
    usual, then = (sensitivity_after([200] * 60 + more, 0.12) for more in ([], [last]))
    assert usual.failure_delay > 5 * sensitivity_after([1] * 4000).failure_delay
    assert then.failure_delay == pytest.approx(usual.failure_delay, rel=0.25)


def test_the_rounding_of_a_sum_of_weights_changes_no_discount(rng):
    cases, errors = rng.choice([1.0, 2, 4, 16, 64], 100), rng.normal(size=(1, 100))
    exact, *rounded = (
        Discount.of(cases * by, errors * cases, cases[None]) for by in (1, 1 - 1e-15, 1 + 1e-15)
    )
    assert all(np.array_equal(one.feared, exact.feared) for one in rounded)


def test_a_slight_standing_fault_is_tolerated():
    slight = partial(sim.binary, fault=partial(sim.stretched, by=0.92), start=0)
    assert sim.alerted(sim.simulate(slight, 80)) <= 0.10


def test_false_alerts_on_real_fixtures_are_rare(data):
    assert sim.alerted(sim.simulate(sim.soccer(data / "soccer.csv"), 20)) <= 0.05


@pytest.mark.parametrize(
    ("fault", "delay", "kind", "direction"),
    [
        (sim.ignored, 150, "calibration_drift", "overconfident"),
        (sim.shifted, 220, "calibration_drift", "too_low"),
        (partial(sim.shifted, by=-0.8), 220, "calibration_drift", "too_high"),
        (partial(sim.stretched, by=2.2), 400, "calibration_drift", "underconfident"),
        (sim.base_rate, 150, "skill_drop", "flat"),
        (sim.same_score, 150, "skill_drop", "flat"),
    ],
)
def test_a_change_is_one_prompt_alert_of_its_kind(fault, delay, kind, direction):
    results = sim.simulate(partial(sim.binary, fault=fault), 30)
    assert sim.median_delay(results) <= delay
    right = [[(a.kind, a.direction, a.ended is None) for a in run] for run in results]
    assert right.count([(kind, direction, True)]) >= 27
    assert np.median([abs(run[0].start - sim.CHANGE) for run in results]) < 60


def test_sizes_are_those_of_the_rows_named(rng):
    prob, outcome, time = sim.binary(rng, sim.shifted)
    losses = (prob - outcome) ** 2, (0.45 - outcome) ** 2
    (alert,) = watch_forecasts(prob, outcome, time, losses=losses).alerts
    rows = (time >= alert.start) & (time <= alert.time)
    assert alert.rows == rows.sum()
    assert alert.expected == pytest.approx(prob[rows].mean())
    assert alert.observed == pytest.approx(outcome[rows].mean())
    for skill, span in (alert.skill_since, rows), (alert.skill_before, time < alert.start):
        assert skill == pytest.approx(1 - losses[0][span].sum() / losses[1][span].sum())


def test_a_standing_fault_does_not_hide_a_later_failure(rng):
    prob, outcome, time = sim.binary(rng, partial(sim.shifted, by=0.6), start=0)
    (standing,) = watch_forecasts(prob, outcome, time).alerts
    assert (standing.kind, standing.start, standing.ended) == ("standing_fault", 0, None)
    outcome[2000:] = rng.random(2000) < expit(0.6 - logit(prob[2000:]))
    first, second = watch_forecasts(prob, outcome, time).alerts
    assert (first.time, second.kind) == (standing.time, "calibration_drift")
    assert 2000 < second.time < 2200


@pytest.mark.parametrize("fault", [sim.ignored, sim.base_rate])
def test_two_episodes_are_two_alerts(rng, fault):
    first, second = sim.binary(rng, fault, 1000, 1500), sim.binary(rng, fault)
    prob, outcome, _ = map(np.concatenate, zip(first, second, strict=True))
    over, going = watch_forecasts(prob, outcome, np.arange(8000.0)).alerts
    assert 1000 < over.time < 1500 < over.ended < 2500
    assert going.time > 6000 and going.ended is None


def test_the_wrong_category_is_named(rng):
    prob, outcome, time = sim.three(rng)
    outcome[2000:] = sim.draw(rng, prob[2000:] * [1, 2.5, 1])
    (alert,) = watch_forecasts(prob, outcome, time).alerts
    assert (alert.direction, alert.category) == ("too_low", 1)


@pytest.mark.parametrize("groups", [1, 2, 12])
def test_one_bad_group_is_one_alert(rng, groups):
    (alert,) = watch_forecasts(*sim.grouped(rng, groups, sim.ignored)).alerts
    assert alert.group == 0


def test_a_rate_per_group_alerts_sooner(rng):
    stream = sim.grouped(rng, 40, sim.ignored)
    shared, own = (watch_forecasts(*stream, per_group=flag).alerts for flag in (False, True))
    assert next(a.time for a in own if a.group == 0) < shared[0].time


def test_the_overall_stream_sees_what_small_groups_cannot(rng):
    (alert,) = watch_forecasts(*sim.binary(rng, sim.shifted), rng.integers(200, size=4000)).alerts
    assert (alert.group, alert.direction) == (None, "too_low")


def test_an_off_season_of_the_sharpest_group_is_no_drop(rng):
    sharp, blunt = (
        sim.binary(rng, x=sim.log_odds(rng, *x)) for x in [(1500, 1, 2), (4000, -1, 0.2)]
    )
    stream = map(np.concatenate, zip(sharp, blunt, strict=True))
    assert watch_forecasts(*stream, np.repeat([0, 1], [1500, 4000])).alerts == ()


@pytest.fixture
def troubled(rng):
    """Groups with different faults, which join one after another and have tied times."""
    faults = sim.ignored, sim.base_rate, sim.shifted, sim.unchanged, sim.shifted
    streams = [sim.binary(rng, fault, 600 * at % 2400, 3000) for at, fault in enumerate(faults)]
    prob, outcome, row = map(np.concatenate, zip(*streams, strict=True))
    group = np.repeat(np.arange(5), 4000)
    return prob, outcome, row // 8 + 60 * (4 - group), group


def test_nothing_depends_on_later_rows(troubled):
    whole = watch_forecasts(*troubled).alerts
    assert len(whole) >= 4
    for date in {alert.time + off for alert in whole for off in (-1, 0)} | {500, 700}:
        then = [
            alert if alert.ended is None or alert.ended <= date else replace(alert, ended=None)
            for alert in whole
            if alert.time <= date
        ]
        assert_same(watch_forecasts(*(part[troubled[2] <= date] for part in troubled)).alerts, then)


def test_nor_does_the_discount_among_steps_of_unlike_sizes(rng):
    prob, outcome, _ = sim.binary(rng, sim.shifted, 3000)
    time = np.arange(200.0).repeat(rng.choice([1, 2, 5, 30, 200], 200))[: len(prob)]
    (alert, *_) = watch_forecasts(prob, outcome, time).alerts
    assert alert.time >= time[3000]
    for late in (-1, 0):
        known = time <= alert.time + late
        then = watch_forecasts(prob[known], outcome[known], time[known]).alerts
        assert_same(then, [replace(alert, ended=None)] * (late == 0))


def test_groups_add_up_alike_on_a_long_clock(monkeypatch, troubled):
    short = watch_forecasts(*troubled)
    monkeypatch.setattr(watch, "BLOCK", 0)
    assert watch_forecasts(*troubled) == short


def test_the_order_of_rows_does_not_matter(rng, troubled):
    order = rng.permutation(len(troubled[0]))
    shuffled = watch_forecasts(*(part[order] for part in troubled))
    assert_same(shuffled.alerts, watch_forecasts(*troubled).alerts)
    assert_same(shuffled.sensitivity, watch_forecasts(*troubled).sensitivity)


def test_count_rows_weigh_as_their_cases(rng):
    prob, share, time, _, cases = sim.counts(rng, sim.shifted, rows=200)
    (alert,) = watch_forecasts(prob, share, time, None, cases).alerts
    assert (alert.kind, alert.start, alert.time) == ("calibration_drift", 20, 20)
    assert alert.observed == pytest.approx(np.average(share[100:105], weights=cases[100:105]))


@pytest.mark.parametrize("make", [sim.binary, sim.rare])
@pytest.mark.parametrize("row", [0, 1, 2000])
def test_a_certain_wrong_forecast_does_not_alert_alone(rng, make, row):
    prob, outcome, time = make(rng)
    prob[row], outcome[row] = 0, 1
    prob[3000], outcome[3000] = 1, 0
    assert watch_forecasts(prob, outcome, time).alerts == ()


def test_many_certain_wrong_forecasts_do(rng):
    prob, outcome, time = sim.binary(rng)
    prob[2000:2020] = 1 - outcome[2000:2020]
    assert 2000 < watch_forecasts(prob, outcome, time).alerts[0].time < 2020


@pytest.mark.parametrize("said", [0.0, 0.3, 1.0])
def test_a_constant_forecast_has_no_skill_to_lose(rng, said):
    watch = watch_forecasts(np.full(900, said), rng.random(900) < said, np.arange(900.0))
    assert watch.alerts == ()
    assert watch.sensitivity[0].failure_delay is None


def test_losses_alone_show_a_drop_but_not_a_dry_season():
    results = sim.simulate(partial(sim.numeric, fall_back_from=2000), 20, sim.loss_alerts)
    assert sim.median_delay(results) <= 150
    (alert,) = results[0]
    assert (alert.kind, alert.direction) == ("skill_drop", "worse")
    assert alert.expected == pytest.approx(1 - 0.5**0.5, abs=0.05)
    assert alert.observed == pytest.approx(0, abs=0.1)
    assert sim.alerted(sim.simulate(partial(sim.numeric, dry=0.2), 40, sim.loss_alerts)) <= 0.05


def test_a_baseline_that_catches_up_is_a_drop_in_skill(rng):
    prob, outcome, time = sim.binary(rng)
    losses = (prob - outcome) ** 2, (np.where(time < 2000, 0.45, prob) - outcome) ** 2
    (alert,) = watch_forecasts(prob, outcome, time, losses=losses).alerts
    assert (alert.kind, alert.direction) == ("skill_drop", "worse")


def test_the_stated_delay_is_the_simulated_one(rng):
    (sensitivity,) = watch_forecasts(*sim.binary(rng)).sensitivity
    simulated = sim.median_delay(sim.simulate(partial(sim.binary, fault=sim.ignored), 80))
    assert sensitivity.failure_delay == pytest.approx(simulated, rel=0.25)


def test_short_groups_have_too_little_data(rng):
    watch = watch_forecasts(*sim.binary(rng), np.repeat([0, 3, 4], [3959, 40, 1]))
    found = [
        (sensitivity.group, sensitivity.rows, sensitivity.too_little)
        for sensitivity in watch.sensitivity
    ]
    assert found == [(None, 4000, False), (0, 3959, False), (3, 40, True), (4, 1, True)]


def test_no_rows_and_a_bad_rate(rng):
    none = np.empty(0)
    assert (
        watch_forecasts(none, none, none).sensitivity
        == watch_losses(none, none, none).sensitivity
        == ()
    )
    with pytest.raises(InputError, match="between 0 and 1"):
        watch_forecasts(*sim.binary(rng), rate=5)
