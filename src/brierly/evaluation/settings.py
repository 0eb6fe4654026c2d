"""A verb's keywords, with those of a plan filled in and every departure from it flagged."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from brierly.columns.names import as_text
from brierly.errors import quoted
from brierly.options import declared, flag_name
from brierly.options.audit import AuditOptions
from brierly.options.declare import OptionSet
from brierly.plan import Plan
from brierly.plan.tables import TABLES
from brierly.results.base import Finding


@dataclass(frozen=True, slots=True)
class Asked:
    """`findings` are the departures from the plan."""

    keywords: Mapping[str, Any]
    plan_sha256: str | None = None
    findings: tuple[Finding, ...] = ()
    plan: Plan | None = None


def asked(keywords: Mapping[str, Any], options_class: type[OptionSet]) -> Asked:
    given = keywords.get("plan")
    if given is None:
        return Asked(keywords)
    direct = {keyword: value for keyword, value in keywords.items() if value is not None}
    checked = options_class.of(direct)
    plan = Plan.given(given)
    fixed, in_scope = dict(plan.options), set(TABLES["options"])
    if issubclass(options_class, AuditOptions):
        fixed, in_scope = fixed | dict(plan.audit), in_scope | set(TABLES["audit"])
    changed = {keyword: getattr(checked, keyword) for keyword in direct if keyword in in_scope}
    found = tuple(_overrides(options_class.of(fixed), changed))
    return Asked(fixed | direct, plan.sha256, found, plan)


def _overrides(planned: OptionSet, direct: Mapping[str, Any]) -> Iterator[Finding]:
    """What a plan leaves unsaid, it fixes at the default."""
    for keyword, value in direct.items():
        fixed = getattr(planned, keyword)
        if keyword == "baseline" and fixed in (None, "sample"):
            fixed = getattr(type(planned), keyword) or "sample"  # The verb's own default.
        if _meaning(keyword, value) != _meaning(keyword, fixed):
            yield Finding(
                "plan_override",
                "warning",
                f"{flag_name(keyword)} overrides the plan: {_shown(value)} in place of "
                f"{_shown(fixed)}.",
                why="A choice made after seeing results can flatter them.",
                remedy="Report the planned result too, and say why this one differs.",
            )


def _meaning(keyword: str, value: Any) -> Any:
    """The same for two spellings of one choice."""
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
        return ", ".join(map(_shown, value[:12])) + ", …" * (len(value) > 12)
    if isinstance(value, str | dict):
        return quoted(as_text(value))
    return str(value).lower().removesuffix(".0")
