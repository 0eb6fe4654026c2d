"""A summary as a file: a NumPy archive of arrays and one JSON header, with no pickled object."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.errors import InputError, printable
from brierly.evaluation.accumulator import CASES, Accumulator
from brierly.evaluation.findings import Marked
from brierly.evaluation.ledger import Ledger
from brierly.evaluation.recipe import Recipe, Track, edges_of
from brierly.evaluation.slots import Slot, SlotSums, View, caseless
from brierly.frozen import frozen
from brierly.kinds.base import Settings, Totals
from brierly.kinds.probability import Probabilities
from brierly.kinds.top_label import TOP_LABEL, has_top_label
from brierly.options import Options
from brierly.results.base import plain
from brierly.stats.calibration import low_bins
from brierly.stats.calibration.bins import BinSums
from brierly.stats.inference.moments import Moments
from brierly.stats.tallies.tally import Tally
from brierly.validate.baselines import BaselineRole
from brierly.validate.roles import Roles
from brierly.writing import new_file

FORMAT = 1
_OPTIONAL = ("label_counts", "as_fractions")
_KIND = "brierly summary"


@frozen(slots=True)
class Contents:
    keywords: dict[str, Any]
    roles: Roles | None
    sums: Accumulator
    digest: str


def write(contents: Contents, path: Path) -> None:
    sums, slots, margins = contents.sums, list[Any](), list[Any]()
    arrays: dict[str, Any] = {}
    edges = edges_of(Options.of(contents.keywords))
    for own in sums.views.values():
        for track in (key for key in own.totals if isinstance(key, Track)):
            totals, kind = own.totals[track], track.kind
            assert isinstance(kind, Probabilities)
            shown = [low_bins.shown(one, edges, may_split=False)[0] for one in totals["bins"]]
            top = totals[TOP_LABEL] if has_top_label(totals) else None
            for at, slot in enumerate(own.slots):
                named = _arrays(totals, shown, top, at).items()
                arrays |= {f"{len(slots)}/{name}": one for name, one in named}
                infinite = {rule: one.infinite[at] for rule, one in totals["moments"].items()}
                shifts, name = (
                    [tally.shifts[at] for tally in totals["tallies"]],
                    _named(track, slot),
                )
                slots.append([name, kind.scoring, own.totals[CASES][at], infinite, shifts])
                margins += [(name, totals["margins"][:, at])] if "margins" in totals else []
    header = {
        "kind": _KIND,
        "format": FORMAT,
        "options": contents.keywords,
        "roles": contents.roles and _stored_roles(contents.roles),
        "digest": contents.digest,
        "ledger": {
            key: one for key, one in plain(sums.ledger).items() if one or key not in _OPTIONAL
        },
        "slots": slots,
        "unresolved": [(_named(*key), one) for key, one in sums.unresolved.items()],
        "margins": margins,
        "certain_misses": sums.misses.get(None, {}),
    }
    arrays["header"] = np.frombuffer(json.dumps(plain(header)).encode(), np.uint8)
    with new_file(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _named(track: Track, slot: Slot) -> dict[str, Any]:
    name = slot[0] or track.column
    return {
        "key": [caseless(slot)[0] or name, *caseless(slot)[1:]],
        "group": slot[1:],
        "forecaster": name,
    }


def _arrays(totals: Totals, shown: list[BinSums], top: Totals | None, at: int) -> dict[str, Any]:
    found = {rule: moments.sums[..., at] for rule, moments in totals["moments"].items()}

    def of_bins(bins: BinSums) -> Any:
        own = bins.segments[at]
        return np.vstack([bins.low[own], bins.high[own], bins.sums[:, own]])

    for label, (tally, fine) in enumerate(zip(totals["tallies"], totals["bins"], strict=True)):
        cells = tally.group(at)
        found[f"{label}/tally"] = np.vstack([cells.prob, cells.sums])
        found[f"{label}/bins"] = of_bins(shown[label])
        if fine is not shown[label]:
            found[f"{label}/fine_bins"] = of_bins(fine)
    if top:
        cells = top["tally"].group(at)
        found[f"{TOP_LABEL}/tally"] = np.vstack([cells.prob, cells.sums])
        found[f"{TOP_LABEL}/bins"] = of_bins(top["bins"])
        found[f"{TOP_LABEL}/shift"] = cells.shifts
    return found


def read(path: Path) -> Contents:
    name = printable(path)
    try:
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["kind"] != _KIND:
                raise KeyError("kind")
            if header["format"] > FORMAT:
                raise InputError(
                    f"{name} was saved by a newer brierly. Upgrade to open it.", code="newer_format"
                )
            return _contents(header, archive)
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot read {name}: {error.strerror or error}.", code="unreadable"
        ) from None
    except (LookupError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name} is not a summary, or is damaged. Save it again.", code="damaged"
        ) from None


def _contents(header: dict[str, Any], archive: Any) -> Contents:
    options, roles = Options.of(header["options"]), header["roles"] and _roles(header["roles"])
    tracks = {one.column: one for one in Recipe.of(options, roles).tracks} if roles else {}

    def placed(name: dict[str, Any]) -> tuple[Track, Slot]:
        if options.forecaster:
            return next(iter(tracks.values())), (name["forecaster"], *name["group"])
        return tracks[name["forecaster"]], (None, *name["group"])

    margins = {placed(name): values for name, values in header["margins"]}
    members: dict[View, dict[Track, dict[Slot, int]]] = {}
    for at, (name, *_) in enumerate(header["slots"]):
        track, slot = placed(name)
        members.setdefault(View(len(slot) > 1), {}).setdefault(track, {})[slot] = at
    views = {}
    for view, by_track in members.items():
        slots = list(first := next(iter(by_track.values())))
        totals: dict[Any, Any] = {
            CASES: np.array([header["slots"][first[x]][2] for x in slots], float)
        }
        for track, places in by_track.items():
            settings = Recipe.of(options, roles).settings()
            totals[track] = _totals(header, archive, [places[slot] for slot in slots], settings)
            if (track, slots[0]) in margins:
                totals[track]["margins"] = np.array([margins[track, slot] for slot in slots]).T
        views[view] = SlotSums(slots, totals)
    unresolved = {
        (track, caseless(slot)): np.array(values)
        for name, values in header["unresolved"]
        for track, slot in [placed(name)]
    }
    account = header["ledger"]
    ledger = _record(
        Ledger, account | {part: _marked(account[part]) for part in ("excluded", "flagged")}
    )
    sums = Accumulator(ledger, views, unresolved, {None: _marked(header["certain_misses"])})
    return Contents(header["options"], roles, sums, header["digest"])


def _totals(header: dict[str, Any], archive: Any, places: list[int], settings: Settings) -> Totals:
    """One track's sums, from the stored slots in these places."""
    infinite, shifts = zip(*(header["slots"][at][3:] for at in places), strict=True)

    def each(name: str) -> list[Any]:
        return [archive[f"{at}/{name}"] for at in places]

    def tally(label: int | str) -> Tally:
        grids = [x[label] for x in shifts] if isinstance(label, int) else each(f"{label}/shift")
        own = zip(each(f"{label}/tally"), grids, strict=True)
        return Tally.stacked([Tally(one[0], one[1:], None, shift) for one, shift in own])

    def bins(label: int | str) -> BinSums:
        edges, fine = settings.edges, settings.summed_edges
        assert edges is not None and fine is not None
        if f"{places[0]}/{label}/fine_bins" in archive:
            return BinSums.between(fine, np.stack(each(f"{label}/fine_bins"), axis=1)[2:])
        found = BinSums.between(edges, np.stack(each(f"{label}/bins"), axis=1)[2:])
        return found if len(fine) == len(edges) else low_bins.refined(found, tally(label), fine)

    labels, top = range(len(shifts[0])), Totals()
    if f"{places[0]}/{TOP_LABEL}/tally" in archive:
        top[TOP_LABEL] = {"tally": tally(TOP_LABEL), "bins": bins(TOP_LABEL)}
    return top | {
        "moments": {
            rule: Moments(np.stack(each(rule), axis=-1), np.array([one[rule] for one in infinite]))
            for rule in infinite[0]
        },
        "tallies": list(map(tally, labels)),
        "bins": list(map(bins, labels)),
    }


def _stored_roles(roles: Roles) -> dict[str, Any]:
    """A summary holds no forecasts of a number, and so nothing that only they have."""

    def known(stored: Any) -> Any:
        if isinstance(stored, dict) and "holds" in stored:
            return {name: stored[name] for name in ("name", "columns", "holds", "is_named")}
        return stored

    stored = {
        name: value for name, value in plain(roles).items() if name not in ("threshold", "found")
    }
    baseline = stored["baseline"] | {"rival": known(stored["baseline"]["rival"])}
    if baseline["forecaster"] is None:
        del baseline["forecaster"]
    return stored | {"forecasters": list(map(known, stored["forecasters"])), "baseline": baseline}


def _roles(stored: dict[str, Any]) -> Roles:
    baseline, outcome = stored["baseline"], stored["outcome"]
    rival = baseline["rival"] and _record(Forecaster, baseline["rival"])
    nested = {
        "forecasters": [_record(Forecaster, one) for one in stored["forecasters"]],
        "outcome": _record(Named, outcome) if isinstance(outcome, dict) else outcome,
        "baseline": _record(BaselineRole, baseline | {"rival": rival}),
        "keys": {role: tuple(columns) for role, columns in stored["keys"].items()},
        "threshold": None,
    }
    roles: Roles = _record(Roles, stored | nested)
    return roles


def _marked(stored: dict[str, Any]) -> dict[str, Marked]:
    return {name: _record(Marked, rows) for name, rows in stored.items()}


def _record(kind: Any, stored: dict[str, Any]) -> Any:
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()})
