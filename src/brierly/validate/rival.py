"""One of a long table's forecasters as the baseline of all."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from brierly.cells.labels import keys_of, label_key
from brierly.errors import InputError, listed, quoted
from brierly.stats.arrays import Ints
from brierly.stats.ordering import ranks
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key


def code_of(who: Key, name: str) -> int:
    labels = [who.label(code) for code in range(len(who))]
    if name in labels:
        return labels.index(name)
    if (key := label_key(name)) in (keys := keys_of(labels)):
        return keys.index(key)
    close = get_close_matches(name[:100], labels[:5000], 1)
    raise InputError(
        f"--baseline {quoted(name)} is none of the forecasters."
        + (f" Did you mean {quoted(close[0])}?" if close else "")
        + f" They are {listed(map(quoted, labels))}.",
        code="no_such_forecaster",
        option="baseline",
    )


def with_rival_baseline(forecasts: Forecasts, name: str) -> Forecasts:
    """Each row's baseline is what that forecaster said of the same id, as it stood by then."""
    assert forecasts.forecaster is not None
    (column, values), *_ = forecasts.prob.items()
    is_rival = forecasts.forecaster.codes == code_of(forecasts.forecaster, name)
    rows = _standing(forecasts, np.flatnonzero(is_rival & forecasts.has_forecast(column)), name)
    each = forecasts.kind.as_baseline(values, forecasts.observed)
    baseline = np.concatenate([each, np.full((1, *each.shape[1:]), np.nan)])[rows]
    return replace(forecasts, baseline=baseline)


def _standing(forecasts: Forecasts, own: Ints, name: str) -> Ints:
    """For each row, the one of `own` that stood for its id, or -1."""
    assert forecasts.id is not None
    ids = forecasts.id.codes.astype(np.int64)
    own = own[~forecasts.id.blank[own]]
    if (counts := np.bincount(ids[own], minlength=len(forecasts.id))).max(initial=0) < 2:
        found = np.full(len(counts), -1)
        found[ids[own]] = own
        return np.asarray(found[ids])
    if forecasts.issued is None:
        row = int(own[counts[ids[own]].argmax()])
        raise InputError(
            f"{forecasts.place(row)}: the baseline, {quoted(name)}, has several forecasts of "
            f"{forecasts.id.described(row)}. Add --issued, or another --id that tells them apart.",
            code="option_needed",
            option="baseline",
        )
    times, count = ranks(np.nan_to_num(forecasts.issued.days, nan=-np.inf))
    moment = ids * count + times
    own = own[np.argsort(moment[own], kind="stable")]
    last = np.append(own, -1)[np.searchsorted(moment[own], moment, side="right") - 1]
    return np.where(ids[last] == ids, last, -1)
