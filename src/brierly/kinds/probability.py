"""What forecasts of one event and of categories share: the Brier score and the tally."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from brierly.columns.limits import ROUNDING
from brierly.columns.names import Named
from brierly.columns.odds import are_odds, from_odds
from brierly.columns.values import Forecaster, refuse_doubtful_scale, values_of
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.kinds.base import Diagnostics, Fields, Given, Kind, Settings, Totals, Values
from brierly.kinds.tallied import Tallied
from brierly.options import Options, parse
from brierly.results.score import Entry, ScoreLine
from brierly.sources import Source, Table, label_key
from brierly.stats.arrays import Floats, Ints
from brierly.stats.calibration.bins import BinSums, subject_counts
from brierly.stats.comparison.paired_parts import Parts
from brierly.stats.inference.estimate import Estimate
from brierly.stats.inference.means import Means
from brierly.stats.inference.moments import Moments
from brierly.stats.inference.units import Units
from brierly.stats.sample import Cases, Sample, Scored, Scoring
from brierly.stats.tallies import sparse
from brierly.stats.tallies.condensing import condensed
from brierly.stats.tallies.tally import Tally


@frozen
class Probabilities(Kind):
    options: ClassVar = ("prob", "odds")
    rule_names: ClassVar = {
        "brier": ("Brier", "Brier score"),
        "log_loss": ("log loss", "log loss"),
        "rps": ("RPS", "RPS"),
    }

    @classmethod
    def aligned(
        cls, source: Source, given: list[Forecaster], options: Options
    ) -> tuple[list[Forecaster], tuple[str, ...] | None]:
        if options.follow_up:
            return _by_horizon(given, options.horizon), None
        categories = given[0].labels or None
        return [_in_order(one, categories) for one in given], categories

    @classmethod
    def read_as(cls, option: str, columns: int) -> str:
        return "odds" if option == "odds" else "probabilities" if columns > 1 else "probability"

    @property
    @abstractmethod
    def scoring(self) -> Scoring: ...

    @abstractmethod
    def entry_fields(self, events: list[Fields]) -> Fields:
        """From what was found for its event, or for each category."""

    def values(self, table: Table, one: Forecaster, options: Options) -> Values:
        found = Values(*values_of(table, one, options.percent, self.categories is not None))
        if not (options.names_forecasts or options.percent or options.logits):
            refuse_doubtful_scale(table, one.columns[0])
        return found

    def baseline_column(self, table: Table, rival: Forecaster, options: Options) -> Floats:
        if rival.holds == "odds" or (self.categories and are_odds(table, rival.columns)):
            table.remarks.append("The baseline is odds, with their margin removed.")
            prob, _ = from_odds(table, rival.columns)
            return prob if self.categories else prob[:, 0]
        return values_of(table, rival, options.percent, self.categories is not None)[0]

    def baseline_numbers(self, numbers: tuple[float, ...], options: Options) -> Floats:
        options.check_baseline_probabilities(numbers)
        if self.categories and abs(sum(numbers) - 1) > ROUNDING:
            message = f"The probabilities of --baseline add up to {sum(numbers):.6g}, not 1."
            raise InputError(message, code="bad_value", option="baseline")
        return np.array(numbers if self.categories else numbers[0])

    @property
    def events(self) -> int:
        return self.scoring.categories or 1

    @property
    def worst(self) -> dict[str, float]:
        return self.scoring.worst

    @property
    def scale(self) -> str | None:
        return self.scoring.scale

    def scored(self, cases: Cases, given: Given) -> Sample:
        """Until a forecaster joined, the baseline or an even forecast stands in."""
        prob = cases.of_source(given.forecast)
        baseline = None if given.baseline is None else cases.of_source(given.baseline)
        if (absent := cases.stands_in) is not None:
            prob[absent] = 1 / self.scoring.outcomes if baseline is None else baseline[absent]
        return Sample(prob, scoring=self.scoring, baseline=baseline, **cases.shared())

    def totals(self, rows: Scored, given: Given, settings: Settings) -> Totals:
        assert isinstance(rows, Sample)
        edges, cells = settings.summed_edges, settings.cells
        if cells and edges is not None and (found := condensed(rows, edges, cells)):
            return {"moments": found[2], "tallies": [found[0]], "bins": [found[1]]}
        if settings.sparse and edges is not None and sparse.suits(rows):
            few = sparse.tallies(rows, edges)
            binned = [BinSums.of(one, edges) for one in few]
            return {"moments": Moments.of_many_outcomes(rows), "tallies": few, "bins": binned}

        tallies = Tally.of_each(rows)
        bins = [BinSums.of(one, edges) for one in tallies]
        # Where probabilities repeat, the tally has the same moments in fewer rows.
        is_enough = not self.categories and rows.weight is None and rows.baseline is None
        is_shorter = is_enough and 4 * len(tallies[0]) < len(rows)
        moments = Moments.of_each(tallies[0].as_sample() if is_shorter else rows)
        totals: Totals = {"moments": moments, "tallies": tallies, "bins": bins}
        if rows.stands_in is not None:
            made = Tally.of_each(rows.made())
            totals |= {"made": made, "made_bins": [BinSums.of(one, edges) for one in made]}
        elif rows.follow_up is not None:
            importance, groups = rows.follow_up.importance, rows.segments
            totals["subjects"] = subject_counts(bins[0], rows, rows.follow_up.seen_out)
            totals["plain_mean"] = groups.dots(importance, rows.prob) / groups.sum(importance)
        return totals

    def means(self, totals: Totals, cases: Floats) -> Means:
        brier: Moments = totals["moments"]["brier"]
        own_rate = None if brier.has_rival else self.own_rate_losses(brier)
        return Means(totals["moments"], self.worst, cases, own_rate)

    def own_rate_losses(self, moments: Moments) -> Floats:
        """By outcome and group, the Brier loss of always forecasting the group's own rates."""
        rates = moments.outcome_weights / moments.weight
        return self.scoring.rules["brier"](rates.T if self.categories else rates[1])

    def diagnostics(
        self, totals: Totals, cases: Floats, units: Units, settings: Settings
    ) -> Diagnostics:
        return Tallied(totals, units, settings, self._factor, self.entry_fields)

    def parts(self, totals: Totals, slots: Ints | None, score: Floats) -> Parts:
        tallies = [one if slots is None else one.select(slots) for one in totals["tallies"]]
        return Parts.of(tallies, score, self._factor)

    @property
    def _factor(self) -> float:
        return 0.5 if self.scoring.halved else 1.0

    def centres(self, forecast: Floats) -> Floats:
        return forecast.reshape(len(forecast), -1).T

    def score_lines(self, entry: Entry) -> Iterator[ScoreLine]:
        lines = (
            (f"Brier ({entry.scale})", entry.brier, False),
            ("Brier, fair", entry.fair_brier, False),
            ("Skill", entry.skill, True),
            ("Skill within groups", entry.skill_within_groups, True),
            ("Log loss", entry.log_loss, False),
        )
        yield from (ScoreLine(name, found, is_share) for name, found, is_share in lines if found)
        if entry.rps:
            steps = self.scoring.outcomes - 1
            yield ScoreLine(f"RPS (0-{steps})", entry.rps)
            if steps > 1:
                note = f"RPS (0-1) is divided by {steps}" + (
                    ", as in football." if steps == 2 else "."
                )
                yield ScoreLine("RPS (0-1)", _divided(entry.rps, steps), note=note)
        if entry.auc:
            yield ScoreLine("AUC", entry.auc)


def _divided(found: Estimate, by: int) -> Estimate:
    parts = (found.value, found.low, found.high, found.se)
    value, low, high, se = (None if part is None else part / by for part in parts)
    return replace(found, value=value, low=low, high=high, se=se)


def _in_order(one: Forecaster, categories: tuple[str, ...] | None) -> Forecaster:
    if not one.labels and one.holds == "odds":
        raise InputError(
            "--odds needs the odds of every outcome, to remove the margin: "
            "--odds H=home_odds,D=draw_odds,A=away_odds.",
            code="bad_option",
            option="odds",
        )
    if len(one.labels) == 1:
        message = f"--{one.holds} names one category. Name all of them, or one plain column."
        raise InputError(message, code="bad_option", option=one.holds)
    column = dict(zip(map(label_key, one.labels), one.columns, strict=False))
    if set(column) != set(map(label_key, categories or ())):
        shown = [listed(map(quoted, labels or ())) or "none" for labels in (categories, one.labels)]
        raise InputError(
            f"Every forecaster needs the same categories. The first has {shown[0]}, "
            f"and {quoted(one.name)} has {shown[1]}.",
            code="other_categories",
            option=one.holds,
        )
    if categories is None:
        return one
    return replace(one, columns=tuple(column[label_key(label)] for label in categories), labels=())


def _by_horizon(given: list[Forecaster], horizons: tuple[float, ...]) -> list[Forecaster]:
    """Each forecaster with one column per horizon: a risk by one time is no risk by another."""
    if len(set(horizons)) < len(horizons):
        raise InputError(
            "A --horizon is given twice. Give each once.", code="repeated", option="horizon"
        )
    example = ",".join(f"{horizon:g}=COLUMN" for horizon in horizons)
    refusal = InputError(
        "Each --horizon needs its own probability column. Give one --prob for each, in the same "
        f"order, or for each forecaster --prob NAME:{example}.",
        code="bad_option",
        option="horizon",
    )
    if not any(one.labels for one in given) and len(horizons) > 1:
        columns = tuple(one.columns[0] for one in given)
        if not len(columns) == len(set(columns)) == len(horizons):
            raise refusal
        return [replace(given[0], name=Named(None, columns).title, columns=columns, is_named=False)]
    found = []
    for one in given:
        try:
            times = map(parse.number, one.labels) if one.labels else horizons[:1]
            column = dict(zip(times, one.columns, strict=True))
            found.append(replace(one, columns=tuple(column[at] for at in horizons), labels=()))
        except (KeyError, ValueError):
            raise refusal from None
    return found
