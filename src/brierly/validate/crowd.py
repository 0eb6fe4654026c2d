"""The crowd as one more forecaster, and for each of the rest the crowd of the others."""

from dataclasses import replace

import numpy as np

from brierly.errors import InputError
from brierly.options import Options
from brierly.sources import label_key
from brierly.stats.arrays import Floats, Ints
from brierly.stats.scores import crowd
from brierly.validate.forecasts import Forecasts

NAME = "crowd"


def entered(rows: Forecasts, options: Options) -> Forecasts:
    """A wide table with the crowd's column. A long one gains its name, and later its rows."""
    who = rows.forecaster
    names = list(rows.prob) if who is None else who.names[0]
    if NAME in map(label_key, names):
        message = f'A forecaster is already called "{NAME}". Rename them, or leave out --crowd.'
        raise InputError(message, code="option_clash", option="crowd")
    if len(names) < 2 or (who is not None and rows.id is None):
        raise InputError(
            "A crowd needs at least two forecasters. Give --prob for each one's column or, for a "
            "long table, --forecaster and --id.",
            code="too_few_forecasters",
            option="crowd",
        )
    rows = replace(rows, against_others=options.baseline == NAME)
    if who is not None:
        parts = np.append(who.parts, [[len(names)]], axis=1)
        return replace(rows, forecaster=replace(who, names=((*names, NAME),), parts=parts))
    values, is_median = np.stack(list(rows.prob.values())), options.crowd == "median"
    everyone, others = rows.kind.pooled(crowd.pooled(values, is_median), is_median), {}
    for at, name in enumerate(names):
        rest = rows.kind.pooled(crowd.pooled(np.delete(values, at, 0), is_median), is_median)
        others[name] = np.where(np.isnan(rest), values[at], rest)
    # One forecast alone makes no crowd.
    everyone[(~np.isnan(values)).sum(axis=0) < 2] = np.nan
    prob, kinds = rows.prob | {NAME: everyone}, rows.kinds | {NAME: rows.kind}
    return replace(rows, prob=prob, kinds=kinds, others=others | {NAME: everyone})


def with_rows(rows: Forecasts, options: Options, moment: Floats | None = None) -> Forecasts:
    """A long table's rows, and after them the crowd's: one at each `moment` of each question that
    two or more answered, or else one for the question. Each takes its details from the last row."""
    who, ((name, values),) = rows.forecaster, rows.prob.items()
    assert who is not None and rows.id is not None
    if not len(rows):
        return rows
    question, is_median = rows.id.codes, options.crowd == "median"
    moment = np.zeros(len(rows)) if moment is None else np.nan_to_num(moment, nan=-np.inf)
    found = crowd.over_time(question, who.codes, moment, values.reshape(len(rows), -1), is_median)
    everyone, others = (
        rows.kind.pooled(one.reshape(values.shape), is_median)
        for one in (found.everyone, found.others)
    )
    last = np.empty(len(rows.id), np.intp)
    last[question] = np.arange(len(rows))
    _refuse_personal(rows, last[question])
    is_shared = np.bincount(question, who.codes != who.codes[last[question]]) > 0
    closing = found.closing[is_shared[question[found.closing]]]
    both = rows.take(np.append(np.arange(len(rows)), closing))
    codes = np.append(who.codes, np.full(len(closing), len(who) - 1))
    return replace(
        both,
        prob={name: np.concatenate([values, everyone[closing]])},
        others={name: np.concatenate([others, everyone[closing]])},
        forecaster=replace(who, codes=codes),
        derived=np.arange(len(both)) >= len(rows),
    )


def _refuse_personal(rows: Forecasts, same_question: Ints) -> None:
    details = {"by": rows.group.codes if rows.group else None, "weight": rows.weight}
    for option, values in details.items():
        if values is not None and (differs := values != values[same_question]).any():
            row = differs.argmax(0, keepdims=True)
            raise InputError(
                f"{rows.place(int(row[0]))}: --{option} differs within one id, so the "
                f"crowd has none. Leave out --{option}, or choose its members with --where.",
                code="option_clash",
                option=option,
                rows=rows.row_numbers(row),
            )
