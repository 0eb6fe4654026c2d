"""The file of alerts that were reported already. docs/formats/seen.md gives its format."""

import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from brierly.errors import InputError, printable
from brierly.frozen import frozen
from brierly.journal import is_journal
from brierly.results.monitor import Alert
from brierly.writing import new_file

MARKER, FORMAT = "brierly_seen_alerts", 1
_KEPT = ("forecaster", "group", "kind", "start", "until")
_LARGEST = 100_000_000


@frozen(slots=True)
class Seen:
    """A late outcome can move an alert by some days, so one is known by overlap, not by date."""

    path: Path
    entries: list[dict[str, Any]]
    spans: dict[str, list[tuple[float, float]]]

    @classmethod
    def read(cls, path: Path) -> "Seen":
        name = printable(path)
        foreign = InputError(
            f"{name} is not a file of seen alerts, and was left as it is. Give --seen a new name.",
            code="bad_option",
            option="seen",
        )
        try:
            if not path.exists() or (path.is_file() and not path.stat().st_size):
                return cls(path, [], {})
            if not path.is_file() or path.stat().st_size > _LARGEST or is_journal(path):
                raise foreign
            whole = json.loads(path.read_bytes())
            if whole[MARKER] > FORMAT:
                raise InputError(
                    f"{name} is from a newer brierly. Upgrade brierly.",
                    code="newer_format",
                    option="seen",
                )
            spans: dict[str, list[tuple[float, float]]] = {}
            for entry in whole["alerts"]:
                spans.setdefault(_subject(entry), []).append(_span(entry))
            return cls(path, whole["alerts"], spans)
        except InputError:
            raise
        except OSError as error:
            raise InputError(
                f"Cannot read {name}: {error.strerror}.", code="unreadable", option="seen"
            ) from None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise foreign from None

    def __contains__(self, alert: Alert) -> bool:
        entry = _entry(alert)
        start, until = _span(entry)
        return any(start <= b and a <= until for a, b in self.spans.get(_subject(entry), ()))

    def add(self, alerts: Iterable[Alert], inputs: Iterable[Path]) -> None:
        """The earlier file stands until the new one is whole."""
        whole = {MARKER: FORMAT, "alerts": [*self.entries, *map(_entry, alerts)]}
        with new_file(self.path, inputs) as file:
            file.write(json.dumps(whole, indent=1).encode() + b"\n")


def _entry(alert: Alert) -> dict[str, Any]:
    return {name: getattr(alert, name) for name in _KEPT}


def _subject(entry: dict[str, Any]) -> str:
    kind = entry["kind"].replace("standing_fault", "calibration_drift")
    return json.dumps([entry["forecaster"], entry["group"], kind], sort_keys=True)


def _span(entry: dict[str, Any]) -> tuple[float, float]:
    return _number(entry["start"]), _number(entry["until"])


def _number(time: str) -> float:
    try:
        return float(time)
    except ValueError:
        return (datetime.fromisoformat(time.removesuffix("Z")) - datetime.min).total_seconds()
