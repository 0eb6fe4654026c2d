"""A summary as a file: a NumPy archive of arrays and one JSON header, with no pickled object."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.errors import InputError, printable
from brierly.evaluation.findings import Marked
from brierly.evaluation.ledger import Ledger
from brierly.results.base import plain
from brierly.stats.calibration.bins import BinSums
from brierly.stats.inference.moments import Moments
from brierly.stats.sample import Scoring
from brierly.stats.summary import Summary
from brierly.stats.tallies.tally import Tally
from brierly.validate.baselines import Baseline
from brierly.validate.roles import Roles
from brierly.verbs.batches.sums import Slot, Sums
from brierly.writing import new_file

FORMAT = 1
_KIND = "brierly summary"


@dataclass(frozen=True, slots=True)
class Contents:
    keywords: dict[str, Any]
    roles: Roles | None
    sums: Sums
    digest: str


def write(contents: Contents, path: Path) -> None:
    sums, slots = contents.sums, []
    arrays: dict[str, Any] = {}
    for at, (slot, summary) in enumerate(sums.summaries.items()):
        arrays |= {f"{at}/{rule}": moments.sums for rule, moments in summary.moments.items()}
        for label, (tally, bins) in enumerate(
            zip(summary.tallies, summary.bins or (), strict=True)
        ):
            arrays[f"{at}/{label}/tally"] = np.vstack([tally.prob, tally.sums])
            arrays[f"{at}/{label}/bins"] = np.vstack([bins.low, bins.high, bins.sums])
        infinite = {rule: moments.infinite for rule, moments in summary.moments.items()}
        shifts = [tally.shift for tally in summary.tallies]
        slots.append([slot, summary.scoring, summary.cases, infinite, shifts])
    header = {
        "kind": _KIND,
        "format": FORMAT,
        "options": contents.keywords,
        "roles": contents.roles and _stored_roles(contents.roles),
        "digest": contents.digest,
        "ledger": sums.ledger,
        "slots": slots,
        "unresolved": list(sums.unresolved.items()),
        "margins": list(sums.margins.items()),
        "certain_misses": sums.certain_misses,
    }
    arrays["header"] = np.frombuffer(json.dumps(plain(header)).encode(), np.uint8)
    with new_file(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read(path: Path) -> Contents:
    name = printable(path)
    try:
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["kind"] != _KIND:
                raise KeyError("kind")
            if header["format"] > FORMAT:
                raise InputError(f"{name} was saved by a newer brierly. Upgrade to open it.")
            return _contents(header, archive)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None
    except (LookupError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{name} is not a summary, or is damaged. Save it again.") from None


def _contents(header: dict[str, Any], archive: Any) -> Contents:
    summaries = {}
    for at, (slot, scoring, cases, infinite, shifts) in enumerate(header["slots"]):
        moments = {rule: Moments(archive[f"{at}/{rule}"], flag) for rule, flag in infinite.items()}
        tallies, bins = [], []
        for label, shift in enumerate(shifts):
            tally, binned = archive[f"{at}/{label}/tally"], archive[f"{at}/{label}/bins"]
            tallies.append(Tally(tally[0], tally[1:], shift))
            bins.append(BinSums(binned[0], binned[1], binned[2:]))
        summaries[_record(Slot, slot)] = Summary(Scoring(**scoring), cases, moments, tallies, bins)
    unresolved, margins = (
        {_record(Slot, slot): np.array(values) for slot, values in header[part]}
        for part in ("unresolved", "margins")
    )
    account = header["ledger"]
    ledger = _record(
        Ledger, account | {part: _marked(account[part]) for part in ("excluded", "flagged")}
    )
    sums = Sums(ledger, summaries, unresolved, margins, _marked(header["certain_misses"]))
    return Contents(
        header["options"], header["roles"] and _roles(header["roles"]), sums, header["digest"]
    )


def _stored_roles(roles: Roles) -> dict[str, Any]:
    """A summary holds no forecasts of a number, and so no threshold."""
    return {name: value for name, value in plain(roles).items() if name != "threshold"}


def _roles(stored: dict[str, Any]) -> Roles:
    baseline, outcome = stored["baseline"], stored["outcome"]
    rival = baseline["rival"] and _record(Forecaster, baseline["rival"])
    nested = {
        "forecasters": [_record(Forecaster, one) for one in stored["forecasters"]],
        "outcome": _record(Named, outcome) if isinstance(outcome, dict) else outcome,
        "baseline": _record(Baseline, baseline | {"rival": rival}),
        "keys": {role: tuple(columns) for role, columns in stored["keys"].items()},
        "threshold": None,
    }
    roles: Roles = _record(Roles, stored | nested)
    return roles


def _marked(stored: dict[str, Any]) -> dict[str, Marked]:
    return {name: _record(Marked, rows) for name, rows in stored.items()}


def _record(kind: Any, stored: dict[str, Any]) -> Any:
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()})
