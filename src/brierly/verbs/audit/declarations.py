"""The plan's declarations: checked where the data can speak, and otherwise only listed."""

import re
from collections.abc import Iterator
from math import isclose

import numpy as np

from brierly.errors import quoted
from brierly.evaluation.findings import rows_phrase
from brierly.plan import Worksheet
from brierly.plan.text import TO_FILL_IN
from brierly.results.audit import Declaration
from brierly.verbs.audit.catalogue import TITLES
from brierly.verbs.audit.evidence import Checkup, Evidence, Fault, Report, gap, remark
from brierly.verbs.audit.timing import SAME_LEAD, lead_times, span_words

_DAYS = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
_UNIT_WORDS = {unit: unit for unit in _DAYS} | {"year": r"year|(^|[\W_])yrs?($|[\W_])"}
_SPAN = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)[\s-]?(?:(hour|day|week|month|year)s?|([hdwy]))\b")


def _worksheet(evidence: Evidence) -> Worksheet:
    plan = evidence.loaded.job.asked.plan
    return plan.worksheet if plan else Worksheet()


def _has_exact_counts(evidence: Evidence) -> bool:
    return evidence.rows.total is not None and not evidence.options.bin_means


def listed(evidence: Evidence) -> list[Declaration]:
    said = _worksheet(evidence)
    names = [*TO_FILL_IN, *["counts"] * bool(_has_exact_counts(evidence) or said.counts)]
    return [Declaration(name, TITLES[name], getattr(said, name)) for name in names]


def undeclared_counts(evidence: Evidence) -> list[Fault]:
    message = "The count rows are scored as exact, but no plan says why they are."
    is_open = _has_exact_counts(evidence) and not _worksheet(evidence).counts
    return [remark("counts_undeclared", message)] * is_open


def checks(evidence: Evidence) -> Iterator[Report]:
    job, said = evidence.loaded.job, _worksheet(evidence)
    if job.asked.plan_sha256 is None:
        yield gap("plan_override", "--plan, saved beforehand (`brierly plan` drafts one)")
    else:
        changes = [Fault(finding, np.empty(0, np.intp)) for finding in job.asked.findings]
        detail = f"{len(changes)} {'choice' if len(changes) == 1 else 'choices'} changed"
        yield Checkup("plan_override", detail, changes)
    if where := evidence.options.where:
        left_out = rows_phrase(len(evidence.loaded.checked.filtered))
        yield Checkup("where", f"{quoted(where)} leaves out {left_out}", [])
    yield from _horizon(evidence, said.time_horizon or "")
    if said.scale:
        scale = evidence.rows.kind.scale or f"the {evidence.rows.kind.title}"
        message = f"The plan declares the scale {said.scale}, but the scores are on {scale}."
        yield Checkup(
            "declared_scale", scale, [remark("plan_mismatch", message)] * (scale != said.scale)
        )
    yield from _sample(evidence, said)


def _sample(evidence: Evidence, said: Worksheet) -> Iterator[Report]:
    height, digest = evidence.loaded.checked.table.height, evidence.loaded.job.digest.result()
    seen, found = [], []
    if said.sample_rows:
        seen.append(rows_phrase(height))
        message = f"The plan declares {rows_phrase(said.sample_rows)}, but the data has {height:,}."
        found += [remark("plan_mismatch", message)] * (height != said.sample_rows)
    if said.sample_sha256:
        seen.append(f"digest {digest[:12]}")
        message = f"The plan declares the digest {said.sample_sha256}, but the data has {digest}."
        found += [remark("plan_mismatch", message)] * (digest != said.sample_sha256)
    if seen:
        yield Checkup("declared_sample", ", ".join(seen), found)


def _horizon(evidence: Evidence, text: str) -> Iterator[Report]:
    span, used, options = _SPAN.match(text.lower()), evidence.used, evidence.options
    if not span:
        return
    days = float(span[1]) * next(_DAYS[u] for u in _DAYS if u.startswith(span[2] or span[3]))
    # Follow-up and period numbers have a unit only if their column's name gives it.
    header = (options.follow_up or options.issued or "").lower()
    named = [length for unit, length in _DAYS.items() if re.search(_UNIT_WORDS[unit], header)]
    in_any_unit = [days / unit for unit in named or _DAYS.values()]
    if options.horizon:
        actual, wanted, slack = options.horizon, in_any_unit, 0.02
        seen = "--horizon " + ", ".join(f"{horizon:g}" for horizon in actual)
    elif (leads := lead_times(used)) is not None and used.issued is not None:
        actual = (float(np.nanmedian(leads)) if options.lead is None else options.lead,)
        wanted, slack = in_any_unit if used.issued.numeric else [days], SAME_LEAD
        seen = f"a median lead of {span_words(actual[0], used)}"
    else:
        yield gap("declared_horizon", "--issued and --time, or --follow-up")
        return
    agrees = any(isclose(one, other, rel_tol=slack) for one in actual for other in wanted)
    if agrees and len(wanted) > 1:
        yield gap("declared_horizon", "the unit of the times in their column's name, such as days")
        return
    message = f"The plan declares a horizon of {span[0].strip()}, but the evaluation has {seen}."
    found = [remark("horizon_mismatch", message)] * (not agrees)
    yield Checkup("declared_horizon", f"{span[0].strip()}, against {seen}", found)
