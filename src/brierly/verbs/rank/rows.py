"""The rows that `rank` works on: one a forecast, each with its forecaster and question."""

from dataclasses import replace

import numpy as np

from brierly.errors import InputError
from brierly.evaluation.load import Loaded
from brierly.frozen import frozen
from brierly.options.rank import RankOptions
from brierly.stats.arrays import Floats, Ints
from brierly.stats.inference.partition import unit_codes
from brierly.stats.inference.units import BLOCKS
from brierly.stats.ordering import ranks, renumbered
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key
from brierly.validate.selection import select, window_ends
from brierly.verbs.compare.events import refuse_varying


@frozen(slots=True)
class Entrants:
    """`rows` is a long table. `replaced` holds the updates that never stood for any time."""

    loaded: Loaded[RankOptions]
    rows: Forecasts
    replaced: Forecasts

    @classmethod
    def of(cls, loaded: Loaded[RankOptions]) -> "Entrants":
        checked = loaded.checked
        every, selection = checked.everything, checked.selection
        if every.forecaster is not None:
            gone = selection.excluded.get("superseded", np.empty(0, np.intp))
            return cls(loaded, selection.used, every.take(gone))
        # Updates are chosen per forecaster, so a wide table is made long before they are.
        long = _long(every)
        cells = select(long, loaded.options, checked.today)
        replaced = np.isin(long.positions(), cells.excluded.get("superseded", []))
        open_rows = np.ones(len(every), bool)
        open_rows[cells.used.positions()] = False
        used, excluded = every.take(~open_rows), dict[str, Ints]()
        for reason, places in (*cells.excluded.items(), *selection.excluded.items()):
            if len(mine := np.unique(places[open_rows[places]])):
                excluded[reason] = np.union1d(excluded.get(reason, mine), mine)
                open_rows[mine] = False
        loaded = loaded.choosing(replace(selection, used=used, excluded=excluded))
        return cls(loaded, cells.used, long.take(replaced))

    @property
    def entrants(self) -> set[int]:
        """The code of every forecaster in the table, with or without a row that counts."""
        every = self.loaded.checked.everything
        if (who := every.forecaster) is None:
            return set(range(len(every.prob)))
        return set(np.flatnonzero(np.bincount(who.codes[~who.blank])).tolist())

    def without(self, forecasters: list[int]) -> Loaded[RankOptions]:
        """With the rows that only these forecasters had counted as left out."""
        if not forecasters:
            return self.loaded
        checked, selection = self.loaded.checked, self.loaded.checked.selection
        counts = np.zeros(len(checked.everything), bool)
        rows, used = self.rows.as_read(), selection.used.as_read()
        assert rows.forecaster is not None
        counts[rows.positions(~np.isin(rows.forecaster.codes, forecasters))] = True
        kept = counts[used.positions()]
        left_out = {"unranked": used.positions(~kept)}
        return self.loaded.choosing(selection.leaving_out(left_out, used=used.take(kept)))

    def losses(self, rows: Forecasts, rule: str) -> Floats:
        every = self.loaded.checked.everything
        if every.forecaster is not None:
            return rows.losses(rule=rule)
        assert rows.forecaster is not None
        loss, names = np.empty(len(rows)), list(every.prob)
        for code, own in rows.forecaster.rows_by_value():
            alone = replace(every, prob={names[code]: every.prob[names[code]]})
            loss[own] = alone.take(rows.positions(own)).losses(rule=rule)
        return loss

    def due(self, rows: Forecasts) -> Floats:
        """When each row's window closes; with no date for that, at its question's last forecast."""
        ends = window_ends(rows)
        if ends is not None and not np.isnan(ends).any():
            return ends
        assert rows.id is not None
        last, known = np.full((2, len(rows.id)), np.nan)
        for part in (rows, self.replaced):
            assert part.id is not None and part.issued is not None
            np.fmax.at(last, part.id.codes, part.issued.days)
        if ends is not None:
            np.fmax.at(known, rows.id.codes, ends)
        return np.asarray(np.where(np.isnan(known), last, known)[rows.id.codes])


def _long(wide: Forecasts) -> Forecasts:
    names = tuple(wide.prob)
    answered = [np.flatnonzero(wide.has_forecast(name)) for name in names]
    # Ensembles may differ in size, so their losses come from the wide table, and these values
    # serve only to tell a copy from an update.
    values = [
        wide.prob[name][at].reshape(len(at), wide.prob[name][0].size)
        for name, at in zip(names, answered, strict=True)
    ]
    widest = max(one.shape[1] for one in values)
    prob = np.concatenate([np.pad(one, ((0, 0), (0, widest - one.shape[1]))) for one in values])
    codes = np.repeat(np.arange(len(names)), [len(at) for at in answered])
    who = Key(codes, ("forecaster",), (names,), np.arange(len(names))[None])
    long = replace(wide, prob={}, others={}).take(np.concatenate(answered))
    return replace(long, prob={"prob": prob}, kinds={"prob": wide.kind}, forecaster=who)


def questions_of(rows: Forecasts) -> Ints:
    """Without ids, each row of a wide table is a question."""
    return rows.positions() if rows.id is None else rows.id.codes


def weights_of(rows: Forecasts) -> Floats | None:
    """Importance, times the cases of a count row or the censoring weight of its question."""
    factors = [values for values in (rows.weight, rows.total) if values is not None]
    if rows.follow_up is not None:
        question, count = renumbered(questions_of(rows))
        one = np.empty(count, np.intp)
        one[question] = np.arange(len(rows))
        # Each subject counts once towards the censoring curve, however many forecast them.
        ((name, prob),) = rows.prob.items()
        risk = np.bincount(question, prob.ravel()) / np.bincount(question)
        subjects = replace(rows.take(one), forecaster=None, prob={name: risk})
        weight = subjects.layout().weighed(np.ones(count))
        factors.append((weight if subjects.weight is None else weight / subjects.weight)[question])
    return np.prod(factors, axis=0) if factors else None


def losses_of(field: Entrants, rows: Forecasts, rule: str, weight: Floats | None) -> Floats:
    loss = field.losses(rows, rule)
    loss = loss if weight is None else np.where(weight > 0, loss, 0.0)
    if np.isinf(loss).any() and rows.forecaster is not None:
        row = int(np.isinf(loss).argmax())
        raise InputError(
            f"{rows.place(row)}: {rows.forecaster.described(row)} gave a probability of 0 to what "
            'happened, so the log loss is infinite. Rank by "brier", the default --rule.',
            code="infinite_loss",
            option="rule",
        )
    return loss


def units_of(rows: Forecasts) -> tuple[Ints | None, Ints | None]:
    """Each row's cluster and block of time, where those hold more than one question."""
    question, cluster = questions_of(rows), None
    if rows.cluster is not None and (rows.id is None or rows.cluster.columns != rows.id.columns):
        refuse_varying(rows, question, rows.cluster.codes, "--cluster")
        codes, count = renumbered(rows.cluster.codes)
        cluster = codes if count < renumbered(question)[1] else None
    if (dates := rows.dates) is None or np.isnan(dates).any():
        return cluster, None
    found = unit_codes(question if cluster is None else cluster, dates)
    if found is not None and found[2] == BLOCKS:
        block, count = found[:2]
    else:
        # Too few periods to join into blocks: each is one, with the units that end in it.
        unit = question if cluster is None else cluster
        latest = np.full(int(unit.max()) + 1, -np.inf)
        np.maximum.at(latest, unit, dates)
        block, count = ranks(latest[unit])
    return cluster, block if 1 < count < renumbered(question)[1] else None
