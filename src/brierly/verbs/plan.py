"""`plan`: draft the worksheet from a data file and the usual options. Nothing is scored."""

import os
from pathlib import Path
from typing import Any

from brierly.evaluation.load import Job, Loaded, load
from brierly.options import declared
from brierly.options.audit import AuditOptions
from brierly.options.keywords import with_options
from brierly.plan import Plan, Worksheet
from brierly.present.plan import save
from brierly.validate.description import described
from brierly.verbs.audit import timing
from brierly.verbs.audit.evidence import Evidence, begin_audit
from brierly.verbs.audit.training import Training

_WORTH_ADDING = {
    "id": ["COLUMN"],
    "time": "COLUMN",
    "issued": "COLUMN",
    "resolved": "COLUMN",
    "where": "CONDITION",
    "data_as_of": "COLUMN",
    "training": ["FILE"],
    "holdout_from": "YYYY-MM-DD",
}


@with_options(Worksheet, AuditOptions)
def draft_plan(
    source: Any, *, to: str | os.PathLike[str] | None = None, force: bool = False, **given: Any
) -> Plan:
    """Draft the plan that fixes an evaluation in advance. Nothing is scored.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        to: A file to write it to.
        force: Replace that file if it exists.
        **options

    Returns:
        The plan, which every verb takes as `plan`.

    References:
        docs/audit.md and docs/formats/plan.md

    Examples:
        >>> import brierly
        >>> brierly.draft_plan({"p": [0.7, 0.4], "y": [1, 0]}, event="Rain by noon").options["prob"]
        ('p',)
    """
    declarations = {key: given.pop(key) for key in declared(Worksheet) if key in given}
    job = begin_audit("plan", source, given)
    loaded = load(job, lenient=True)
    _refuse_unusable(loaded)
    training = Training.read(list(job.options.training), job).paths if job.options.training else ()
    earlier = job.asked.plan.worksheet.as_keywords() if job.asked.plan else {}
    stated = Worksheet.of(declarations).as_keywords()
    options = AuditOptions.of({**job.asked.keywords, "plan": None}).as_keywords()
    path = Path(os.path.expanduser("plan.toml" if to is None else to))
    plan = Plan.of(
        _declared(loaded) | earlier | stated | _roles(job) | options | _fixed(job.options),
        str(path),
        folder=path.parent,
        hints=_hints(loaded),
        remarks=[described(job.roles, loaded.checked.parsed.labels, {})],
    )
    if to is not None:
        save(plan, path, [*job.provenance(loaded.checked.ledger).inputs, *training], force)
    return plan


def _refuse_unusable(loaded: Loaded[AuditOptions]) -> None:
    """A slip that the audit would refuse must show now, before the plan is committed or sealed."""
    for _, rows in loaded.used.by_horizon() if len(loaded.used) else ():
        rows.layout()
    list(timing.checks(Evidence(loaded)))


def _roles(job: Job[AuditOptions]) -> dict[str, Any]:
    """The columns that were recognised by their headers, so that later files are read alike."""
    options, roles = job.options, job.roles
    found: dict[str, Any] = {}
    if not options.names_forecasts:
        found["prob"] = roles.forecasters[0].columns
    if roles.counts:
        found["events"], found["total"] = roles.counts
    elif not options.outcome:
        found["outcome"] = roles.outcome
    return found


def _fixed(options: AuditOptions) -> dict[str, Any]:
    """Defaults are spelled out where a choice among them could flatter a result."""
    chosen = {"bins": options.bins, "level": options.level, "seed": options.seed}
    # A baseline that a journal implies names columns that only it has.
    return chosen if options.baseline else {"baseline": "sample"} | chosen


def _declared(loaded: Loaded[AuditOptions]) -> dict[str, Any]:
    rows = loaded.checked.everything
    scale = {"scale": rows.kind.scale} if rows.kind.scale else {}
    return scale | (
        {"counts": ""} if rows.total is not None and not loaded.options.bin_means else {}
    )


def _hints(loaded: Loaded[AuditOptions]) -> dict[str, Any]:
    data = {"sample_rows": loaded.checked.table.height, "sample_sha256": loaded.job.digest.result()}
    return data | {k: hint for k, hint in _WORTH_ADDING.items() if k not in loaded.options.given}
