"""A verb's keywords, with those of a plan filled in and every departure from it flagged."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from brierly.columns.names import as_text
from brierly.errors import quoted
from brierly.frozen import frozen
from brierly.options import declared, flag_name
from brierly.options.audit import AuditOptions
from brierly.options.declare import OptionSet
from brierly.plan import Plan
from brierly.plan.tables import TABLES, on_minutes
from brierly.results.base import Finding


@frozen(slots=True)
class Asked:
    """`findings` are the departures from the plan. `typed` would repeat the job on their own."""

    keywords: Mapping[str, Any]
    typed: Mapping[str, Any]
    plan_sha256: str | None = None
    findings: tuple[Finding, ...] = ()
    plan: Plan | None = None


def asked(keywords: Mapping[str, Any], options_class: type[OptionSet]) -> Asked:
    given = keywords.get("plan")
    if given is None:
        return Asked(keywords, keywords)
    direct = {keyword: value for keyword, value in keywords.items() if value is not None}
    plan = Plan.given(given)
    in_scope = TABLES["options"] | (
        TABLES["audit"] if issubclass(options_class, AuditOptions) else {}
    )

    def fixed_by(one: Plan) -> dict[str, Any]:
        return {
            key: value for key, value in {**one.options, **one.audit}.items() if key in in_scope
        }

    merged = fixed_by(plan) | direct
    # No file holds a plan that was never saved, so the command spells out its options.
    typed = keywords if plan.is_saved else merged | {"plan": None}
    if (saved := plan if plan.is_saved else plan.changed_from) is None:
        return Asked(merged, typed, plan=plan)
    planned, actual = options_class.of(fixed_by(saved)), options_class.of(merged)
    names = [key for key in dict.fromkeys((*merged, *planned.given)) if key in in_scope]
    changed = {key: getattr(actual, key) for key in names}
    found = (*_overrides(planned, changed), *_redeclared(saved, plan), *on_minutes(plan.text))
    return Asked(merged, typed, saved.sha256, found, plan)


def _redeclared(saved: Plan, plan: Plan) -> Iterator[Finding]:
    for name, one in TABLES["worksheet"].items():
        before, now = getattr(saved.worksheet, name), getattr(plan.worksheet, name)
        if str(before).split() != str(now).split():
            yield _departure(f"The declaration {quoted(one.label_of(name))}", now, before)


def _departure(what: str, value: Any, fixed: Any) -> Finding:
    return Finding(
        "plan_override",
        "warning",
        f"{what} overrides the plan: {_shown(value)} in place of {_shown(fixed)}.",
        why="A choice made after seeing results can flatter them.",
        remedy="Report the planned result too, and say why this one differs.",
    )


def _overrides(planned: OptionSet, direct: Mapping[str, Any]) -> Iterator[Finding]:
    """What a plan leaves unsaid, it fixes at the default."""
    for keyword, value in direct.items():
        fixed = getattr(planned, keyword)
        if not fixed and declared(AuditOptions)[keyword].takes.sort == "file":
            continue  # Data that the plan does not name is no choice, as the forecasts are none.
        if keyword == "baseline":
            usual = getattr(type(planned), keyword) or "sample"  # The verb's own default.
            if fixed == value:
                continue
            fixed, value = usual if fixed in (None, "sample") else fixed, value or usual
        if _meaning(keyword, value) != _meaning(keyword, fixed):
            yield _departure(flag_name(keyword), value, fixed)


def _meaning(keyword: str, value: Any) -> Any:
    """The same for two spellings of one choice."""
    if keyword == "bins" and value == "auto":
        value = 10  # Finer bins under 10% show more, and cannot flatter.
    if keyword == "bins" and isinstance(value, int):
        return [edge / value for edge in range(value + 1)]
    if isinstance(value, tuple):
        each = [_meaning(keyword, one) for one in value]
        return sorted(each) if declared(AuditOptions)[keyword].any_order else each
    if keyword in ("training", "truth") and isinstance(value, str):
        return os.path.realpath(os.path.expanduser(value))
    if not isinstance(value, str | dict):
        return value
    text = as_text(value).strip().casefold()
    try:
        return float(text) if keyword == "baseline" else text
    except ValueError:
        return text


def _shown(value: Any) -> str:
    if value is None or value == ():
        return "none"
    if isinstance(value, tuple):
        return ", ".join(map(_shown, value[:12])) + (", …" if len(value) > 12 else "")
    if isinstance(value, str | dict):
        return quoted(as_text(value))
    return str(value).lower().removesuffix(".0")
